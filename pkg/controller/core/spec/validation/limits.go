package validation

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// The limits of one set.
const (
	// MaxNameLength leaves room for a revision's hash in a label value.
	MaxNameLength = 52
	MaxMembers    = 1000
	MaxDomains    = 100
	MaxTasks      = 50
	MaxClaims     = 50
	// MaxStatefulSets is how many one guard may name.
	MaxStatefulSets = 100
	// MaxNames bounds each list of rotation.restartOn, and rotation.after.
	MaxNames = 20
	// MaxTerms bounds dedicatedNodes' terms, each of which is joined to each of the template's.
	MaxTerms = 20
	// MaxSpecBytes leaves room for the spec beside the roster, in one ConfigMap.
	MaxSpecBytes = 512 << 10
)

// pastLimits is asked first, so that nothing else is spent on an outsized spec.
func pastLimits(spec *v1alpha1.QuorumSetSpec) (errs field.ErrorList) {
	for _, limit := range []struct {
		path      *field.Path
		has, most int
	}{
		{domainsPath, len(spec.Placement.Domains), MaxDomains},
		{specPath.Child("tasks"), len(spec.Tasks), MaxTasks},
		{claimsPath, len(spec.VolumeClaimTemplates), MaxClaims},
		{placementPath.Child("dedicatedNodes", "nodeSelectorTerms"), len(spec.Placement.DedicatedNodes.NodeSelectorTerms),
			MaxTerms},
	} {
		if limit.has > limit.most {
			errs = append(errs, field.TooMany(limit.path, limit.has, limit.most))
		}
	}
	if data, err := json.Marshal(spec); err == nil && len(data) > MaxSpecBytes {
		errs = append(errs, field.Invalid(specPath, field.OmitValueType{},
			fmt.Sprintf("it has %d bytes and may have %d; move large values to a ConfigMap", len(data), MaxSpecBytes)))
	}
	return errs
}
