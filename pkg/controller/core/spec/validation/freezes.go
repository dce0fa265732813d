package validation

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// difference is a change to something that a profile may freeze.
type difference struct {
	path    *field.Path
	was, is string
}

var freezes = map[system.Freeze]func(from, to *v1alpha1.QuorumSetSpec) []difference{
	system.FreezeRepository: repository,
	system.FreezeDatacenter: datacenter,
	system.FreezeStorage:    storage,
	system.FreezeRacks:      racks,
	system.FreezePlacement:  rackPlacement,
	system.FreezeResources:  rackResources,
}

func frozen(set *v1alpha1.QuorumSet, from *v1alpha1.QuorumSetSpec) field.ErrorList {
	lifted := strings.FieldsFunc(set.Annotations[v1alpha1.AnnotationUnfreeze], func(r rune) bool {
		return r == ',' || r == ' '
	})
	var errs field.ErrorList
	for _, freeze := range profiles.Of(from.Profile).Freezes {
		if slices.Contains(lifted, string(freeze)) || slices.Contains(lifted, "true") {
			continue
		}
		for _, d := range freezes[freeze](from, &set.Spec) {
			if d.was != d.is {
				errs = append(errs, field.Invalid(d.path, d.is, fmt.Sprintf(
					"the %s profile freezes this; keep %q, or annotate the set with %s=%s",
					from.Profile, d.was, v1alpha1.AnnotationUnfreeze, freeze)))
			}
		}
	}
	return errs
}

func repository(from, to *v1alpha1.QuorumSetSpec) []difference {
	was, _, _ := v1alpha1.SplitImage(mainContainer(from).Image)
	is, _, _ := v1alpha1.SplitImage(mainContainer(to).Image)
	return []difference{{mainPath(to).Child("image"), was, is}}
}

func datacenter(from, to *v1alpha1.QuorumSetSpec) []difference {
	const key = "datacenter"
	return []difference{{settingsPath.Key(key), from.Settings[key], to.Settings[key]}}
}

func storage(from, to *v1alpha1.QuorumSetSpec) (found []difference) {
	for i, claim := range to.VolumeClaimTemplates {
		if j := slices.Index(claimNames(from), claim.Name); j >= 0 {
			was := from.VolumeClaimTemplates[j].Spec.Resources.Requests.Storage()
			is := claim.Spec.Resources.Requests.Storage()
			if !was.Equal(*is) {
				found = append(found, difference{
					claimsPath.Index(i).Child("spec", "resources", "requests").Key("storage"), was.String(), is.String(),
				})
			}
		}
	}
	return found
}

func racks(from, to *v1alpha1.QuorumSetSpec) (found []difference) {
	for _, rack := range from.Placement.Domains {
		if domainIndex(to, rack.Name) < 0 {
			found = append(found, difference{domainsPath, rack.Name, "no " + rack.Name})
		}
	}
	return found
}

func rackPlacement(from, to *v1alpha1.QuorumSetSpec) (found []difference) {
	for i, rack := range to.Placement.Domains {
		if j := domainIndex(from, rack.Name); j >= 0 {
			old := from.Placement.Domains[j]
			path := domainsPath.Index(i)
			found = append(found,
				difference{
					path.Child("nodeSelector"), labels.Set(old.NodeSelector).String(), labels.Set(rack.NodeSelector).String(),
				},
				difference{path.Child("tolerations"), describeTolerations(old.Tolerations), describeTolerations(rack.Tolerations)})
		}
	}
	return found
}

func describeTolerations(tolerations []corev1.Toleration) string {
	var words []string
	for _, t := range tolerations {
		word := fmt.Sprintf("%s=%s:%s", t.Key, t.Value, t.Effect)
		if t.Operator != "" && t.Operator != corev1.TolerationOpEqual {
			word += " " + string(t.Operator)
		}
		if t.TolerationSeconds != nil {
			word += fmt.Sprintf(" for %ds", *t.TolerationSeconds)
		}
		words = append(words, word)
	}
	slices.Sort(words)
	return strings.Join(words, ", ")
}

func rackResources(from, to *v1alpha1.QuorumSetSpec) (found []difference) {
	compare := func(old, current int) {
		was, _ := resourcesIn(from, old)
		is, path := resourcesIn(to, current)
		was = v1alpha1.WithRequests(was)
		is = v1alpha1.WithRequests(is)
		if !same(was, is) {
			found = append(found, difference{path, describeResources(was), describeResources(is)})
		}
	}
	if len(from.Placement.Domains)+len(to.Placement.Domains) == 0 {
		compare(-1, -1)
	}
	for i, rack := range to.Placement.Domains {
		if j := domainIndex(from, rack.Name); j >= 0 {
			compare(j, i)
		}
	}
	return found
}

func describeResources(resources corev1.ResourceRequirements) string {
	return fmt.Sprintf("limits %s; requests %s",
		v1alpha1.DescribeResources(resources.Limits), v1alpha1.DescribeResources(resources.Requests))
}
