package validation

import (
	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

var (
	placementPath = specPath.Child("placement")
	domainsPath   = placementPath.Child("domains")
)

func validateDisruption(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	path := specPath.Child("disruption")
	return append(
		oneOf(path.Child("policy"), spec.Disruption.Policy, v1alpha1.PolicyQuorum, v1alpha1.PolicyDomain,
			v1alpha1.PolicyOneAtATime),
		oneOf(path.Child("whenNoneSpare"), spec.Disruption.WhenNoneSpare, v1alpha1.NoneSpareBlock,
			v1alpha1.NoneSpareAllow)...)
}

func validatePlacement(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	own := &spec.Placement
	errs := oneOf(placementPath.Child("hosts"), own.Hosts,
		v1alpha1.HostsRequired, v1alpha1.HostsPreferred, v1alpha1.HostsSpread, v1alpha1.HostsNone)
	errs = append(errs,
		oneOf(placementPath.Child("scaleIn"), own.ScaleIn, v1alpha1.ScaleInHighestOrdinal, v1alpha1.ScaleInFullestDomain)...)
	if own.TopologyKey != "" {
		errs = append(errs, metav1validation.ValidateLabelName(own.TopologyKey, placementPath.Child("topologyKey"))...)
	}
	strict := metav1validation.LabelSelectorValidationOptions{}
	errs = append(errs,
		metav1validation.ValidateLabelSelector(own.PeerSelector, strict, placementPath.Child("peerSelector"))...)

	path := placementPath.Child("dedicatedNodes")
	terms := own.DedicatedNodes.NodeSelectorTerms
	selector := &corev1.NodeSelector{NodeSelectorTerms: terms}
	if _, err := nodeaffinity.NewNodeSelector(selector, field.WithPath(path)); err != nil {
		errs = append(errs, field.Invalid(path.Child("nodeSelectorTerms"), field.OmitValueType{}, err.Error()))
	}
	for i, term := range terms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			errs = append(errs,
				field.Required(path.Child("nodeSelectorTerms").Index(i), "an empty term matches no node; add matchExpressions"))
		}
	}
	return errs
}

func validateDomains(spec *v1alpha1.QuorumSetSpec) (errs field.ErrorList) {
	for i, domain := range spec.Placement.Domains {
		path := domainsPath.Index(i)
		switch {
		case domain.Name == "":
			errs = append(errs, field.Required(path.Child("name"), "name the domain"))
		case domainIndex(spec, domain.Name) < i:
			errs = append(errs, repeated(path.Child("name"), domain.Name, "give each domain a name of its own"))
		}
		errs = append(errs, invalid(path.Child("name"), domain.Name, validation.IsValidLabelValue(domain.Name))...)
		errs = append(errs, metav1validation.ValidateLabels(domain.NodeSelector, path.Child("nodeSelector"))...)
	}
	return errs
}
