// Package v1alpha1 holds the types of the quorate.dev/v1alpha1 API, and the
// labels, annotations and reasons that belong to it.
//
// +k8s:deepcopy-gen=package
// +groupName=quorate.dev
package v1alpha1
