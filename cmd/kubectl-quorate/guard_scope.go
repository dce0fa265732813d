package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/prober"
)

// guardScope is what the guard command looks at: a cluster, or files.
type guardScope struct {
	guardOptions
	inventory *audit.Inventory
	// namespace is that of the StatefulSets which the command line names.
	namespace string
	// cluster and forward are nil for files.
	cluster *live.Namespace
	forward prober.ForwardFunc
	// unplaced is set if nothing names a namespace, so that the guards go wherever the files are applied.
	unplaced bool
	// blocked is what checkBudgets has found.
	blocked map[cache.ObjectName][]audit.Finding
}

func (p *plugin) guardScope(ctx context.Context, o guardOptions) (*guardScope, error) {
	if len(o.files) > 0 {
		return p.scopeOfFiles(o)
	}
	n, err := p.connect()
	if err != nil {
		return nil, err
	}
	return scopeOfCluster(ctx, o, n, prober.ForwardThrough(n.Config, n.Kube))
}

func scopeOfCluster(
	ctx context.Context, o guardOptions, n *live.Namespace, forward prober.ForwardFunc,
) (*guardScope, error) {
	namespace := n.Name
	if o.allNamespaces {
		namespace = metav1.NamespaceAll
	}
	in, err := live.Inventory(ctx, n.Kube, n.Quorate, namespace)
	switch {
	case apierrors.IsForbidden(err) && o.allNamespaces:
		return nil, fmt.Errorf("%w; guard one namespace with -n", err)
	case err != nil:
		return nil, err
	case in.Unseen.Guards != "":
		return nil, errors.New(in.Unseen.Guards + ", so what is guarded already is not known")
	}
	in.Config = live.Sources(ctx, n.Kube, in.Unread, system.ConfigMap, system.Secret)
	return &guardScope{guardOptions: o, inventory: in, namespace: n.Name, cluster: n, forward: forward}, nil
}

func (p *plugin) scopeOfFiles(o guardOptions) (*guardScope, error) {
	stream, err := p.read(o.files...)
	if err != nil {
		return nil, err
	}
	objects := stream.Objects()
	if len(objects) == 0 { // This is what a failed helm template leaves in a pipe.
		return nil, unreadable(errors.New("there is no Kubernetes object in " + strings.Join(o.files, ", ")))
	}
	s := &guardScope{guardOptions: o, namespace: p.namespaceFor(objects)}
	files := audit.FromObjects(objects, s.namespace)
	if len(files.Errors) > 0 {
		return nil, unreadable(files.Errors...)
	}
	p.warn(files.Warnings...)
	s.inventory = &files.Inventory
	s.unplaced = *p.flags.Namespace == "" && !slices.ContainsFunc(objects, func(o *manifest.Object) bool {
		return o.GetNamespace() != ""
	})
	return s, nil
}

// guardsByStatefulSet finds a guard of each StatefulSet that has one.
func (s *guardScope) guardsByStatefulSet() map[cache.ObjectName]*v1alpha1.QuorumGuard {
	guards := map[cache.ObjectName]*v1alpha1.QuorumGuard{}
	for _, guard := range s.inventory.Guards {
		for _, name := range guard.StatefulSetNames() {
			guards[cache.NewObjectName(guard.Namespace, name)] = guard
		}
	}
	return guards
}

// named is the system of some StatefulSets, with those of its others that no other guard has.
func (s *guardScope) named(names []string) (*guarding, error) {
	guards := s.guardsByStatefulSet()
	guardOf := func(name string) *v1alpha1.QuorumGuard { return guards[cache.NewObjectName(s.namespace, name)] }
	var existing *v1alpha1.QuorumGuard
	for _, name := range names {
		existing = cmp.Or(existing, guardOf(name))
	}
	workloads, related := s.relatedTo(names)
	wanted := slices.Clone(names)
	if existing != nil {
		wanted = slices.Clone(existing.StatefulSetNames())
	}
	for _, name := range sets.List(related.Delete(wanted...)) {
		if guardOf(name) == nil {
			wanted = append(wanted, name)
		}
	}
	if existing == nil && len(wanted) > len(names) {
		slices.Sort(wanted)
	}
	var covered []systems.Workload
	for _, name := range wanted {
		w, found := workloads[name]
		if !found {
			return nil, fmt.Errorf("there is no StatefulSet %s in namespace %s", name, s.namespace)
		}
		covered = append(covered, w)
	}
	g := s.guardingOf(covered, existing)
	for _, other := range s.inventory.Guards {
		// The one that exists has to take in all that was named. Any other must keep out of the way.
		inTheWay := other.Name == g.name || sets.New(other.StatefulSetNames()...).HasAny(names...)
		if other == existing {
			inTheWay = other.Name != g.name || !sets.New(wanted...).HasAll(names...)
		}
		if inTheWay && other.Namespace == s.namespace {
			return nil, fmt.Errorf("QuorumGuard %s exists, and covers %s; "+
				"edit its spec.statefulSets, or for another system give another --name",
				other.Name, member.List(other.StatefulSetNames()))
		}
	}
	return g, nil
}

// relatedTo has the namespace's StatefulSets by name,
// and names those that make up a recognised system with any of the given ones.
func (s *guardScope) relatedTo(names []string) (workloads map[string]systems.Workload, related sets.Set[string]) {
	workloads = map[string]systems.Workload{}
	related = sets.New[string]()
	for _, whole := range audit.Systems(s.inventory) {
		if whole[0].Set.Namespace != s.namespace {
			continue
		}
		theirs := sets.New[string]()
		for _, w := range whole {
			workloads[w.Set.Name] = w
			theirs.Insert(w.Set.Name)
		}
		if theirs.HasAny(names...) && whole[0].Identity.Name != "" {
			related = related.Union(theirs)
		}
	}
	return workloads, related
}

// guardingOf starts on the guard of one system. The guard that exists may be nil.
func (s *guardScope) guardingOf(workloads []systems.Workload, existing *v1alpha1.QuorumGuard) *guarding {
	own := cmp.Or(existing, &v1alpha1.QuorumGuard{})
	profile := cmp.Or(string(s.system), own.Spec.Profile, proposal.ProfileOf(workloads))
	if s.system == convert.NoProfile {
		profile = ""
	}
	g := &guarding{guardScope: s, Proposal: proposal.For(workloads, profile, s.clusterDomain), existing: existing}
	g.name = cmp.Or(s.name, own.Name, systems.GuardName(g.StatefulSets()))
	g.drivers = g.Drivers()
	if s.cluster != nil {
		g.n = new(*s.cluster)
		g.n.Name = g.Namespace()
	}
	return g
}
