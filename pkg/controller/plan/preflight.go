package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/placement"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// preflight says why the pods that the members' steps lead to could not start,
// or returns nil. What only the API server knows is asked once for each domain.
func (p *planner) preflight(members []*member.Member) *member.Wait {
	tried := map[string]bool{}
	var pending *member.Wait
	for _, m := range members {
		trial := p.trial(m)
		if wait := p.awaitNode(m, &trial); wait != nil {
			return wait
		}
		if tried[m.Domain] && trial.Nodes == nil {
			continue
		}
		tried[m.Domain] = true
		if verdict := p.Verdicts[trial.Attempt]; !verdict.Until.After(p.Now) {
			p.Trials = append(p.Trials, trial)
			pending = member.WaitFor(v1alpha1.ReasonRollingOut, "checking that %s could start again", m.Name)
		} else if verdict.Objection != nil {
			p.wakeAt(verdict.Until)
			return verdict.Objection
		}
	}
	return pending
}

func (p *planner) trial(m *member.Member) member.Trial {
	to := p.steps[m].to
	trial := member.Trial{Attempt: member.Attempt{Ordinal: m.Ordinal, Revision: to.Name}, Pod: p.nextPod(m, to), Replaces: m.Pod != nil}
	trial.Old = p.nextPod(m, p.revisionOf(m))
	trial.Proven = slices.ContainsFunc(p.Members, func(other *member.Member) bool { return other.Revision == to.Name && other.Healthy() })
	for _, template := range p.Set.Spec.VolumeClaimTemplates {
		trial.OwnClaims = append(trial.OwnClaims, p.Set.ClaimName(template.Name, m.Ordinal))
	}
	return trial
}

// awaitNode checks that some node suits a member's next pod. Where that does
// not follow from its running now, it has the trial look for room as well.
func (p *planner) awaitNode(m *member.Member, trial *member.Trial) *member.Wait {
	if !ptr.Deref(p.Set.Spec.Rotation.AwaitNode, true) {
		return nil
	}
	const wayOut = "if an autoscaler would make one for a Pending pod, set rotation.awaitNode to false"
	pod := rotation.Normalised(trial.Pod)
	nodes, why := placement.Fit(p.Snapshot, m, pod)
	if len(nodes) == 0 {
		// A member that has no node on its own revision either loses nothing.
		if old, _ := placement.Fit(p.Snapshot, m, rotation.Normalised(trial.Old)); len(old) == 0 && m.Down() {
			return nil
		}
		return member.StallOn(v1alpha1.ReasonNoNode, "%s could not start on revision %s: %s; change the spec or add a node, or %s", m.Name, trial.Revision, why, wayOut)
	}
	if m.Down() {
		return nil
	}
	grows := !placement.Within(placement.Requests(pod), placement.Requests(rotation.Normalised(trial.Old)))
	if p.steps[m].mode == v1alpha1.ActionRestart {
		if nodes = slices.DeleteFunc(nodes, func(n *corev1.Node) bool { return !placement.Usable(n) }); len(nodes) == 0 {
			return member.WaitFor(v1alpha1.ReasonNoNode, "every node that suits %s is cordoned or not ready; it restarts once one is back, or %s", m.Name, wayOut)
		}
		grows = grows || nodes[0] != m.Node
	}
	if grows {
		trial.Nodes = nodes
	}
	return nil
}
