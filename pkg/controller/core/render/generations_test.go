package render_test

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func TestOnlyASuccessMovesOnToTheOldestGeneration(t *testing.T) {
	task := &v1alpha1.Task{Name: "snapshot", Kind: v1alpha1.TaskBackup, Generations: 3}
	wanted := func() *batchv1.CronJob {
		return render.CronJob(given.Facts("a", nil, nil).Set, task, []driver.Peer{{}}, false)
	}
	live := wanted()
	now := given.Now
	var written []string
	for _, succeeds := range []bool{true, false, false, true, true, true, true} {
		env := live.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Env
		written = append(written, env[len(env)-1].Value)
		now = now.Add(time.Hour)
		if succeeds {
			live.Status.LastSuccessfulTime = new(metav1.NewTime(now))
		}
		// A run wakes the controller more than once.
		for range 2 {
			next := wanted()
			render.NextGeneration(next, live, 3)
			next.Status = live.Status
			live = next
		}
	}
	want := []string{"1", "2", "2", "2", "3", "1", "2"}
	if !slices.Equal(written, want) || !render.Generations(live)[2].Equal(now) {
		t.Errorf("the runs wrote %v, want %v; the generations are %v", written, want, render.Generations(live))
	}
}
