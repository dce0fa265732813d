package integration

import (
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) awaitTasks(want string) {
	e.T.Helper()
	e.Eventually("the CronJobs are as expected", func() error {
		got := e.Kubectl("get", "cronjobs", "-o",
			"jsonpath={range .items[*]}{.metadata.name} {.spec.suspend} {..image};{end}")
		return framework.Unless(got == want, "they are %q, not %q", got, want)
	})
}

func TestTasksFollowTheSet(t *testing.T) {
	e := start(t)
	e.running(3, given.Task("backup", v1alpha1.TaskBackup, ""))
	e.awaitTasks("db-backup false quorate.local/busybox:1;")
	e.setState(cluster.StateCrashLoop, "db-0")
	e.awaitTasks("db-backup true quorate.local/busybox:1;")
	e.setState(cluster.StateHold, "db-0")
	e.awaitTasks("db-backup false quorate.local/busybox:1;")
	e.Edit("db", given.Image("quorate.local/busybox:2"))
	e.awaitTasks("db-backup true quorate.local/busybox:2;")
	e.setState("", "db-0")
	e.Settled("db")
	e.Edit("db", func(set *v1alpha1.QuorumSet) {
		set.Spec.Tasks[0].Name = "other"
		set.Spec.Tasks[0].Image = "own:1"
	})
	e.awaitTasks("db-other false own:1;")
}

func TestTaskPodsTakeLabelsAnnotationsAndADeadline(t *testing.T) {
	e := start(t)
	e.running(3, given.Task("backup", v1alpha1.TaskBackup, ""), func(set *v1alpha1.QuorumSet) {
		task := &set.Spec.Tasks[0]
		task.Labels = map[string]string{"sidecar.istio.io/inject": "false"}
		task.Annotations = map[string]string{"a": "b"}
		task.ActiveDeadlineSeconds = new(int64(600))
	})
	e.awaitTasks("db-backup false quorate.local/busybox:1;")
	e.Kubectl("create", "job", "now", "--from=cronjob/db-backup")
	e.Eventually("the job has its pod", func() error {
		got := e.Kubectl("get", "jobs,pods", "-l", "sidecar.istio.io/inject=false", "-o",
			"jsonpath={.items[*].spec.activeDeadlineSeconds} {.items[*].metadata.annotations.a}")
		return framework.Unless(got == "600 b", "got %q", got)
	})
}
