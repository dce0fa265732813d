package placement

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/core/member"
)

// Move takes one member to a domain.
type Move struct {
	Member *member.Member
	To     string
}

// Rebalance lists the fewest moves that empty the domains which are no longer the layout's, and leave the others within
// one member of each other. No member goes to a domain that has no node for it now, or to one of those to avoid.
func (l Layout) Rebalance(seed string, s *member.Snapshot, avoid ...string) (moves []Move) {
	open := slices.DeleteFunc(l.usable(s.Nodes), func(domain string) bool { return slices.Contains(avoid, domain) })
	if !l.Pinned || len(open) == 0 {
		return nil
	}
	// Copies stand for the members, each in the domain that the moves so far leave it in.
	placed := s.Clone().Members
	unmoved := s.Members
	for {
		counts := member.CountByDomain(placed)
		to := fewest(seed, open, placed)
		retired := func(m *member.Member) bool { return !l.Has(m.Domain) && (m.Domain != "" || m.Scheduled() || Tied(m)) }
		candidates := member.Where(unmoved, func(m *member.Member) bool {
			return retired(m) || (l.Has(m.Domain) && counts[m.Domain] > counts[to]+1)
		})
		next := l.Fullest(seed, placed, candidates)
		if next == nil {
			return moves
		}
		// Within a domain, a follower's move costs no election.
		followers := member.Where(candidates, func(m *member.Member) bool { return m.Domain == next.Domain && !m.Leads() })
		if len(followers) > 0 {
			next = followers[len(followers)-1]
		}
		placed[slices.Index(s.Members, next)].Domain = to
		moves = append(moves, Move{next, to})
		unmoved = member.Where(unmoved, func(m *member.Member) bool { return m != next })
	}
}

// DespiteTaints is the layout with the found domains that only taints keep out of it, and that have
// members. Nothing tells a taint that will pass from one that will not, so none empties a domain unasked.
func (l Layout) DespiteTaints(members []*member.Member) Layout {
	if l.isListed() {
		return l
	}
	needs := l.Needs("")
	for _, m := range members {
		if m.Domain != "" && !l.Has(m.Domain) && (m.Node == nil || needs.Selects(m.Node)) {
			l.Domains = append(slices.Clip(l.Domains), m.Domain)
		}
	}
	return l
}

// usable lists the domains that have a node which takes a member now. With no node known, all do.
func (l Layout) usable(nodes member.Nodes) []string {
	return slices.DeleteFunc(slices.Clone(l.Domains), func(domain string) bool {
		needs := l.Needs(domain)
		return nodes != nil && !slices.ContainsFunc(l.nodesOf(domain, nodes), func(node *corev1.Node) bool {
			return Usable(node) && needs.Suits(node)
		})
	})
}

// ClaimsFollow reports whether a member's volumes are known to be within reach of a domain.
func (l Layout) ClaimsFollow(s *member.Snapshot, m *member.Member, to string) bool {
	bound := slices.DeleteFunc(slices.Clone(m.Claims), func(claim *corev1.PersistentVolumeClaim) bool {
		return !member.Bound(claim)
	})
	if m.Host != "" || len(bound) != len(m.Volumes) || slices.ContainsFunc(m.Volumes, onOneNode) {
		return false
	}
	possible, _ := l.volumeDomains(m, s.Nodes)
	return !Tied(m) || slices.Contains(possible, to)
}

// Unpinned is why no member of a layout that is not pinned can move.
const Unpinned = "with fewer than three domains, or hosts for domains, members are pinned to none; list them in placement.domains"

// Immovable says why a member cannot move to a domain, and the way out, or returns "".
func (l Layout) Immovable(s *member.Snapshot, m *member.Member, to string) string {
	switch {
	case !l.Pinned:
		return Unpinned
	case !l.Has(to):
		return "the set has no such domain; choose from " + member.List(l.Domains)
	case l.ClaimsFollow(s, m, to):
		return ""
	}
	why := l.Irreplaceable(s)
	switch {
	case why == "":
		return ""
	case m.Host != "":
		return "the data in its hostPath cannot follow it, and " + why
	default:
		return "its claims cannot follow it, and " + why
	}
}

// Irreplaceable says why no member can be given new claims
// in a domain of Quorate's choice, and the way out, or returns "".
func (l Layout) Irreplaceable(s *member.Snapshot) string {
	if !s.Set.Spec.Managed() || s.Set.Spec.Size() < 2 {
		return "replacing a member takes another member and membership.mode: Managed; set that"
	}
	for i := range s.Set.Spec.VolumeClaimTemplates {
		class := ClassOf(s, &s.Set.Spec.VolumeClaimTemplates[i])
		if l.Pinned && class != nil && ptr.Equal(class.VolumeBindingMode, new(storagev1.VolumeBindingImmediate)) {
			return fmt.Sprintf("StorageClass %q chooses a volume's zone before its pod has one; use a class with WaitForFirstConsumer", class.Name)
		}
	}
	return ""
}

// ClassOf is the class that a new claim gets, or nil if that is not known.
// Of several defaults, Kubernetes takes the newest.
func ClassOf(s *member.Snapshot, claim *corev1.PersistentVolumeClaim) (found *storagev1.StorageClass) {
	if name := claim.Spec.StorageClassName; name != nil {
		return s.StorageClasses[*name]
	}
	for _, name := range slices.Sorted(maps.Keys(s.StorageClasses)) {
		class := s.StorageClasses[name]
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" &&
			(found == nil || found.CreationTimestamp.Before(&class.CreationTimestamp)) {
			found = class
		}
	}
	return found
}

// Provisions reports whether a storage class makes volumes for a node.
func Provisions(class *storagev1.StorageClass, node *corev1.Node) bool {
	return len(class.AllowedTopologies) == 0 ||
		slices.ContainsFunc(class.AllowedTopologies, func(term corev1.TopologySelectorTerm) bool {
			return !slices.ContainsFunc(term.MatchLabelExpressions, func(r corev1.TopologySelectorLabelRequirement) bool {
				return !slices.Contains(r.Values, node.Labels[r.Key])
			})
		})
}
