package audit

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podIndex finds a selector's pods without trying it on all of a namespace's.
type podIndex struct {
	all     []*pod
	byKey   map[string][]*pod
	byLabel map[label][]*pod
}

type label struct{ key, value string }

func indexOf(pods []*pod) *podIndex {
	x := &podIndex{all: pods, byKey: map[string][]*pod{}, byLabel: map[label][]*pod{}}
	for _, p := range pods {
		for key, value := range p.labels {
			x.byKey[key] = append(x.byKey[key], p)
			x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], p)
		}
	}
	return x
}

// selected has every pod for an empty selector, and none for a nil or an invalid one.
func (x *podIndex) selected(spec *metav1.LabelSelector) []*pod {
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil || spec == nil {
		return nil
	}
	requirements, _ := selector.Requirements()
	fewest := x.all
	for _, r := range requirements {
		if candidates := x.candidates(r); len(candidates) < len(fewest) {
			fewest = candidates
		}
	}
	return where(fewest, func(p *pod) bool { return selector.Matches(p.labels) })
}

// candidates includes every pod that meets a requirement.
func (x *podIndex) candidates(r labels.Requirement) (pods []*pod) {
	switch r.Operator() {
	case selection.Equals:
		return x.byLabel[label{r.Key(), r.ValuesUnsorted()[0]}]
	case selection.In:
		for _, value := range r.Values().List() {
			pods = append(pods, x.byLabel[label{r.Key(), value}]...)
		}
		return pods
	case selection.Exists:
		return x.byKey[r.Key()]
	default:
		return x.all
	}
}
