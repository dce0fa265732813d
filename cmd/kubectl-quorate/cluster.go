package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

// The kinds that may come before a name, as in qs/etcd.
var (
	setKinds         = []string{"qs", "quorumset", "quorumsets"}
	statefulSetKinds = []string{"sts", "statefulset", "statefulsets"}
	podKinds         = []string{"po", "pod", "pods"}
)

// nameOf takes NAME or KIND/NAME.
func nameOf(argument string, kinds []string) (string, error) {
	kind, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		return argument, nil
	}
	if kind, _, _ = strings.Cut(strings.ToLower(kind), "."); !slices.Contains(kinds, kind) {
		return "", unreadableError{fmt.Errorf("%s is not a %s; write %[2]s/%s, or just the name", argument, kinds[1], name)}
	}
	return name, nil
}

// connect reaches the namespace of the flags, or of the kubeconfig's context.
func (p *plugin) connect() (*live.Namespace, error) {
	namespace, _, err := p.flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	return p.connectTo(namespace)
}

func (p *plugin) connectTo(namespace string) (*live.Namespace, error) {
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 50, 300
	config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	quorate, err := versioned.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &live.Namespace{Name: namespace, Config: config, Kube: kube, Sets: quorate.QuorateV1alpha1().QuorumSets(namespace)}, nil
}

// target is the set that a command is about.
type target struct {
	*live.Namespace
	set *v1alpha1.QuorumSet
	// pod is set for a command about one member.
	pod *corev1.Pod
}

// onSet runs a command whose first argument names a set.
func (p *plugin) onSet(do func(context.Context, *target) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		t, err := p.findSet(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return do(cmd.Context(), t)
	}
}

func (p *plugin) findSet(ctx context.Context, argument string) (*target, error) {
	name, err := nameOf(argument, setKinds)
	if err != nil {
		return nil, err
	}
	n, err := p.connect()
	if err != nil {
		return nil, err
	}
	set, err := n.Sets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, notFoundError{fmt.Errorf("there is no QuorumSet %s in namespace %s", name, n.Name)}
	}
	return &target{Namespace: n, set: set}, err
}

type notFoundError struct{ error }

func (p *plugin) findMember(ctx context.Context, argument string) (*target, error) {
	name, err := nameOf(argument, podKinds)
	if err != nil {
		return nil, err
	}
	set, _, ok := v1alpha1.SplitOrdinal(name)
	if !ok {
		return nil, notFoundError{fmt.Errorf("%s is not a member's name, which is its set's and an ordinal, such as %[1]s-0", name)}
	}
	t, err := p.findSet(ctx, set)
	if err != nil {
		return nil, err
	}
	if t.pod, err = live.Optional(t.Kube.CoreV1().Pods(t.Name).Get(ctx, name, metav1.GetOptions{})); err != nil {
		return nil, err
	}
	if t.pod == nil || !metav1.IsControlledBy(t.pod, t.set) {
		return nil, errors.New(set + " has no pod " + name + "; see kubectl quorate status " + set)
	}
	return t, nil
}

// complete offers names, for a command's one argument, from the namespace's sets.
func (p *plugin) complete(names func(*v1alpha1.QuorumSet) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (found []string, _ cobra.ShellCompDirective) {
		if n, err := p.connect(); err == nil && len(args) == 0 {
			if sets, err := n.Sets.List(cmd.Context(), metav1.ListOptions{}); err == nil {
				for i := range sets.Items {
					found = append(found, names(&sets.Items[i])...)
				}
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

func setName(set *v1alpha1.QuorumSet) []string { return []string{set.Name} }

func memberNames(set *v1alpha1.QuorumSet) (names []string) {
	for _, m := range set.Status.Members {
		names = append(names, m.Name)
	}
	return names
}
