package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// upgraded is a kind of set or guard that a release makes twice: one stays settled, and one is upgraded in mid-rollout.
type upgraded struct {
	name   string
	create func(e *env, name string)
	// change starts a rollout, and touch is an edit that needs none.
	change, touch func(e *env, name string)
}

func upgradedSet(name string, edits ...given.Edit) upgraded {
	return upgraded{
		name:   name,
		create: func(e *env, name string) { e.Create(given.Set(name, 3), edits...) },
		change: func(e *env, name string) { e.Edit(name, given.Env("1")) },
		touch: func(e *env, name string) {
			e.Edit(name, func(set *v1alpha1.QuorumSet) { set.Spec.RevisionHistoryLimit = new(int32(5)) })
		},
	}
}

func upgradedGuard() upgraded {
	return upgraded{
		name: "guard",
		create: func(e *env, name string) {
			e.CreateStatefulSet(given.StatefulSet(name, 3))
			e.CreateGuard(given.Guard(name))
		},
		change: func(e *env, name string) { e.EditStatefulSet(name, given.Env("1")) },
		touch: func(e *env, name string) {
			e.Kubectl("patch", "qg/"+name, "--type=merge", "-p", `{"spec":{"rollouts":"Always"}}`)
		},
	}
}

func upgradedRestartOn() upgraded {
	kind := upgradedSet("secret")
	kind.create = func(e *env, name string) {
		e.Kubectl("create", "secret", "generic", name, "--from-literal=key=first")
		e.Kubectl("create", "configmap", name, "--from-literal=key=first")
		e.Create(given.Set(name, 3), given.Secret(name), given.Rotation(func(r *v1alpha1.RotationSpec) {
			r.RestartOn.Secrets = []string{name}
			r.RestartOn.ConfigMaps = []string{name}
		}))
	}
	kind.change = func(e *env, name string) { e.Kubectl("patch", "secret", name, "-p", `{"stringData":{"key":"second"}}`) }
	return kind
}

func backedUp(set *v1alpha1.QuorumSet) {
	set.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"backup": "daily"}
	given.Task("backup", v1alpha1.TaskBackup, "")(set)
}

func dataOnTheNode(set *v1alpha1.QuorumSet) {
	spec := &set.Spec.Template.Spec
	set.Spec.VolumeClaimTemplates = nil
	spec.Volumes = []corev1.Volume{
		{Name: "data", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}},
	}
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
}

func asScylla(set *v1alpha1.QuorumSet) {
	scylla := given.Scylla().Spec
	set.Spec.Profile = scylla.Profile
	set.Spec.Settings = scylla.Settings
	set.Spec.Placement = scylla.Placement
	set.Spec.Template.Spec = scylla.Template.Spec
}

func TestUpgradeRestartsNoMember(t *testing.T) {
	t.Parallel()
	for _, release := range framework.Releases {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			kinds := []upgraded{
				upgradedSet("etcd", given.Profile("etcd"), backedUp),
				upgradedSet("host", dataOnTheNode),
				upgradedSet("scylla", asScylla),
			}
			if release != framework.FirstRelease {
				kinds = append(kinds, upgradedGuard(), upgradedRestartOn())
			}
			e := &env{Env: framework.New(t, local), system: &given.System{}}
			e.upgradeFrom(release, kinds)
		})
	}
}

// upgradeFrom takes all the kinds through each step together, so that their waits overlap.
func (e *env) upgradeFrom(release framework.Release, kinds []upgraded) {
	const settled, rolling = "-settled", "-rolling"
	released := e.StartRelease(release)
	for _, kind := range kinds {
		kind.create(e, kind.name+settled)
		kind.create(e, kind.name+rolling)
	}
	revisions := map[string]string{}
	pods := map[string]framework.Pods{}
	histories := map[string]*framework.History{}
	for _, kind := range kinds {
		for _, name := range []string{kind.name + settled, kind.name + rolling} {
			revisions[name] = e.Settled(name).Status.UpdateRevision
			pods[name] = e.Pods(name)
		}
	}

	// The release evicts the member in the middle, which stays terminating.
	for _, kind := range kinds {
		name := kind.name + rolling
		histories[name] = e.Watch(name)
		e.setState(cluster.StateHold, name+"-1")
		kind.change(e, name)
	}
	for _, kind := range kinds {
		e.awaitTerminating(kind.name+rolling, kind.name+rolling+"-1")
	}
	e.Must(released.Kill())

	e.startController()
	// No release has recorded a member's node, so only the pod that is terminating shows it.
	e.Eventually("the node of host-rolling-1 is recorded", func() error {
		stored := e.storedRoster("host-rolling")
		return framework.Unless(strings.Contains(stored, `"host-rolling-1":"node`), "the roster is %s", stored)
	})
	for _, kind := range kinds {
		e.setState("", kind.name+rolling+"-1")
		kind.touch(e, kind.name+settled) // Its status is then this controller's.
	}
	for _, kind := range kinds {
		name := kind.name + rolling
		e.AwaitReplaced(name, pods[name])
		e.Settled(name)
		e.expectInTurn(histories[name], 3)

		name = kind.name + settled
		if now := e.Settled(name).Status.UpdateRevision; now != revisions[name] {
			e.T.Errorf("revision %s has become %s", revisions[name], now)
		}
		e.ExpectRestarted(name, pods[name])
	}
	// The release let host-rolling-2 go to any node.
	for _, name := range []string{"host-rolling-1", "host-rolling-0"} {
		was := pods["host-rolling"][name].Spec.NodeName
		is := e.Pods("host-rolling")[name].Spec.NodeName
		if is != was {
			e.T.Errorf("%s has its data on %s, and has moved to %s", name, was, is)
		}
	}
}

// The first release with guards numbered a guard's members in steps of ten million, one step for each StatefulSet.
func TestUpgradeFinishesARolloutOverSeveralStatefulSets(t *testing.T) {
	t.Parallel()
	zones := []string{"a", "b", "c"}
	rollouts := map[string]func(*env){
		"edit": func(e *env) {
			// The pause has the rollout begin with all three edits.
			e.Kubectl("annotate", "qg/db", v1alpha1.AnnotationPaused+"=true")
			for _, zone := range zones {
				e.EditStatefulSet("db-"+zone, given.Env("1"))
			}
			e.AwaitReason("db", v1alpha1.ConditionProgressing, v1alpha1.ReasonPaused)
			e.Kubectl("annotate", "qg/db", v1alpha1.AnnotationPaused+"-")
		},
		// Only the roster knows who has yet to restart.
		"restart": func(e *env) { e.Kubectl("annotate", "qg/db", v1alpha1.AnnotationRestart+"=1") },
	}
	for name, begin := range rollouts {
		t.Run(name, func(t *testing.T) {
			e := withoutController(t)
			released := e.StartRelease(framework.GuardsRelease)
			for _, zone := range zones {
				e.CreateStatefulSet(zonal(zone, 2))
			}
			e.CreateGuard(given.Guard("db", "db-a", "db-b", "db-c"))
			e.Settled("db")
			before := e.Pods("db")
			history := e.Watch("db")
			e.setState(cluster.StateHold, "db-b-1")
			begin(e)
			e.awaitTerminating("db", "db-b-1")
			e.Must(released.Kill())
			e.expectText(e.storedRoster("db"), `"format":1`, `"ordinal":10000001`, `"ordinal":20000001`)

			e.startController()
			e.setState("", "db-b-1")
			e.AwaitReplaced("db", before)
			e.Settled("db")
			e.expectRolled(history, "[db-c-1 db-c-0 db-b-1 db-b-0 db-a-1 db-a-0]")
		})
	}
}

func TestReleaseRefusesANewerRoster(t *testing.T) {
	t.Parallel()
	for _, release := range framework.Releases {
		t.Run(string(release), func(t *testing.T) {
			e := withoutController(t)
			e.startController()
			e.Create(given.Set("db", 3))
			owners := map[string]string{"db": "qs/db"}
			if release != framework.FirstRelease {
				upgradedGuard().create(e, "guard")
				owners["guard"] = "qg/guard"
			}
			pods := map[string]framework.Pods{}
			for name := range owners {
				e.Settled(name)
				e.AwaitBudget(name, 1)
				pods[name] = e.Pods(name)
			}
			e.Stop()

			// The release has work to do, if it takes the roster for one that it can read.
			e.Edit("db", given.Env("1"), given.Replicas(4))
			for _, owner := range owners {
				e.Kubectl("annotate", owner, v1alpha1.AnnotationRestart+"=1")
			}
			before := e.versions()
			released := e.StartRelease(release)
			for name := range owners {
				message := e.AwaitReason(name, v1alpha1.ConditionStalled, v1alpha1.ReasonRosterUnreadable)
				e.expectText(message, "ConfigMap "+name+"-quorate cannot be read", "format 2")
			}
			e.Must(released.Kill())
			if after := e.versions(); after != before {
				t.Errorf("the release has changed\n%s\ninto\n%s", before, after)
			}

			e.startController()
			for name := range owners {
				e.AwaitReplaced(name, pods[name])
				e.Settled(name)
			}
		})
	}
}

func (e *env) storedRoster(name string) string {
	e.T.Helper()
	stored, err := e.Kube.CoreV1().ConfigMaps(e.Namespace).Get(e.T.Context(), name+"-quorate", metav1.GetOptions{})
	e.Must(err)
	return stored.Data[roster.Key]
}

// versions differs after any write to what a controller keeps. A budget's status is Kubernetes' own.
func (e *env) versions() string {
	e.T.Helper()
	const each = `jsonpath={range .items[*]}{.kind}/{.metadata.name} {.metadata.%s}{"\n"}{end}`
	const kinds = "configmaps,pods,pvc,services,controllerrevisions"
	return e.Kubectl("get", kinds, "-o", fmt.Sprintf(each, "resourceVersion")) +
		e.Kubectl("get", "pdb", "-o", fmt.Sprintf(each, "generation"))
}
