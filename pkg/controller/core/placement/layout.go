// Package placement decides which failure domain each member lives in, which
// member leaves next, and the constraints that keep a pod where it belongs.
package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Layout is the failure domains that one revision of a set may use.
type Layout struct {
	// Domains is sorted.
	Domains []string
	// Pinned is whether members are assigned to domains and held there.
	Pinned bool
	// Respread tells a user how to even out members that Quorate cannot move, or is "".
	Respread string

	spec     v1alpha1.PlacementSpec
	template *corev1.PodSpec
}

// Survey takes the listed domains, or else finds them among the nodes that suit a revision. Cordoned
// and unready nodes count, so that a drain changes no assignment. The assumed domains count as found.
func Survey(inputs *revision.Inputs, nodes member.Nodes, assumed ...string) Layout {
	l := Layout{spec: profiles.Of(inputs.Profile).Placement(inputs.Placement), template: &inputs.Template.Spec}
	l.Pinned = l.isListed()
	if l.Pinned {
		for _, domain := range l.spec.Domains {
			l.Domains = append(l.Domains, domain.Name)
		}
	} else {
		needs := l.Needs("")
		l.Domains = sets.List(sets.New(assumed...).Delete(""))
		for _, node := range nodes {
			if domain := node.Labels[l.Key()]; domain != "" && !l.Has(domain) && needs.Suits(node) {
				l.Domains = append(l.Domains, domain)
			}
		}
		// With too few domains an autoscaler may yet add more, and a host may never come back.
		l.Pinned = len(l.Domains) >= member.EnoughDomains && l.Key() != corev1.LabelHostname
	}
	slices.Sort(l.Domains)
	return l
}

// Key is the node label that tells domains apart.
func (l Layout) Key() string { return l.spec.TopologyKey }

// Has reports whether a domain is one of the layout's.
func (l Layout) Has(domain string) bool { return slices.Contains(l.Domains, domain) }

func (l Layout) isListed() bool { return len(l.spec.Domains) > 0 }

// listing is what the spec says of a domain, which for a found one is nothing.
func (l Layout) listing(domain string) v1alpha1.Domain {
	for _, listed := range l.spec.Domains {
		if listed.Name == domain {
			return listed
		}
	}
	return v1alpha1.Domain{}
}

// selector is the labels that a domain's nodes have.
func (l Layout) selector(domain string) labels.Set {
	if own := l.listing(domain).NodeSelector; len(own) > 0 {
		return own
	}
	return labels.Set{l.Key(): domain}
}

// domainsOf lists the domains that a node is in. Listed ones may overlap.
func (l Layout) domainsOf(node *corev1.Node) []string {
	if domain := node.Labels[l.Key()]; !l.isListed() && domain != "" {
		return []string{domain}
	}
	return slices.DeleteFunc(slices.Clone(l.Domains), func(domain string) bool {
		return !l.selector(domain).AsSelectorPreValidated().Matches(labels.Set(node.Labels))
	})
}

func (l Layout) nodesOf(domain string, nodes member.Nodes) []*corev1.Node {
	return slices.DeleteFunc(slices.Collect(maps.Values(nodes)), func(node *corev1.Node) bool {
		return !slices.Contains(l.domainsOf(node), domain)
	})
}

// Out lists the domains that hold members and have no ready node.
// Nodes that do not suit the set count only where none does.
func (l Layout) Out(s *member.Snapshot) []string {
	var out []string
	for domain := range member.CountByDomain(s.Members) {
		runsThere := func(m *member.Member) bool { return m.Domain == domain && m.Node != nil && member.NodeReady(m.Node) }
		if domain == "" || s.Nodes == nil || s.Any(runsThere) {
			continue
		}
		nodes := l.nodesOf(domain, s.Nodes)
		if !slices.ContainsFunc(preferring(nodes, l.Needs(domain).Suits), member.NodeReady) {
			out = append(out, domain)
		}
	}
	slices.Sort(out)
	return out
}
