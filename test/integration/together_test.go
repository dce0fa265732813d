package integration

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestRestartTogether(t *testing.T) {
	ordered := func(set *v1alpha1.QuorumSet) {
		set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
		set.Spec.Template.Spec.Containers[0].ReadinessProbe = nil
	}
	for name, statefulSet := range map[string]*appsv1.StatefulSet{
		"a set":         nil,
		"OnDelete":      given.StatefulSet("db", 3),
		"RollingUpdate": chartedStatefulSet(ordered),
		"only the type": given.StatefulSet("db", 3, given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType)),
	} {
		t.Run(name, func(t *testing.T) {
			e := startAdmitting(t)
			kind, edit := "qs/db", e.Edit
			if statefulSet == nil {
				e.Create(given.Set("db", 3))
			} else {
				kind, edit = "qg/db", e.EditStatefulSet
				e.CreateStatefulSet(statefulSet)
				e.CreateGuard(given.Guard("db"))
			}
			e.Settled("db")
			e.AwaitGuarded("db")
			before := e.Pods("db")
			e.Plugin("", "pause", "db")
			expectNoRequest := func() {
				all := e.Kubectl("get", kind, "-o", "jsonpath={.metadata.annotations}")
				if strings.Contains(all, "restart-together") {
					t.Errorf("the request is left in %s", all)
				}
			}
			awaitEdit := func(edits ...given.Edit) {
				old := e.Get("db").Status.UpdateRevision
				edit("db", edits...)
				e.Await("db", "has seen the edit", func(s *v1alpha1.QuorumSetStatus) bool { return s.UpdateRevision != old })
			}

			// Only the controller's dry run finds this fault.
			awaitEdit(given.Secret("ca"))
			e.expectText(e.TryPlugin("", "restart", "--together", "db", "--yes").Err, "not restarted together", "Secret ca",
				"withdrawn")
			expectNoRequest()
			e.Kubectl("create", "secret", "generic", "ca", "--from-literal=key=new")
			awaitEdit(given.Env("1"))
			e.expectText(e.Plugin("", "restart", "--together", "db", "--dry-run"), "OUTAGE", "db-0", "db-2")
			e.ExpectRestarted("db", before)

			history := e.Watch("db")
			// A simulated pod would otherwise be back before the next has been deleted.
			setFinalizers := func(list string) {
				for name := range before {
					e.Kubectl("patch", "pod", name, "--type=merge", "-p", `{"metadata": {"finalizers": `+list+`}}`)
				}
			}
			setFinalizers(`["example.com/held"]`)
			e.expectText(e.Plugin("y\n", "restart", "--together", "db"), "restarting together")
			expectNoRequest()
			e.Eventually("all pods are being deleted", func() error {
				return framework.Unless(history.MostDown() == 3, "%d are", history.MostDown())
			})
			setFinalizers("null")
			e.AwaitReplaced("db", before)
			e.Await("db", "has updated all", func(s *v1alpha1.QuorumSetStatus) bool {
				return s.UpdatedReplicas == 3 && s.AvailableReplicas == 3
			})
			if created := e.AwaitCreated(history, 3); len(created) != 3 || history.MostDown() != 3 {
				t.Errorf("%v were created, and at most %d were down", created, history.MostDown())
			}

			// This is what a run leaves that is interrupted after its one write.
			before = e.Pods("db")
			e.Kubectl("annotate", kind, v1alpha1.AnnotationRestartTogether+"="+uidsOf(before))
			e.AwaitReplaced("db", before)
			before = e.Pods("db")
			e.expectText(e.Plugin("", "restart", "--together", "db", "--yes"), "not restarted again")
			expectNoRequest()
			e.ExpectRestarted("db", before)
		})
	}
}

func uidsOf(pods framework.Pods) string {
	var uids []string
	for _, pod := range pods {
		uids = append(uids, string(pod.UID))
	}
	return strings.Join(uids, ",")
}
