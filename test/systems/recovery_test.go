//go:build e2e

package systems

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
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

// recovery is a system that the plugin can recover, running as a QuorumSet or under a guard.
type recovery struct {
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
				r := startRecovery(t, name, kind == "QuorumGuard")
				for _, part := range []struct {
					name    string
					applies bool
					run     func()
				}{
					{"a majority that is only cut off", true, r.partition},
					{"a lost majority", true, r.recoverMajority},
					{"a replacement", r.guarded, r.replace},
					{"a restore", r.backup != nil, r.restore},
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

func startRecovery(t *testing.T, name string, guarded bool) *recovery {
	r := &recovery{run: startFrom(t, name, systems[name].image), recoverable: recoverables[name], guarded: guarded}
	rest := func() { r.rest() }
	if guarded {
		rest = r.guardExample().rest
	}
	if guarded && name == "vault" {
		giveVaultToken(r.run, "quorumguard")
	}
	r.settle = func() {
		r.awaitSize(3)
		rest()
	}
	r.settle()
	return r
}

func (r *recovery) expectRefusal(says string, args ...string) {
	r.T.Helper()
	if result := r.TryPlugin("", append(args, "--yes")...); result.Code != 1 || !strings.Contains(result.Err, says) {
		r.T.Fatalf("%v gave %+v, want a refusal that says %q", args, result, says)
	}
}

func (r *recovery) partition() {
	before := r.Pods(r.name)
	alone := r.follower()
	o := r.under("a partition", func() {
		heal, err := r.Cluster.Partition(r.T.Context(), before[alone].Spec.NodeName)
		r.Must(err)
		r.awaitDiagnosis(alone+" with no leader, beside a majority that has one", func(d diagnosis) bool {
			own := d.Members[v1alpha1.Ordinal(alone)].Position
			return own != nil && !own.KnowsLeader && strings.Contains(d.Finding, "is known to")
		})
		r.expectRefusal("there is a leader", "recover", r.name, "--from", alone)
		r.Must(heal())
		r.settle()
	})
	r.Must(o.lost)
	r.ExpectRestarted(r.name, before)
}

// loseVolumes stops members at one stroke, as a failure of their disks would.
func (r *recovery) loseVolumes(names ...string) {
	pods := r.Pods(r.name)
	signal := func(s syscall.Signal) {
		for _, name := range names {
			container := pods[name].Status.ContainerStatuses[0].ContainerID
			_ = r.Cluster.SignalContainer(container, s) // Its kubelet may have killed it.
		}
	}
	signal(syscall.SIGSTOP)
	for _, name := range names {
		if r.healsEmpty {
			volume := r.Kubectl("get", "pvc", "data-"+name, "-o", "jsonpath={.spec.volumeName}")
			r.Kubectl("delete", "pv", volume, "--wait=false")
			r.Kubectl("patch", "pv", volume, "-p", `{"metadata": {"finalizers": null}}`)
			r.KubectlWait("pvc/data-"+name, "--for=jsonpath={.status.phase}=Lost")
		} else {
			r.Kubectl("delete", "pvc", "data-"+name, "--wait=false")
		}
		r.Kubectl("annotate", "pod", name, v1alpha1.AnnotationForce+"=true")
	}
	r.Eventually("the pods are being deleted", func() error {
		now := r.Pods(r.name)
		stays := func(name string) bool {
			return now[name] != nil && now[name].UID == pods[name].UID && now[name].DeletionTimestamp == nil
		}
		return framework.Unless(!slices.ContainsFunc(names, stays), "one is not")
	})
	signal(syscall.SIGKILL)
}

// awaitOnlyCopy takes the volumes of two members. The leader survives, so it has had every write that was acknowledged.
func (r *recovery) awaitOnlyCopy() (lost []string) {
	lost = r.followers()[:2]
	survivor := slices.DeleteFunc(r.Pods(r.name).Names(), func(name string) bool { return slices.Contains(lost, name) })[0]
	r.loseVolumes(lost...)
	r.Eventually("status leads with the worst", func() error {
		headline, _, _ := strings.Cut(r.Plugin("", "status", r.name), "\n")
		worst := "QuorumLost: there is no quorum, and " + survivor + " may have the only copy"
		return framework.Unless(strings.Contains(headline, worst), "its headline is %s", headline)
	})
	r.awaitDiagnosis("the only copy, and the way back", func(d diagnosis) bool {
		offers := slices.ContainsFunc(d.WayBack, func(a struct{ Command string }) bool {
			return strings.Contains(a.Command, " recover ")
		})
		return offers && strings.Contains(d.Finding, survivor+" has the only copy")
	})
	return lost
}

func (r *recovery) recoverMajority() {
	o := r.under("a lost majority", func() {
		lost := r.awaitOnlyCopy()
		r.expectRefusal("is empty", "recover", r.name, "--from", lost[0])
		if said := r.runKilledAtEachStep("recover", r.name); !strings.Contains(said, "acknowledged may be lost") {
			r.T.Errorf("it does not warn of lost writes: %s", said)
		}
		r.settle()
	})
	r.Must(o.lost)
	r.diagnoseWhole()
	if events := r.Kubectl("get", "events", "--field-selector", "reason=QuorumLost", "-o", "name"); events == "" {
		r.T.Error("the lost quorum left no Event")
	}
	r.Eventually("the timeline has the outage", func() error {
		shown := r.Plugin("", "timeline", r.name)
		hasOutage := strings.Contains(shown, "QuorumLost") && strings.Contains(shown, "QuorumBack")
		return framework.Unless(hasOutage, "it is %s", shown)
	})
	r.T.Log("\n" + r.Plugin("", "timeline", r.name))
}

// runKilledAtEachStep kills the plugin as soon as it says that a step begins which no run has reached, and
// runs it again. It returns what the last run said.
func (r *recovery) runKilledAtEachStep(args ...string) string {
	r.T.Helper()
	reached := 0
	for {
		args := append(args, "--yes", "--timeout", framework.Patience.String(), "-n", r.Namespace)
		command := exec.CommandContext(r.T.Context(), framework.PluginName, args...)
		var said, complaint strings.Builder
		command.Stderr = &complaint
		out, err := command.StdoutPipe()
		r.Must(err)
		r.Must(command.Start())
		killed := false
		for lines := bufio.NewScanner(out); !killed && lines.Scan(); {
			said.WriteString(lines.Text() + "\n")
			// The last step is one write, which may end before the signal arrives.
			var step, steps int
			_, err := fmt.Sscanf(lines.Text(), "Step %d of %d", &step, &steps)
			if err == nil && step > reached && step < steps {
				r.T.Log("killing the plugin at", lines.Text())
				reached = step
				killed = true
				r.Must(command.Process.Kill())
			}
		}
		if err := command.Wait(); !killed {
			r.T.Log("\n" + said.String())
			r.Must(framework.Unless(err == nil && reached > 0, "%v ended with %v: %s", args, err, &complaint))
			return said.String()
		}
	}
}

func (r *recovery) replace() {
	before := r.Pods(r.name)
	replaced := r.follower()
	volume := func(claim string) string { return r.Kubectl("get", "pvc", claim, "-o", "jsonpath={.spec.volumeName}") }
	old := volume("data-" + replaced)
	r.expectNoLoss(r.under("a replacement", func() {
		r.runKilledAtEachStep("replace", replaced)
		r.settle()
	}))
	r.ExpectRestarted(r.name, before, replaced)
	kept := r.Kubectl("get", "pvc", "-l", v1alpha1.LabelKept+"="+r.name, "-o",
		`jsonpath={.items[?(@.status.phase=="Bound")].spec.volumeName}`)
	if volume("data-"+replaced) == old || !strings.Contains(kept, old) {
		r.T.Errorf("its old volume was %s, and those that are kept are %s", old, kept)
	}
}
