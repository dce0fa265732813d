package setowner

import (
	"time"

	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
)

// finishedPodAge slows the loop in which a kubelet rejects each new pod at once.
const finishedPodAge = 3 * time.Second

func recreate(m *member.Member, why string) operation.Proposal {
	return operation.Proposal{Member: m, Act: operation.Recreate, Why: why}
}

// clearFinished makes way for the new pods of members whose pods have ended.
func clearFinished(s set) (work operation.Work) {
	for _, m := range s.Where((*member.Member).Finished) {
		if due := m.Pod.CreationTimestamp.Add(finishedPodAge); due.After(s.Now) {
			work.Wake = member.Earliest(s.Now, work.Wake, due)
		} else {
			work.Proposals = append(work.Proposals, recreate(m, "because it "+m.Why))
		}
	}
	return work
}

// moveStranded recreates pods that are pinned to a domain in which they cannot run.
func moveStranded(s set) (work operation.Work) {
	for _, m := range s.Where(func(m *member.Member) bool { return m.Live() && !m.Scheduled() }) {
		if pinned := m.Pod.Labels[v1alpha1.LabelDomain]; pinned != "" && pinned != m.Domain {
			work.Proposals = append(work.Proposals, recreate(m, "because its volumes are not in "+pinned))
			continue
		}
		if host := m.Pod.Annotations[v1alpha1.AnnotationHost]; host != "" && m.Host == "" {
			work.Proposals = append(work.Proposals, recreate(m, "because it is no longer tied to node "+host))
			continue
		}
		if !m.Unschedulable() {
			continue
		}
		to := s.LayoutOf(s.RevisionOf(m)).Elsewhere(s.seed(), m, s.Snapshot)
		if due := m.Since.Add(moveAfter(s)); to != "" && due.After(s.Now) {
			work.Wake = member.Earliest(s.Now, work.Wake, due)
		} else if to != "" {
			move := recreate(m, "to move it to "+to+", because it "+m.Why)
			move.Domain = to
			work.Proposals = append(work.Proposals, move)
		}
	}
	return work
}

// moveAfter is long enough for a drain to pass, or else for an autoscaler to add a node.
func moveAfter(s set) time.Duration {
	if ptr.Deref(s.Set.Spec.Rotation.AwaitNode, true) {
		return min(time.Minute, s.Deadline())
	}
	return s.Deadline()
}

// awaitRebalance reports a move that begins if the domains stay uneven.
func awaitRebalance(s set) operation.Work {
	if s.RebalanceAt.IsZero() {
		return operation.Work{}
	}
	return operation.Work{
		Wait: member.RollingOut("a member moves once the domains have been uneven for %s", member.Lasting),
	}
}
