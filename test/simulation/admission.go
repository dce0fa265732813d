package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// admission is the two ways in which the API server asks Quorate before a pod goes.
type admission struct {
	// bare is set if the seed plays only what a cluster with neither of them needs.
	bare                  bool
	hasPolicy, hasWebhook bool
	// unreachable is set while the API server cannot reach the webhook, though the controller runs.
	unreachable bool
	// standby is set if another replica serves the webhook while no controller leads, and none leads before downUntil.
	standby   bool
	downUntil time.Time
	requests  []*request
}

// admissionFaults are in addition to those of a set.
var admissionFaults = []weighted{
	{60, (*workload).deleteByHand}, {40, (*workload).deleteSeveral}, {30, (*workload).askDryRun},
	{30, (*workload).goDown}, {15, (*workload).toggleWebhook}, {20, (*workload).toggleSuspension},
}

func (w *world) chooseAdmission() {
	n := w.rng.IntN(100)
	switch {
	case n < 70:
		w.hasPolicy = true
		w.hasWebhook = true
	case n < 78:
		w.hasPolicy = true
	case n < 85:
		w.hasWebhook = true
	}
	w.note(fmt.Sprintf("policy %t, webhook %t", w.hasPolicy, w.hasWebhook))
}

// holds reports whether the policy refuses the deletes
// of a StatefulSet's controller, going by one version of the guard.
func (w *world) holds(guard *v1alpha1.QuorumGuard, statefulSet string) bool {
	return w.hasPolicy && guard != nil && !suspended(guard.Annotations) &&
		slices.Contains(guard.Status.HeldStatefulSets, statefulSet)
}

func suspended(annotations map[string]string) bool {
	return annotations[v1alpha1.AnnotationSuspended] == "true"
}

func (s *workload) suspended() bool { return suspended(s.set().Annotations) }

// seenSuspended reports whether the controller has been shown that.
func (s *workload) seenSuspended() bool {
	if s.guarded() {
		guard := s.guards.cached.items[s.name]
		return guard != nil && suspended(guard.Annotations)
	}
	set := s.sets.cached.items[s.name]
	return set != nil && suspended(set.Annotations)
}

func (s *workload) toggleSuspension() {
	s.annotate(v1alpha1.AnnotationSuspended, fmt.Sprint(!s.suspended()))
	s.unguarded = true
	if s.suspended() {
		s.note("suspend", s.name)
	} else {
		s.note("a suspension is undone", s.name)
	}
}

// goDown stops every replica for a while.
func (w *world) goDown() {
	w.note("Quorate is down")
	w.standby = false
	w.downUntil = w.now().Add(pick(w, 3*time.Second, 10*time.Second, time.Minute))
	w.halt()
}

func (w *world) toggleWebhook() {
	if w.hasWebhook {
		w.unreachable = !w.unreachable
		w.note("the webhook is out of reach", fmt.Sprint(w.unreachable))
	}
}

// Checker keeps the contract of the controller's checker of the policy and the webhook.
// Its checks are moves of the model.
type Checker struct{ w *world }

// checks is what the checker knows for one set.
type checks struct {
	// canCheck is set while it has a pod for its dry runs.
	canCheck, wantsPolicy bool
	found                 member.Admission
}

// Watch returns what has been found so far.
func (c *Checker) Watch(key cache.ObjectName, pod *corev1.Pod, wantsPolicy bool) member.Admission {
	s := c.w.ownerOf(key.Name)
	s.canCheck = pod != nil
	s.wantsPolicy = wantsPolicy
	if s.bare {
		s.found = s.toBeFound()
	}
	return s.found
}

// Forget stops checking.
func (c *Checker) Forget(key cache.ObjectName) { c.w.ownerOf(key.Name).checks = checks{} }

// Run has nothing to do.
func (c *Checker) Run(context.Context, func(cache.ObjectName)) {}

func (s *workload) toBeFound() (found member.Admission) {
	protection := func(works bool) member.Protection {
		if works {
			return member.Protection{Works: true}
		}
		return member.Protection{Fault: "it does not take effect"}
	}
	found.Webhook = protection(s.hasWebhook && !s.unreachable)
	if s.wantsPolicy {
		found.Policy = protection(s.hasPolicy)
	}
	return found
}

func (s *workload) checker() []move {
	if !s.canCheck || s.found == s.toBeFound() {
		return nil
	}
	return []move{func() {
		s.found = s.toBeFound()
		s.queued = true
		s.note("admission is checked", s.name)
	}}
}
