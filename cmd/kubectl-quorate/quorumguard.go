package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system"
)

// quorumGuard is the resource whose pods, claims and revisions are those of its StatefulSets.
type quorumGuard struct{ *v1alpha1.QuorumGuard }

func (g quorumGuard) statefulSets() []string    { return g.StatefulSetNames() }
func (g quorumGuard) validate() field.ErrorList { return validation.ValidateGuard(g.QuorumGuard) }
func (g quorumGuard) reference() string         { return "qg/" + g.Name }

func (g quorumGuard) guarded() (kinds []string) {
	if meta.IsStatusConditionTrue(g.Status.Conditions, v1alpha1.ConditionRolloutsGuarded) {
		kinds = append(kinds, "rollouts")
	}
	if sets.New(g.Status.HeldStatefulSets...).HasAll(g.StatefulSetNames()...) {
		kinds = append(kinds, "scale-downs")
	}
	if meta.IsStatusConditionTrue(g.Status.Conditions, v1alpha1.ConditionDisruptionsGuarded) {
		kinds = append(kinds, "evictions", "deletes")
	}
	return kinds
}

// letGo also wakes the StatefulSets that only status names, since the policy goes by that.
func (g quorumGuard) letGo(ctx context.Context, n *live.Namespace) (sentences []string, _ error) {
	var found []*appsv1.StatefulSet
	for _, name := range sets.List(sets.New(g.StatefulSetNames()...).Insert(g.Status.HeldStatefulSets...)) {
		set, err := n.GetStatefulSet(ctx, name)
		if err != nil {
			return sentences, err
		}
		if set == nil {
			continue
		}
		found = append(found, set)
		if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			sentences = append(sentences,
				"Kubernetes scales StatefulSet "+name+" down unchecked. Under OnDelete, it rolls nothing out.")
		} else {
			sentences = append(sentences, "Kubernetes rolls StatefulSet "+name+" out and scales it down, and asks no budget.")
		}
	}
	idle, err := n.Wake(ctx, found)
	if err != nil {
		return sentences, err
	}
	for _, set := range idle {
		sentences = append(sentences,
			"StatefulSet "+set.Name+" has yet to delete a pod. It may wait for one to be Ready; see its Events.")
	}
	return sentences, nil
}

func (g quorumGuard) claimsThatGo(ctx context.Context, n *live.Namespace, name string) (claims []string, _ error) {
	owner, _, _ := v1alpha1.SplitOrdinal(name)
	set, err := n.GetStatefulSet(ctx, owner)
	if err != nil || set == nil {
		return nil, err
	}
	retention := set.Spec.PersistentVolumeClaimRetentionPolicy
	if retention == nil || retention.WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		return nil, nil
	}
	return (&guardowner.StatefulSet{Object: set}).ClaimNames(name), nil
}

func (g quorumGuard) hasMember(pod *corev1.Pod) bool {
	return pod.Labels[appsv1.StatefulSetPodNameLabel] == pod.Name
}

func (g quorumGuard) observe(ctx context.Context, n *live.Namespace) (_ *v1alpha1.QuorumSet, first error) {
	set := g.AsObservedSet(func(name string) *appsv1.StatefulSet {
		found, err := live.Optional(n.Kube.AppsV1().StatefulSets(g.Namespace).Get(ctx, name, metav1.GetOptions{}))
		first = cmp.Or(first, err)
		return found
	})
	set.Spec.Replicas = new(int32(len(set.Status.Members)))
	return set, first
}

func (g quorumGuard) until(ctx context.Context, n *live.Namespace, done func(resource) (bool, error)) error {
	return live.Until(ctx, n.Guards(), g.QuorumGuard, func(now *v1alpha1.QuorumGuard) (bool, error) {
		return done(quorumGuard{now})
	})
}

func (g quorumGuard) patch(ctx context.Context, n *live.Namespace, fields live.Metadata) error {
	return live.PatchMetadata(ctx, n.Guards(), g.Name, fields)
}

func (g quorumGuard) printable() runtime.Object {
	guard := g.DeepCopy()
	guard.SetGroupVersionKind(v1alpha1.QuorumGuardKind)
	guard.ManagedFields = nil
	return guard
}

func (g quorumGuard) vet(ctx context.Context, t *target, op operation) ([]string, error) {
	switch op {
	case readingRevisions:
		return nil, fmt.Errorf("%s is a QuorumGuard, whose revisions are its StatefulSets'; "+
			"use helm history and helm rollback, or kubectl rollout history and undo", g.Name)
	case moving:
		return nil, fmt.Errorf("%s is a QuorumGuard, which places no member and deletes no data; moving one takes a QuorumSet", g.Name)
	case restarting:
		return nil, g.mayRestart(ctx, t)
	case forcing:
		return g.checkReturn(ctx, t)
	}
	return nil, nil
}

func (g quorumGuard) facts(ctx context.Context, n *live.Namespace) (member.Facts, error) {
	facts, err := n.GuardFacts(ctx, g.QuorumGuard)
	if err == nil {
		err = n.Survey(ctx, &facts)
	}
	return facts, err
}

// mayRestart refuses a request that the guard would only report as stalled.
func (g quorumGuard) mayRestart(ctx context.Context, t *target) error {
	facts, err := t.GuardFacts(ctx, g.QuorumGuard)
	if err != nil {
		return err
	}
	for _, set := range guardowner.Of(facts).StatefulSets {
		affected := t.pod == nil || t.pod.GenerateName == set.Name+"-"
		if cause := set.OffLimits(); cause != nil && affected {
			return errors.New(cause.Message)
		}
	}
	return nil
}

// checkReturn says so if the member's StatefulSet would not give it a new pod.
func (g quorumGuard) checkReturn(ctx context.Context, t *target) (warnings []string, _ error) {
	facts, err := t.GuardFacts(ctx, g.QuorumGuard)
	if err != nil {
		return nil, err
	}
	s := member.Take(facts)
	for _, m := range s.Where(func(m *member.Member) bool { return m.Name == t.pod.Name }) {
		if set := guardowner.Of(facts).SetOf(m.Name); set.Object == nil {
			return nil, fmt.Errorf("there is no StatefulSet %s, so nothing would bring %s back; create it first",
				set.Name, m.Name)
		}
		m.Pod = nil
		if first := s.CreatedAfter(m); first != nil {
			warnings = append(warnings,
				fmt.Sprintf("under OrderedReady, %s gets no new pod until %s is Ready", m.Name, first.Name))
		}
	}
	return warnings, nil
}

// review looks at those of the guard's StatefulSets that the files have.
func (g quorumGuard) review(e *edit, c *candidate) (warnings []string, _ error) {
	if c.check() != nil {
		return nil, nil
	}
	old, oldErr := statefulSetsIn(e.baselines, g)
	applied, err := statefulSetsIn(e.stream, g)
	admitted := admit(old, applied, false)
	for _, r := range admitted.refusals {
		c.errs = append(c.errs, errors.New(r.String()))
	}
	if err = errors.Join(oldErr, err); err == nil {
		warnings, err = guardowner.Warnings(g.QuorumGuard, old, admitted.accepted)
		warnings = append(warnings, admitted.doubts...)
	}
	if err != nil {
		c.errs = append(c.errs, err)
	}
	return preview.Spoken(append(warnings, g.unmet(e.config, applied))), nil
}

// unmet says what the members insist on that the driver is not given, or returns "".
func (g quorumGuard) unmet(config system.Sources, applied []*appsv1.StatefulSet) string {
	var workloads []systems.Workload
	for _, set := range applied {
		workloads = append(workloads, systems.Examine(set, config))
	}
	// Some systems insist on a login whatever the template says.
	if len(workloads) == 0 {
		workloads = append(workloads, systems.Examine(&appsv1.StatefulSet{}, nil))
	}
	if unmet := proposal.UnmetBy(g.QuorumGuard, workloads).String(); unmet != "" {
		return "spec.membership: " + unmet + "; kubectl quorate guard looks for what it needs"
	}
	return ""
}

// statefulSetsIn decodes those of a stream's StatefulSets that a guard covers. A set has none.
func statefulSetsIn(stream *manifest.Stream, r resource) (found []*appsv1.StatefulSet, err error) {
	for _, name := range r.statefulSets() {
		for _, object := range stream.Named(r.GetNamespace(), name) {
			if !isStatefulSet(object) {
				continue
			}
			set, errs := manifest.Decode[appsv1.StatefulSet](object)
			if len(errs) == 0 && len(set.Spec.Template.Spec.Containers) == 0 {
				errs = append(errs, errors.New("spec.template.spec.containers: it needs a container"))
			}
			if len(errs) > 0 {
				return nil, fmt.Errorf("%s: %w", object, errors.Join(errs...))
			}
			found = append(found, set)
		}
	}
	return found, nil
}

// preview applies the StatefulSets of the files under the guard.
func (g quorumGuard) preview(ctx context.Context, e *edit, c *candidate) (cluster *preview.Cluster, err error) {
	if c.check() != nil {
		return nil, nil
	}
	applied, err := statefulSetsIn(e.stream, g)
	if err != nil {
		return nil, err
	}
	old, err := e.statefulSetsBefore(ctx, g)
	if err != nil {
		return nil, err
	}
	c.admission = admit(old, applied, e.from == "")
	applied = c.admission.accepted
	if e.from == "" {
		cluster, err = g.previewLive(ctx, e, applied)
	} else {
		cluster, err = guardowner.PreviewFrom(g.QuorumGuard, old, applied, e.domains)
	}
	if err != nil {
		return cluster, err
	}
	if cause := guardowner.Of(cluster.Facts).Unguarded(); cause != nil {
		e.warn(cause.Message)
	}
	return cluster, nil
}

func (g quorumGuard) previewLive(
	ctx context.Context, e *edit, applied []*appsv1.StatefulSet,
) (*preview.Cluster, error) {
	n, err := e.namespaceOf(g)
	if err != nil {
		return nil, err
	}
	g.Namespace = n.Name
	if old, err := n.GetGuard(ctx, g.Name); err != nil {
		return nil, err
	} else if old != nil {
		g.UID = old.UID
		g.Status = old.Status
		g.Annotations = labels.Merge(old.Annotations, g.Annotations)
	}
	cluster, err := n.PreviewGuard(ctx, g.QuorumGuard, applied)
	if err != nil {
		return nil, err
	}
	return cluster, e.likeLive(ctx, n, cluster, e.planOptions)
}

func (g quorumGuard) factsToProbe(ctx context.Context, n *live.Namespace, _ string) (member.Facts, error) {
	g.Namespace = n.Name
	return n.GuardFacts(ctx, g.QuorumGuard)
}
