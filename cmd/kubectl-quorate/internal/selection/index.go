// Package selection finds what a label selector selects, without trying it on everything.
package selection

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	operator "k8s.io/apimachinery/pkg/selection"
)

// Index holds items by their labels. The zero value is empty.
type Index[T any] struct {
	all     []*entry[T]
	byKey   map[string][]*entry[T]
	byLabel map[label][]*entry[T]
}

type entry[T any] struct {
	item   T
	labels labels.Set
}

type label struct{ key, value string }

// Add adds an item.
func (x *Index[T]) Add(item T, own labels.Set) {
	if x.all == nil {
		x.byKey = map[string][]*entry[T]{}
		x.byLabel = map[label][]*entry[T]{}
	}
	e := &entry[T]{item, own}
	x.all = append(x.all, e)
	for key, value := range own {
		x.byKey[key] = append(x.byKey[key], e)
		x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], e)
	}
}

// Selected has every item for an empty selector, and none for a nil or an invalid one.
func (x *Index[T]) Selected(spec *metav1.LabelSelector) (items []T) {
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
	for _, e := range fewest {
		if selector.Matches(e.labels) {
			items = append(items, e.item)
		}
	}
	return items
}

// candidates includes every entry that meets a requirement.
func (x *Index[T]) candidates(r labels.Requirement) (entries []*entry[T]) {
	switch r.Operator() {
	case operator.Equals:
		return x.byLabel[label{r.Key(), r.ValuesUnsorted()[0]}]
	case operator.In:
		for _, value := range r.Values().List() {
			entries = append(entries, x.byLabel[label{r.Key(), value}]...)
		}
		return entries
	case operator.Exists:
		return x.byKey[r.Key()]
	default:
		return x.all
	}
}
