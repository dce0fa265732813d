package plan_test

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/test/given"
)

func steps(steps ...func(*member.Facts)) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, step := range steps {
			step(f)
		}
	}
}

// written makes the plan's writes to the roster, the budget and live pods.
func written(f *member.Facts) {
	p := passing(*f)
	f.StoredRoster = p.Roster
	for _, edit := range append(p.PodEdits, p.Resizes...) {
		*edit.Old = *edit.New
	}
	given.Observe(f, p.Budget)
}

func later(d time.Duration) func(*member.Facts) {
	return func(f *member.Facts) { f.Now = f.Now.Add(d) }
}

var env = given.Env("1")

// observed lets Kubernetes take up the budget that the plan asks for.
func observed(facts *member.Facts) { given.Observe(facts, passing(*facts).Budget) }

// pass stores what a plan records, and lets time go by. The driver's view stays fresh.
func pass(d time.Duration) func(*member.Facts) {
	return func(f *member.Facts) {
		p := passing(*f)
		p.Called()
		f.StoredRoster = p.Roster
		f.Progress = p.Progress
		f.Now = f.Now.Add(d)
		if f.Observation != nil {
			f.Observation.Ended = f.Now
		}
	}
}

func ordered(set *v1alpha1.QuorumSet) {
	set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
}

func domains(set *v1alpha1.QuorumSet) { set.Spec.Disruption.Policy = v1alpha1.PolicyDomain }

func founding(f *member.Facts) { f.StoredRoster.Founding = true }
