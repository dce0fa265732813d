// Package tolerant makes the generated clientset for reading what an API server has stored. That may
// be a value which Go does not parse, and one such object must not fail a whole list or watch.
package tolerant

import (
	"cmp"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	"quorate.dev/quorate/pkg/generated/clientset/versioned/scheme"
)

// annotationFault says why an object has no spec. The API server refuses a key with a space, so no user can set it.
const annotationFault = "unreadable spec"

// NewClientset returns a clientset whose lists and watches give an object without the spec or the status
// that does not decode; see [SpecFault]. A call on that one object fails; see [IgnoreUnreadable].
func NewClientset(config *rest.Config) (versioned.Interface, error) {
	config = rest.CopyConfig(config)
	config.APIPath = "/apis"
	config.GroupVersion = &v1alpha1.SchemeGroupVersion
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	config.NegotiatedSerializer = serializer{scheme.Codecs.WithoutConversion()}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return versioned.New(client), nil
}

// SpecFault says why the spec of a listed or watched object is empty, or returns nil if it was read.
func SpecFault(object metav1.Object) error {
	if why := object.GetAnnotations()[annotationFault]; why != "" {
		return errors.New(why)
	}
	return nil
}

type unreadableError struct{ error }

// IgnoreUnreadable is for a caller that needs only the metadata of the object that a call returns.
func IgnoreUnreadable(err error) error {
	if _, unreadable := errors.AsType[unreadableError](err); unreadable {
		return nil
	}
	return err
}

type serializer struct{ runtime.NegotiatedSerializer }

func (s serializer) DecoderToVersion(strict runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return decoder{s.NegotiatedSerializer.DecoderToVersion(strict, version)}
}

type decoder struct{ strict runtime.Decoder }

// Decode is given nothing to decode into for the events of a watch.
func (d decoder) Decode(
	data []byte, gvk *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	object, kind, fault := d.strict.Decode(data, gvk, into)
	if fault == nil {
		return object, kind, nil
	}
	data, err := d.salvage(data)
	if err != nil {
		return nil, kind, fault
	}
	if into != nil {
		if err := runtime.SetZeroValue(into); err != nil {
			return nil, kind, err
		}
	}
	object, kind, err = d.strict.Decode(data, gvk, into)
	if _, single := into.(metav1.Object); single && err == nil {
		err = unreadableError{fault}
	}
	return object, kind, err
}

// salvage rewrites an object, or a list of them, without the parts that do not decode.
func (d decoder) salvage(data []byte) ([]byte, error) {
	loose, err := runtime.Decode(unstructured.UnstructuredJSONScheme, data)
	if err != nil {
		return nil, err
	}
	switch loose := loose.(type) {
	case *unstructured.Unstructured:
		d.dropFaults(loose)
	case *unstructured.UnstructuredList:
		for i := range loose.Items {
			d.dropFaults(&loose.Items[i])
		}
	}
	return json.Marshal(loose)
}

func (d decoder) dropFaults(object *unstructured.Unstructured) {
	for _, part := range []string{"spec", "status"} {
		alone, err := json.Marshal(map[string]any{
			"apiVersion": object.GetAPIVersion(),
			"kind":       object.GetKind(),
			part:         object.Object[part],
		})
		if err == nil {
			_, err = runtime.Decode(d.strict, alone)
		}
		if err == nil {
			continue
		}
		delete(object.Object, part)
		// The controller writes a status anew, so only a spec's fault has to be known.
		if part == "spec" {
			meta := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
			metav1.SetMetaDataAnnotation(&meta, annotationFault, "the spec has a value that cannot be read: "+err.Error())
			object.SetAnnotations(meta.Annotations)
		}
	}
}
