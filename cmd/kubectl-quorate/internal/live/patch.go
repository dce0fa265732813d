package live

import (
	"context"
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/util/retry"

	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// Metadata is some fields of an object's metadata, by their names in JSON.
type Metadata map[string]any

// PatchMetadata merges fields into an object's metadata. A uid among them is a precondition.
func PatchMetadata[T writer.Object](ctx context.Context, client writer.Client[T], name string, fields Metadata) error {
	data, err := json.Marshal(map[string]Metadata{"metadata": fields})
	if err == nil {
		_, err = client.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{})
	}
	return err
}

// PatchSpec changes the spec of an object that still has the given metadata.
func PatchSpec[T writer.Object, S any](
	ctx context.Context, c writer.Client[T], name string, still Metadata, from, to S,
) (none T, _ error) {
	type document struct {
		Metadata Metadata `json:"metadata,omitzero"`
		Spec     S        `json:"spec,omitzero"`
	}
	old, _ := json.Marshal(document{Spec: from}) // API types always encode.
	edited, _ := json.Marshal(document{still, to})
	patch, err := jsonpatch.CreateMergePatch(old, edited)
	if err != nil {
		return none, err
	}
	return c.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
}

// Amend patches an object. An update would drop the fields that a newer server has.
func Amend[T writer.Object](ctx context.Context, client writer.Client[T], name string, change func(T)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		version := object.GetResourceVersion()
		object.SetResourceVersion("") // So the patch carries it, as a precondition.
		from, _ := json.Marshal(object)
		change(object)
		object.SetResourceVersion(version)
		to, _ := json.Marshal(object) // API types always encode.
		patch, err := strategicpatch.CreateTwoWayMergePatch(from, to, object)
		if err == nil {
			_, err = client.Patch(ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}
