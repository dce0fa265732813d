package gate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// dataIntact keeps the pod of a member whose claims would not outlast it.
func dataIntact(r Round, p operation.Proposal) *member.Wait {
	if !p.Act.TakesPod() && p.Act != operation.Evict {
		return nil
	}
	ownedByPod := func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" && owner.Name == p.Member.Name }
	keepsClaims := p.Member.Live() && !p.Member.LosesClaims
	for _, claim := range p.Member.Claims {
		if keepsClaims && claim.DeletionTimestamp == nil && slices.ContainsFunc(claim.OwnerReferences, ownedByPod) {
			return member.WaitFor(v1alpha1.ReasonClaimUnusable,
				"%s goes once it no longer owns claim %s, which would be deleted with it", p.Member.Name, claim.Name)
		}
	}
	return dataAtRisk(r.Snapshot, p.Member)
}

// DataAtRisk names a member that would not come back with its data if its pod went, or returns nil.
func DataAtRisk(s *member.Snapshot) *member.Wait {
	for _, m := range s.Members {
		if risk := dataAtRisk(s, m); risk != nil {
			return risk
		}
	}
	return nil
}

func dataAtRisk(s *member.Snapshot, m *member.Member) *member.Wait {
	// A pod with no node keeps no claim from being deleted.
	if !m.Live() || !m.Scheduled() || m.Phase == phase.Leaving {
		return nil
	}
	reason, why := claimFault(s, m)
	if why == "" {
		return nil
	}
	wayOut := "force that member"
	if s.Set.Spec.Managed() {
		wayOut = "replace that member or force it"
	}
	return member.StallOn(reason,
		"%s, so %s would not come back with its data, and Quorate neither restarts it nor allows an eviction; "+
			"save the data, then %s", why, m.Name, wayOut)
}

func claimFault(s *member.Snapshot, m *member.Member) (reason v1alpha1.Reason, why string) {
	running := s.Running(m)
	for _, claim := range m.Claims {
		volume := s.Volumes[claim.Spec.VolumeName]
		switch {
		case member.Terminating(claim):
			return v1alpha1.ReasonClaimTerminating, "claim " + claim.Name + " is being deleted"
		case running && claim.Status.Phase == corev1.ClaimLost:
			return v1alpha1.ReasonClaimUnusable, "claim " + claim.Name + " has lost its volume"
		case running && volume != nil && volume.DeletionTimestamp != nil:
			return v1alpha1.ReasonClaimUnusable, "volume " + volume.Name + " of claim " + claim.Name + " is being deleted"
		}
	}
	for _, name := range member.MountedClaims(m.Pod.Spec.Volumes) {
		// A preview with no cluster knows of no claims.
		if s.Claims == nil || !strings.HasSuffix(name, "-"+m.Name) || m.Claim(name) != nil {
			continue
		}
		templated := slices.Contains(m.ClaimNames, name)
		if templated && running {
			return v1alpha1.ReasonClaimUnusable, "claim " + name + " no longer exists"
		}
		if !templated && !slices.Contains(member.MountedClaims(m.Update.Template.Spec.Volumes), name) {
			return v1alpha1.ReasonClaimUnusable, "the set has no template for claim " + name
		}
	}
	return "", ""
}

const acceptLoss = "set spec.disruption.acceptDataLoss to true"

// dataOutlivesPod keeps a member whose data is outside claims, unless the others will give it a copy.
func dataOutlivesPod(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	if p.Act == operation.Stop || p.Act == operation.Replace {
		return nil // The member is meant to go.
	}
	where := localData(r.Snapshot, m)
	if where == "" || copiedBack(r.Snapshot, m) ||
		(p.Act == operation.RestartContainer && !member.GoesWithContainer(where)) {
		return nil
	}
	// What the others wait for may be all that keeps them from having a copy.
	if ill := r.Where((*member.Member).Unhealthy); len(ill) > 0 && m.Healthy() && copies(r.Snapshot, m) {
		return r.Await(ill[0], m.Name+" goes once the others can give it its data back")
	}
	return notKept(m, where)
}

func notKept(m *member.Member, where string) *member.Wait {
	return member.StallOn(v1alpha1.ReasonDataNotKept,
		"%s keeps its data in %s, and nothing shows that it would get the data back, so Quorate neither restarts it nor allows an eviction; "+
			"keep the data on a claim, or %s", m.Name, where, acceptLoss)
}

// localData says where a member has data that its next pod may not have, or returns "".
func localData(s *member.Snapshot, m *member.Member) string {
	neverServed := s.Roster.Founding && !s.Roster.Served && !s.Any((*member.Member).Serving)
	if !m.Live() || !m.Scheduled() || m.Phase == phase.Leaving || neverServed {
		return ""
	}
	where := s.LosesDataWithPod(m)
	lostAlready := m.Finished() || s.NeverRan(m) || (member.GoesWithContainer(where) && !s.Running(m))
	if where != "" && !lostAlready {
		return where
	}
	if m.LooseHostPath != "" && mayChangeNode(s, m) {
		return "hostPath " + m.LooseHostPath + " on node " + m.Pod.Spec.NodeName + ", to which nothing ties its next pod"
	}
	return ""
}

func mayChangeNode(s *member.Snapshot, m *member.Member) bool {
	template := &m.Update.Template
	next := &corev1.Pod{ObjectMeta: m.Pod.ObjectMeta, Spec: template.Spec}
	nodes, _ := placement.Fit(s, m, next)
	return m.Node == nil || slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node != m.Node })
}

// copies reports whether the system gives a member that starts empty a copy of the data,
// and a driver can see that it has.
func copies(s *member.Snapshot, m *member.Member) bool {
	return s.Set.Spec.Driven() && (m.Volatile || profiles.Of(s.Set.Spec.Profile).Data == system.DataCopied)
}

// copiedBack reports whether the driver sees another member that has a copy of all of a member's data.
func copiedBack(s *member.Snapshot, m *member.Member) bool {
	if !copies(s, m) || s.DriverRefusal() != "" || s.OnlyCopy() {
		return false
	}
	// Of members that do not vote, only a healthy leader is sure to have everything.
	if leader := s.LeaderOf(m.Shard); !profiles.Of(s.Set.Spec.Profile).Votes && (leader == nil || !leader.Serving()) {
		return false
	}
	return s.Any(func(other *member.Member) bool { return other != m && other.Shard == m.Shard && other.Serving() })
}

// emptyLeader is the wait of a leader that would come back with no data before another has
// taken over, and so have its replicas copy nothing. Otherwise it is nil. Voters elect a member that has the data.
func emptyLeader(s *member.Snapshot, m *member.Member) *member.Wait {
	where := localData(s, m)
	if where == "" || !m.Leads() || profiles.Of(s.Set.Spec.Profile).Votes {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonDataNotKept,
		"%s leads and keeps its data in %s, so it goes only after a hand-off, and no member is evicted unless its node is cordoned; "+
			"keep the data on a claim, or %s", m.Name, where, acceptLoss)
}

// evictionLosesData says why somebody's eviction could lose data that is outside claims, or returns nil.
func evictionLosesData(s *member.Snapshot) *member.Wait {
	for _, m := range s.Members {
		if where := localData(s, m); where != "" && !copiedBack(s, m) {
			return notKept(m, where)
		}
		if m.DataUnknown != nil {
			return m.DataUnknown
		}
	}
	// A budget cannot single a leader out. It opens for a drain that is known to be of another node.
	draining := s.Any((*member.Member).Cordoned)
	for _, leader := range s.Where((*member.Member).Leads) {
		if risk := emptyLeader(s, leader); risk != nil && (leader.Cordoned() || !draining) {
			return risk
		}
	}
	return nil
}

// otherCopies lets no replacement begin while a member may have the only copy of some data.
func otherCopies(r Round, p operation.Proposal) *member.Wait {
	if p.Act != operation.Replace || !r.OnlyCopy() || p.Member.Changing() {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonDataNotKept,
		"%s is not replaced, because the system can spare no member, and some data may have no other copy; give that data more replicas, or %s",
		p.Member.Name, acceptLoss)
}
