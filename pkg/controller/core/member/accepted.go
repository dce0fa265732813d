package member

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
)

// AcceptedKey is the key, beside the roster, of the last spec that was valid.
const AcceptedKey = "accepted.json"

// Accepted is the last spec that was valid. The webhook fails open, so the stored object may have another.
type Accepted[Spec v1alpha1.QuorumSetSpec | v1alpha1.QuorumGuardSpec] struct {
	UID  types.UID `json:"uid"`
	Spec Spec      `json:"spec"`
}

// AcceptedSpec is the last valid spec of the object with a UID, or nil if it has had none.
func AcceptedSpec[Spec v1alpha1.QuorumSetSpec | v1alpha1.QuorumGuardSpec](
	uid types.UID, stored *corev1.ConfigMap,
) *Spec {
	var accepted Accepted[Spec]
	if stored == nil || json.Unmarshal([]byte(stored.Data[AcceptedKey]), &accepted) != nil || accepted.UID != uid {
		return nil
	}
	return &accepted.Spec
}

// BaselineOf is what a change to a set has to be judged against, if the set has
// been accepted before. One that has been created anew may be anything.
func BaselineOf(set *v1alpha1.QuorumSet, stored *corev1.ConfigMap) (base validation.Baseline, known bool) {
	spec := AcceptedSpec[v1alpha1.QuorumSetSpec](set.UID, stored)
	if spec == nil {
		return base, false
	}
	base = validation.Baseline{Spec: spec, Occupied: sets.New[string]()}
	if members, err := roster.Read(stored, set.Name); err == nil {
		for _, entry := range members.Members {
			if !entry.Unplaced {
				base.Occupied.Insert(entry.Domain)
			}
		}
	}
	return base, true
}

// BaselineForEdit is what a user's edit of a stored set is judged against: its
// spec, unless that is a bad one which got in, and has to be revertible.
func BaselineForEdit(set *v1alpha1.QuorumSet, stored *corev1.ConfigMap) validation.Baseline {
	base, accepted := BaselineOf(set, stored)
	if !accepted {
		return validation.BaselineOf(set)
	}
	if len(validation.ValidateChange(set, base)) == 0 {
		base.Spec = &set.Spec
	}
	return base
}
