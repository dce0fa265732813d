// Package v1alpha1 holds the QuorumGuard of the quorate.dev/v1alpha1 API. It has a
// package and clients of its own, because another kind beside QuorumSet would add
// methods to generated interfaces that users may have implemented.
//
// +k8s:deepcopy-gen=package
// +groupName=quorate.dev
package v1alpha1
