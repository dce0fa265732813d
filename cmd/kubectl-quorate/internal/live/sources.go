package live

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/podconfig"
)

// Sources reads objects of the given kinds as they are asked for, each once. One that cannot be read is unseen,
// and goes into unread. It is for one goroutine at a time.
func Sources(
	ctx context.Context, kube kubernetes.Interface, unread audit.Unread, kinds ...podconfig.Kind,
) system.Sources {
	seen := map[system.Source]ConfigData{}
	return func(source system.Source) map[string][]byte {
		if data, asked := seen[source]; asked || !slices.Contains(kinds, source.Kind) {
			return data
		}
		// Kubernetes may store a StatefulSet whose template has a name that no object can have.
		if len(validation.IsDNS1123Subdomain(source.Name)) > 0 {
			return nil
		}
		ref := podconfig.Ref{Kind: source.Kind, Name: source.Name}
		data, err := (&Namespace{Name: source.Namespace, Kube: kube}).ConfigData(ctx, ref)
		if err != nil {
			unread[source] = err
		}
		seen[source] = data
		return data
	}
}
