//go:build e2e

package systems

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/framework"
)

// recoverable is what a test needs to know of a system that the plugin can recover.
type recoverable struct {
	// onlySet is set if it cannot be done under a guard.
	onlySet bool
	// healsEmpty is set if members that return empty may mend the system by themselves.
	// Their volumes are then lost for good instead.
	healsEmpty bool
	// backup is the command of a task that writes /backup/$(QUORATE_GENERATION).snap. It is nil if there is no restore.
	backup []string
}

var recoverables = map[string]recoverable{
	"etcd": {
		onlySet: true, healsEmpty: true,
		backup: []string{"etcdctl", "--endpoints=http://$(QUORATE_HOST):2379", "snapshot", "save", backupFile},
	},
	"vault": {backup: []string{
		"vault", "operator", "raft", "snapshot", "save", "-address=http://$(QUORATE_HOST):8200", backupFile,
	}},
	"consul":  {backup: []string{"consul", "snapshot", "save", "-http-addr=$(QUORATE_HOST):8500", backupFile}},
	"mongodb": {healsEmpty: true},
	"galera":  {healsEmpty: true},
}

// night is a system under either kind.
type night struct {
	*run
	recoverable
	guarded bool
	// settle waits until it is whole and at rest.
	settle func()
}

// TestRecovery runs its parts in order.
func TestRecovery(t *testing.T) {
	for name := range strings.SplitSeq(*only, ",") {
		known, can := recoverables[name]
		for _, kind := range []string{"QuorumSet", "QuorumGuard"} {
			if !can || testing.Short() || (known.onlySet && kind == "QuorumGuard") {
				continue
			}
			t.Run(name+"/"+kind, func(t *testing.T) {
				n := startNight(t, name, kind == "QuorumGuard")
				for _, part := range []struct {
					name    string
					applies bool
					run     func()
				}{
					{"a majority that is only cut off", true, n.partition},
					{"a lost majority", true, n.recoverMajority},
					{"a replacement", n.guarded, n.replace},
					{"a restore", n.backup != nil, n.restore},
				} {
					if part.applies && !t.Failed() {
						t.Log(part.name)
						part.run()
					}
				}
			})
		}
	}
}

func startNight(t *testing.T, name string, guarded bool) *night {
	n := &night{run: startFrom(t, name, systems[name].image), recoverable: recoverables[name], guarded: guarded}
	rest := func() { n.rest() }
	if guarded {
		rest = n.guardExample().rest
	}
	if guarded && name == "vault" {
		giveVaultToken(n.run, "quorumguard")
	}
	n.settle = func() {
		n.awaitSize(3)
		rest()
	}
	n.settle()
	return n
}

// diagnosis is the plugin's output, as a script reads it.
type diagnosis struct {
	Finding string
	Members []struct {
		Name, Data string
		Position   *driver.Position
	}
	Backups []struct{ File string }
	WayBack []struct{ Command string }
}

func (r *run) awaitDiagnosis(what string, wanted func(diagnosis) bool) {
	r.T.Helper()
	r.Eventually("the diagnosis shows "+what, func() error {
		var d diagnosis
		text := r.Plugin("", "diagnose", r.name, "-o", "json")
		r.Must(json.Unmarshal([]byte(text), &d))
		return framework.Unless(wanted(d), "it is %s", text)
	})
	r.T.Log("\n" + r.Plugin("", "diagnose", r.name))
}

// diagnoseWhole expects each member to have data, and to know a leader.
func (r *run) diagnoseWhole() {
	r.Eventually("a write", func() error { return r.writeAnywhere("diagnosed") })
	r.awaitDiagnosis("a whole system", func(d diagnosis) bool {
		for _, m := range d.Members {
			told := m.Data == "Kept" && m.Position.KnowsLeader && m.Position.Cluster == d.Members[0].Position.Cluster
			if told == r.noPosition {
				return false
			}
		}
		return len(d.Members) == r.size()
	})
}

func (r *run) writeAnywhere(key string) (err error) {
	for _, host := range r.hosts(r.size()) {
		if err = r.store.Write(r.T.Context(), host, key); err == nil {
			break
		}
	}
	return err
}

func (n *night) expectRefusal(says string, args ...string) {
	n.T.Helper()
	if result := n.TryPlugin("", append(args, "--yes")...); result.Code != 1 || !strings.Contains(result.Err, says) {
		n.T.Fatalf("%v gave %+v, want a refusal that says %q", args, result, says)
	}
}

func (n *night) partition() {
	before := n.Pods(n.name)
	alone := n.follower()
	o := n.under("a partition", func() {
		heal, err := n.Cluster.Partition(n.T.Context(), before[alone].Spec.NodeName)
		n.Must(err)
		n.awaitDiagnosis(alone+" with no leader, beside a majority that has one", func(d diagnosis) bool {
			own := d.Members[v1alpha1.Ordinal(alone)].Position
			return own != nil && !own.KnowsLeader && strings.Contains(d.Finding, "is known to")
		})
		n.expectRefusal("there is a leader", "recover", n.name, "--from", alone)
		n.Must(heal())
		n.settle()
	})
	n.Must(o.lost)
	n.ExpectRestarted(n.name, before)
}

// loseVolumes stops members at one stroke, as a failure of their disks would.
func (n *night) loseVolumes(names ...string) {
	pods := n.Pods(n.name)
	signal := func(s syscall.Signal) {
		for _, name := range names {
			_ = n.Cluster.SignalContainer(pods[name].Status.ContainerStatuses[0].ContainerID, s) // Its kubelet may have killed it.
		}
	}
	signal(syscall.SIGSTOP)
	for _, name := range names {
		if n.healsEmpty {
			volume := n.Kubectl("get", "pvc", "data-"+name, "-o", "jsonpath={.spec.volumeName}")
			n.Kubectl("delete", "pv", volume, "--wait=false")
			n.Kubectl("patch", "pv", volume, "-p", `{"metadata": {"finalizers": null}}`)
			n.KubectlWait("pvc/data-"+name, "--for=jsonpath={.status.phase}=Lost")
		} else {
			n.Kubectl("delete", "pvc", "data-"+name, "--wait=false")
		}
		n.Kubectl("annotate", "pod", name, v1alpha1.AnnotationForce+"=true")
	}
	n.Eventually("the pods are being deleted", func() error {
		now := n.Pods(n.name)
		stays := func(name string) bool {
			return now[name] != nil && now[name].UID == pods[name].UID && now[name].DeletionTimestamp == nil
		}
		return framework.Unless(!slices.ContainsFunc(names, stays), "one is not")
	})
	signal(syscall.SIGKILL)
}

// awaitOnlyCopy takes the volumes of two members. The leader survives, so it has had every write that was acknowledged.
func (n *night) awaitOnlyCopy() (lost []string) {
	lost = n.followers()[:2]
	survivor := slices.DeleteFunc(n.Pods(n.name).Names(), func(name string) bool { return slices.Contains(lost, name) })[0]
	n.loseVolumes(lost...)
	n.Eventually("status leads with the worst", func() error {
		headline, _, _ := strings.Cut(n.Plugin("", "status", n.name), "\n")
		worst := "QuorumLost: there is no quorum, and " + survivor + " may have the only copy"
		return framework.Unless(strings.Contains(headline, worst), "its headline is %s", headline)
	})
	n.awaitDiagnosis("the only copy, and the way back", func(d diagnosis) bool {
		offers := slices.ContainsFunc(d.WayBack, func(a struct{ Command string }) bool {
			return strings.Contains(a.Command, " recover ")
		})
		return offers && strings.Contains(d.Finding, survivor+" has the only copy")
	})
	return lost
}

func (n *night) recoverMajority() {
	o := n.under("a lost majority", func() {
		lost := n.awaitOnlyCopy()
		n.expectRefusal("is empty", "recover", n.name, "--from", lost[0])
		if said := n.runKilledAtEachStep("recover", n.name); !strings.Contains(said, "acknowledged may be lost") {
			n.T.Errorf("it does not warn of lost writes: %s", said)
		}
		n.settle()
	})
	n.Must(o.lost)
	n.diagnoseWhole()
	if events := n.Kubectl("get", "events", "--field-selector", "reason=QuorumLost", "-o", "name"); events == "" {
		n.T.Error("the lost quorum left no Event")
	}
	n.Eventually("the timeline has the outage", func() error {
		shown := n.Plugin("", "timeline", n.name)
		return framework.Unless(strings.Contains(shown, "QuorumLost") && strings.Contains(shown, "QuorumBack"),
			"it is %s", shown)
	})
	n.T.Log("\n" + n.Plugin("", "timeline", n.name))
}

// runKilledAtEachStep kills the plugin as soon as it says that a step begins which no run has reached, and
// runs it again. It returns what the last run said.
func (n *night) runKilledAtEachStep(args ...string) string {
	n.T.Helper()
	reached := 0
	for {
		args := append(args, "--yes", "--timeout", framework.Patience.String(), "-n", n.Namespace)
		command := exec.CommandContext(n.T.Context(), framework.PluginName, args...)
		var said, complaint strings.Builder
		command.Stderr = &complaint
		out, err := command.StdoutPipe()
		n.Must(err)
		n.Must(command.Start())
		killed := false
		for lines := bufio.NewScanner(out); !killed && lines.Scan(); {
			said.WriteString(lines.Text() + "\n")
			// The last step is one write, which may end before the signal arrives.
			var step, steps int
			if _, err := fmt.Sscanf(lines.Text(), "Step %d of %d", &step, &steps); err == nil && step > reached && step < steps {
				n.T.Log("killing the plugin at", lines.Text())
				reached, killed = step, true
				n.Must(command.Process.Kill())
			}
		}
		if err := command.Wait(); !killed {
			n.T.Log("\n" + said.String())
			n.Must(framework.Unless(err == nil && reached > 0, "%v ended with %v: %s", args, err, &complaint))
			return said.String()
		}
	}
}

func (n *night) replace() {
	before := n.Pods(n.name)
	replaced := n.follower()
	volume := func(claim string) string { return n.Kubectl("get", "pvc", claim, "-o", "jsonpath={.spec.volumeName}") }
	old := volume("data-" + replaced)
	n.expectNoLoss(n.under("a replacement", func() {
		n.runKilledAtEachStep("replace", replaced)
		n.settle()
	}))
	n.ExpectRestarted(n.name, before, replaced)
	kept := n.Kubectl("get", "pvc", "-l", v1alpha1.LabelKept+"="+n.name, "-o",
		`jsonpath={.items[?(@.status.phase=="Bound")].spec.volumeName}`)
	if volume("data-"+replaced) == old || !strings.Contains(kept, old) {
		n.T.Errorf("its old volume was %s, and those that are kept are %s", old, kept)
	}
}
