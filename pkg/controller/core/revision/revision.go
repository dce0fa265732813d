// Package revision turns the inputs that shape a set's pods into ControllerRevisions, and back.
package revision

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Inputs is what a revision stores: the user's own values, with no default applied.
// A new field must be omitted when empty, or every revision gets a new name.
type Inputs struct {
	Template       corev1.PodTemplateSpec  `json:"template"`
	Profile        string                  `json:"profile,omitempty"`
	Placement      v1alpha1.PlacementSpec  `json:"placement,omitzero"`
	Settings       map[string]string       `json:"settings,omitempty"`
	ResourcePolicy v1alpha1.ResourcePolicy `json:"resourcePolicy,omitempty"`
	// Restart is the value of the set's restart annotation.
	Restart string `json:"restart,omitempty"`
}

// Revision is a named set of inputs.
type Revision struct {
	Name string
	Inputs
	// Created and Unknown are known only of a StatefulSet's revision.
	Created time.Time
	Unknown UnknownFields
}

// InputsOf picks the inputs out of a set.
func InputsOf(set *v1alpha1.QuorumSet) Inputs {
	inputs := Inputs{Template: set.Spec.Template, Profile: set.Spec.Profile, Placement: set.Spec.Placement}
	inputs.Settings = set.Spec.Settings
	inputs.ResourcePolicy = set.Spec.ResourcePolicy
	inputs.Restart = set.Annotations[v1alpha1.AnnotationRestart]
	inputs.Placement.ScaleIn = ""
	inputs.Placement.Rebalance = "" // They shape no pod.
	return inputs
}

// For names the revision that holds the given inputs, and counts the names
// that it passed over because stored holds other inputs under them.
func For(
	set string, inputs Inputs, stored []*appsv1.ControllerRevision,
) (revision *Revision, collisions int32, err error) {
	data, err := json.Marshal(inputs)
	if err != nil {
		return nil, 0, fmt.Errorf("encoding the revision: %w", err)
	}
	for ; ; collisions++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d%s", collisions, data))
		name := set + "-" + strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:10])
		if !taken(name, inputs, stored) {
			return &Revision{Name: name, Inputs: inputs}, collisions, nil
		}
	}
}

func taken(name string, inputs Inputs, stored []*appsv1.ControllerRevision) bool {
	for _, object := range stored {
		if object.Name == name {
			other, err := Decode(object)
			return err != nil || !equality.Semantic.DeepEqual(other.Inputs, inputs)
		}
	}
	return false
}

// InOrder sorts stored revisions, oldest first.
func InOrder(stored []*appsv1.ControllerRevision) []*appsv1.ControllerRevision {
	slices.SortFunc(stored, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Name, b.Name))
	})
	return stored
}

// Decode reads a stored revision.
func Decode(object *appsv1.ControllerRevision) (*Revision, error) {
	revision := &Revision{Name: object.Name}
	if err := json.Unmarshal(object.Data.Raw, &revision.Inputs); err != nil {
		return nil, fmt.Errorf("reading ControllerRevision %s: %w", object.Name, err)
	}
	if !revision.HasTemplate() {
		return nil, fmt.Errorf("reading ControllerRevision %s: its template has no container", object.Name)
	}
	return revision, nil
}

// Object is the revision as it is stored, with the given place in history.
func (r *Revision) Object(set *v1alpha1.QuorumSet, number int64) (*appsv1.ControllerRevision, error) {
	// Keys must be sorted.
	// The API server re-encodes the data on every patch, and refuses the patch if the bytes come out different.
	sorted, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&r.Inputs)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(sorted)
	if err != nil {
		return nil, err
	}
	object := &appsv1.ControllerRevision{
		ObjectMeta: set.ChildMeta(r.Name),
		Data:       runtime.RawExtension{Raw: data},
		Revision:   number,
	}
	if cause, ok := set.Annotations[AnnotationChangeCause]; ok {
		object.Annotations = map[string]string{AnnotationChangeCause: cause}
	}
	return object, nil
}

// AnnotationChangeCause is the user's note on a revision, copied from the set.
const AnnotationChangeCause = "kubernetes.io/change-cause"

// HasTemplate is false of a revision that is only a name, as one is that has yet to be read.
func (r *Revision) HasTemplate() bool { return len(r.Template.Spec.Containers) > 0 }

// Inherited is the set as it would have had to be to make the pods that a StatefulSet made from a template. They
// have none of its settings and none of its domains' resources, but wherever they are counts as where it put them.
func Inherited(set *v1alpha1.QuorumSet, template *corev1.PodTemplateSpec) *v1alpha1.QuorumSet {
	was := set.DeepCopy()
	was.Spec.Template = *template.DeepCopy()
	was.Spec.Settings = nil
	if was.Spec.ResourcePolicy == v1alpha1.ResourcesDedicatedCPU {
		was.Spec.ResourcePolicy = ""
	}
	for i := range was.Spec.Placement.Domains {
		was.Spec.Placement.Domains[i].Resources = corev1.ResourceRequirements{}
	}
	return was
}

// OfStatefulSet reads one of a StatefulSet's revisions, or returns nil if it is none. Its only input is the template.
func OfStatefulSet(object *appsv1.ControllerRevision) *Revision {
	var patch appsv1.StatefulSet
	if json.Unmarshal(object.Data.Raw, &patch) != nil || len(patch.Spec.Template.Spec.Containers) == 0 {
		return nil
	}
	unknown, err := unknownFields(object.Data.Raw, &patch.Spec.Template)
	if err != nil {
		return nil
	}
	inputs := Inputs{Template: patch.Spec.Template}
	return &Revision{Name: object.Name, Inputs: inputs, Created: object.CreationTimestamp.Time, Unknown: unknown}
}
