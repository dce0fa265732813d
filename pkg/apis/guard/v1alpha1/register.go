package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	quorate "quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

var (
	// SchemeGroupVersion is the group and version of this package.
	SchemeGroupVersion = quorate.SchemeGroupVersion
	// QuorumGuardKind identifies a QuorumGuard in manifests and owner references.
	QuorumGuardKind = SchemeGroupVersion.WithKind("QuorumGuard")
)

// Resource qualifies a resource name with this API group.
func Resource(resource string) schema.GroupResource { return quorate.Resource(resource) }

// AddToScheme registers this package's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion, &QuorumGuard{}, &QuorumGuardList{})
	metav1.AddToGroupVersion(scheme, SchemeGroupVersion)
	return nil
}
