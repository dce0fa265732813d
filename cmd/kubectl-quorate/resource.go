package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/recovery"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
)

// resource is a set or a guard, and has all that differs between the two. The kind is decided
// where a name is looked up or a document is decoded, and no command asks for it again.
type resource interface {
	metav1.Object
	AsSet() *v1alpha1.QuorumSet
	// observe gives the resource in the form of a set, for whoever reads its status.
	observe(context.Context, *live.Namespace) (*v1alpha1.QuorumSet, error)
	// until calls done with each version of the resource, from this one on, until it reports true.
	until(ctx context.Context, n *live.Namespace, done func(resource) (bool, error)) error
	patch(context.Context, *live.Namespace, live.Metadata) error
	printable() runtime.Object
	hasMember(*corev1.Pod) bool
	// reference names the resource with its kind, for a command.
	reference() string
	// guarded lists what status shows to be guarded, such as "rollouts".
	guarded() []string
	// letGo ends what the resource holds up, once it is suspended. It says what follows from that.
	letGo(context.Context, *live.Namespace) (sentences []string, err error)
	// claimsThatGo lists the claims that are deleted once a member has been scaled away.
	claimsThatGo(ctx context.Context, n *live.Namespace, name string) ([]string, error)
	// facts gathers what the controller would plan from.
	facts(context.Context, *live.Namespace) (member.Facts, error)
	// vet refuses an operation that the resource cannot carry out, or warns of it.
	vet(context.Context, *target, operation) (warnings []string, err error)
	// recoveryOwner is what a recovery needs of it.
	recoveryOwner(*target) recovery.Owner

	// The rest is for a resource in a file.

	// statefulSets names those that the resource covers.
	statefulSets() []string
	validate() field.ErrorList
	// review adds to the candidate's errors what is wrong with the resource as a part of the edit.
	review(*edit, *candidate) (warnings []string, err error)
	// preview adds to the candidate's errors too, and returns no cluster if there are any.
	preview(context.Context, *edit, *candidate) (*preview.Cluster, error)
	// factsToProbe finds the members that the resource has under a name, or would have once applied.
	factsToProbe(ctx context.Context, n *live.Namespace, name string) (member.Facts, error)
}

// operation is what a command wants of its target.
type operation int

const (
	looking operation = iota
	pausing
	restarting
	forcing
	moving
	readingRevisions
)
