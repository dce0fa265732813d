package controller

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	"quorate.dev/quorate/pkg/generated/clientset/versioned/scheme"
	clientv1alpha1 "quorate.dev/quorate/pkg/generated/clientset/versioned/typed/quorate/v1alpha1"
)

// annotationUnreadable says why a cached set has no spec. It is never stored.
const annotationUnreadable = "quorate.dev/unreadable"

// setClient decodes each set by itself. The API server stores values that Go does
// not parse, and the generated client would fail on a whole list for one of them.
type setClient struct {
	clientset versioned.Interface
	namespace string
}

func (c setClient) typed() clientv1alpha1.QuorumSetInterface {
	return c.clientset.QuorateV1alpha1().QuorumSets(c.namespace)
}

// raw is nil for a clientset in memory, which decodes nothing.
func (c setClient) raw() *rest.RESTClient {
	raw, _ := c.clientset.QuorateV1alpha1().RESTClient().(*rest.RESTClient)
	return raw
}

func (c setClient) ofSets(request *rest.Request) *rest.Request {
	return request.NamespaceIfScoped(c.namespace, c.namespace != "").Resource("quorumsets").SetHeader("Accept", runtime.ContentTypeJSON)
}

func (c setClient) get(ctx context.Context, name string) (*v1alpha1.QuorumSet, error) {
	if c.raw() == nil {
		return c.typed().Get(ctx, name, metav1.GetOptions{})
	}
	return setOf(c.ofSets(c.raw().Get()).Name(name).Do(ctx))
}

func (c setClient) patchStatus(ctx context.Context, name string, patch []byte) (*v1alpha1.QuorumSet, error) {
	if c.raw() == nil {
		return c.typed().Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	}
	return setOf(c.ofSets(c.raw().Patch(types.JSONPatchType)).Name(name).SubResource("status").Body(patch).Do(ctx))
}

func setOf(result rest.Result) (*v1alpha1.QuorumSet, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	data, _ := result.Raw() // Its error is the same.
	set := &v1alpha1.QuorumSet{}
	return set, decodeSet(data, set)
}

func (c setClient) listWatch() cache.ListerWatcher {
	typed, raw := c.typed(), c.raw()
	if raw == nil {
		return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return typed.List(ctx, options)
			},
			WatchFuncWithContext: typed.Watch,
		}, c.clientset)
	}
	get := func(options metav1.ListOptions) *rest.Request {
		return c.ofSets(raw.Get()).VersionedParams(&options, scheme.ParameterCodec)
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			result := get(options).Do(ctx)
			if err := result.Error(); err != nil {
				return nil, err
			}
			data, _ := result.Raw() // Its error is the same.
			return decodeSets(data)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			body, err := get(options).Stream(ctx)
			if err != nil {
				return nil, err
			}
			reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
			return watch.NewStreamWatcher(setEvents{json.NewDecoder(body), body}, reporter), nil
		},
	}
}

func decodeSets(data []byte) (*v1alpha1.QuorumSetList, error) {
	var stored struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := kjson.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	list := &v1alpha1.QuorumSetList{ListMeta: stored.Metadata, Items: make([]v1alpha1.QuorumSet, len(stored.Items))}
	for i, item := range stored.Items {
		if err := decodeSet(item, &list.Items[i]); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// decodeSet keeps what it can. A status that does not decode is written anew, and
// a spec that does not is an invalid one.
func decodeSet(data []byte, set *v1alpha1.QuorumSet) error {
	if kjson.Unmarshal(data, set) == nil {
		delete(set.Annotations, annotationUnreadable)
		return nil
	}
	var parts struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
		Status   json.RawMessage   `json:"status"`
	}
	if err := kjson.Unmarshal(data, &parts); err != nil {
		return err
	}
	*set = v1alpha1.QuorumSet{ObjectMeta: parts.Metadata}
	if kjson.Unmarshal(parts.Status, &set.Status) != nil {
		set.Status = v1alpha1.QuorumSetStatus{}
	}
	if err := kjson.Unmarshal(parts.Spec, &set.Spec); err != nil {
		set.Spec = v1alpha1.QuorumSetSpec{}
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotationUnreadable, "the spec has a value that cannot be read: "+err.Error())
	}
	return nil
}

// setEvents reads a watch of sets.
type setEvents struct {
	stream *json.Decoder
	body   io.Closer
}

func (e setEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := e.stream.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		status := &metav1.Status{}
		return event.Type, status, kjson.Unmarshal(event.Object, status)
	}
	set := &v1alpha1.QuorumSet{}
	return event.Type, set, decodeSet(event.Object, set)
}

func (e setEvents) Close() { _ = e.body.Close() }
