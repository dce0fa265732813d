package integration

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// forgotten is the phase of a member that the roster does not have.
const forgotten phase.Phase = "forgotten"

// awaitFormat1 waits until a release's roster has a member of db in a phase.
func (e *env) awaitFormat1(ordinal int, want phase.Phase) {
	e.T.Helper()
	e.Eventually("the release's roster has the member as "+string(want), func() error {
		var old struct {
			Format  int
			Members []struct {
				Ordinal int
				Phase   phase.Phase
			}
		}
		text := e.storedRoster("db")
		got := forgotten
		e.Must(json.Unmarshal([]byte(text), &old))
		for _, member := range old.Members {
			if member.Ordinal == ordinal {
				got = member.Phase
			}
		}
		return framework.Unless(old.Format == 1 && got == want, "it is %s", text)
	})
}

// upgrade ends the release, lets the system take every call,
// and starts this checkout's controller with its real drivers.
func (e *env) upgrade(released *cluster.Process, hooks *hookServer) {
	e.T.Helper()
	e.Must(released.Kill())
	hooks.acceptAll()
	e.Controller = e.StartController(prober.Builtin(e.Kube.CoreV1(), nil, nil))
}

func (e *env) expectCreated(history *framework.History, want ...string) {
	e.T.Helper()
	if got := e.AwaitCreated(history, len(want)); !slices.Equal(got, want) {
		e.T.Errorf("created %v, want %v", got, want)
	}
}

func TestUpgradeFinishesAJoin(t *testing.T) {
	t.Parallel()
	// The system refuses the calls that would take the member past each phase.
	refusals := map[phase.Phase]func(driver.Call) bool{
		phase.Adding:  func(call driver.Call) bool { return call.Verb == driver.Join },
		phase.Joining: func(call driver.Call) bool { return call.Verb == driver.Join && call.About.IP != "" },
	}
	for _, release := range framework.Releases {
		for stage, refusal := range refusals {
			t.Run(string(release)+"/"+string(stage), func(t *testing.T) {
				e := withoutController(t)
				hooks := e.serveHooks(3)
				released := e.StartRelease(release)
				before := e.running(3, hooks.manage)
				history := e.Watch("db")
				hooks.refuse(refusal)
				e.Edit("db", given.Replicas(4))
				e.awaitFormat1(3, stage)
				if stage == phase.Joining {
					e.expectCreated(history, "db-3")
				}

				e.upgrade(released, hooks)
				e.expectMembers("db-0", "db-1", "db-2", "db-3")
				e.ExpectRestarted("db", before)
				e.expectCreated(history, "db-3")
				hooks.expectChanges("Join db-3")
			})
		}
	}
}

func TestUpgradeFinishesAReplacement(t *testing.T) {
	t.Parallel()
	for _, release := range framework.Releases {
		for _, stage := range []phase.Phase{phase.Removing, phase.Leaving, forgotten} {
			t.Run(string(release)+"/"+string(stage), func(t *testing.T) {
				withoutController(t).upgradeInAReplacement(release, stage)
			})
		}
	}
}

func (e *env) upgradeInAReplacement(release framework.Release, stage phase.Phase) {
	hooks := e.serveHooks(4)
	released := e.StartRelease(release)
	// With db-0 free, a successor is db-2 only if the name is kept.
	e.running(4, hooks.manage)
	e.Kubectl("annotate", "pod/db-0", v1alpha1.AnnotationRemove+"=true")
	e.AwaitMarked("db")
	e.Edit("db", given.Replicas(3))
	e.awaitFormat1(0, forgotten)
	e.expectMembers("db-1", "db-2", "db-3")
	e.Kubectl("delete", "pvc/data-db-0")
	before := e.Pods("db")
	history := e.Watch("db")
	oldClaim := e.claimUID("db-2")

	switch stage {
	case phase.Removing:
		hooks.refuse(func(call driver.Call) bool { return call.Verb == driver.Leave })
	case phase.Leaving:
		e.setState(cluster.StateHold, "db-2")
	default:
		hooks.blockGrowthAfterALeave()
	}
	e.Kubectl("annotate", "pod/db-2", v1alpha1.AnnotationReplace+"=true")
	e.awaitFormat1(2, stage)
	if stage == phase.Leaving {
		e.awaitTerminating("db", "db-2")
	}

	e.upgrade(released, hooks)
	if stage == phase.Leaving {
		e.setState("", "db-2")
	}
	successor := "db-2"
	members := []string{"db-1", "db-2", "db-3"}
	if release == framework.FirstRelease && stage == forgotten {
		// That release kept no record of a member that had left, and took the lowest free name.
		successor = "db-0"
		members = []string{"db-0", "db-1", "db-3"}
	}
	e.expectCreated(history, successor)
	e.expectMembers(members...)
	e.ExpectRestarted("db", before, "db-2")
	e.expectCreated(history, successor)
	hooks.expectChanges("Leave db-0", "Leave db-2", "Join "+successor)
	if e.claimUID("db-2") == oldClaim {
		e.T.Error("the claim of the member that was replaced is still there")
	}
}

// claimUID is empty if the member has no claim.
func (e *env) claimUID(member string) string {
	e.T.Helper()
	return strings.TrimSpace(e.Kubectl("get", "pvc/data-"+member, "--ignore-not-found", "-o", "jsonpath={.metadata.uid}"))
}
