package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/system"
)

// StatefulSet is what would keep a set's members as they are. They must be on the set's own revision.
func StatefulSet(facts member.Facts) (*appsv1.StatefulSet, error) {
	s := member.Take(facts)
	set := facts.Set.DeepCopy()
	first := set.Spec.FirstOrdinal()
	for i, m := range s.Members {
		if i == 0 {
			first = m.Ordinal
		} else if m.Ordinal != first+i {
			return nil, fmt.Errorf("a StatefulSet's ordinals have no gaps, and there is no %s; "+
				"scale the set until the gap is filled or cut off",
				set.MemberName(first+i))
		}
	}
	template, err := commonTemplate(s)
	if err != nil {
		return nil, err
	}
	own, err := ownAnnotation(set.Spec)
	if err != nil {
		return nil, err
	}
	to := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{
			Name:        set.Name,
			Namespace:   set.Namespace,
			Labels:      set.Labels,
			Annotations: set.Annotations,
		},
		Spec: appsv1.StatefulSetSpec{
			Replicas:                             new(int32(len(s.Members))),
			Selector:                             set.Spec.Selector,
			Template:                             *template,
			VolumeClaimTemplates:                 set.Spec.VolumeClaimTemplates,
			ServiceName:                          set.Spec.ServiceName,
			PodManagementPolicy:                  set.Spec.PodManagementPolicy,
			UpdateStrategy:                       set.Spec.UpdateStrategy,
			RevisionHistoryLimit:                 set.Spec.RevisionHistoryLimit,
			MinReadySeconds:                      set.Spec.MinReadySeconds,
			PersistentVolumeClaimRetentionPolicy: set.Spec.PersistentVolumeClaimRetentionPolicy,
		},
	}
	to.SetGroupVersionKind(StatefulSetKind)
	if first > 0 {
		to.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: int32(first)}
	}
	if s.Set.Spec.Driven() {
		to.Spec.PodManagementPolicy = appsv1.ParallelPodManagement // Its members may never have been able to start one by one.
	}
	maps.DeleteFunc(to.Annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || IsOwnKey(key)
	})
	metav1.SetMetaDataAnnotation(&to.ObjectMeta, v1alpha1.AnnotationSpec, own)
	return to, nil
}

// IsOwnKey reports whether a label or annotation is Quorate's.
func IsOwnKey(key string) bool { return strings.HasPrefix(key, v1alpha1.GroupName+"/") }

// ownAnnotation keeps the fields that a later adoption needs.
func ownAnnotation(spec v1alpha1.QuorumSetSpec) (string, error) {
	spec.Settings = nil // They are in the template now.
	if spec.Profile == "" {
		spec.Disruption.Policy = cmp.Or(spec.Disruption.Policy, v1alpha1.PolicyQuorum)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(fields, func(key string, _ any) bool { return !slices.Contains(ownFields, key) })
	fields["profile"] = spec.Profile // Even when empty, so that the system is not given one later.
	data, err := json.Marshal(fields)
	return string(data), err
}

// commonTemplate has all that the members' pods need, but none of the soft placement
// that Quorate adds: the StatefulSet's own manifest would undo that with a rollout.
func commonTemplate(s *member.Snapshot) (*corev1.PodTemplateSpec, error) {
	inputs := revision.InputsOf(s.Set.DeepCopy())
	inputs.Placement.PeerSelector = cmp.Or(inputs.Placement.PeerSelector, s.Set.Spec.Selector)
	if inputs.Placement.Hosts != v1alpha1.HostsRequired {
		inputs.Placement.Hosts = v1alpha1.HostsNone
	}
	main := &inputs.Template.Spec.Containers[v1alpha1.MainContainer(&inputs.Template)]
	inherited := main.Resources
	for i, domain := range inputs.Placement.Domains {
		if !domain.HasResources() {
			domain.Resources = inherited
		}
		if i > 0 && !equality.Semantic.DeepEqual(domain.Resources, main.Resources) {
			return nil, fmt.Errorf("a StatefulSet has one template, and domain %s has other resources than the rest; make them equal",
				domain.Name)
		}
		main.Resources = domain.Resources
		inputs.Template.Spec.Tolerations = placement.Unite(inputs.Template.Spec.Tolerations, domain.Tolerations)
	}
	template := render.Template(s.Set.Name, &inputs, placement.Survey(&inputs, nil), "")
	template.Spec.TopologySpreadConstraints = inputs.Template.Spec.TopologySpreadConstraints
	return template, addVariables(s, &template.Spec)
}

// addVariables spells out the variables that Quorate gives each new pod.
func addVariables(s *member.Snapshot, pod *corev1.PodSpec) error {
	text, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	needed := s.Set.Spec.Managed() || strings.Contains(string(text), render.VariablePrefix)
	if !s.Set.Spec.Introduces() || !needed {
		return nil
	}
	self := s.Peer(&member.Member{Name: "$(" + render.VariablePrefix + "NAME)"})
	var env []corev1.EnvVar
	for _, variable := range render.Variables(system.Introduction{Self: self, Peers: s.Peers()}, &s.Set.Spec.Membership) {
		from := func(path string) corev1.EnvVar {
			return corev1.EnvVar{
				Name:      variable.Name,
				ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}},
			}
		}
		switch strings.TrimPrefix(variable.Name, render.VariablePrefix) {
		case "NAME":
			env = append(env, from("metadata.name"))
		case "INDEX":
			env = append(env, from("metadata.labels['"+appsv1.PodIndexLabel+"']"))
		case "DOMAIN", "ZOOKEEPER_ID":
			if strings.Contains(string(text), variable.Name) {
				return fmt.Errorf("the template reads %s, which a StatefulSet cannot give each pod; "+
					"have the template work it out, from %sINDEX or the node", variable.Name, render.VariablePrefix)
			}
		default:
			env = append(env, variable)
		}
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].Env = slices.Concat(env, containers[i].Env)
		}
	}
	return nil
}
