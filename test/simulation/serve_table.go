package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// patchStatus takes the one JSON patch that the controller sends: a test of the UID, and a whole status.
// The status is decoded into a part of next, of which common is the part that both kinds have.
func patchStatus[T Object, Status any](t *table[T], action clienttesting.PatchActionImpl, next T, status *Status,
	common *v1alpha1.QuorumSetStatus) (runtime.Object, error) {
	var uid string
	operations := [2]struct{ Value any }{{&uid}, {status}}
	if err := json.Unmarshal(action.Patch, &operations); err != nil || uid != string(next.GetUID()) {
		return nil, errors.Join(err, errModified)
	}
	ready := readyCondition(&v1alpha1.QuorumSet{Status: *common})
	t.w.note("status", next.GetName(), ready.Reason, ready.Message)
	t.w.syncing.checkClaims(common)
	return t.record(next, false), nil
}

// serveTable answers for one kind. Admit sees each write, with nil for no object.
func serveTable[T Object](t *table[T], action clienttesting.Action, admit func(old, next T)) (runtime.Object, error) {
	var none T
	if admit == nil {
		admit = func(T, T) {}
	}
	resource := action.GetResource().GroupResource()
	switch action := action.(type) {
	case clienttesting.GetActionImpl:
		if item, found := t.items[action.Name]; found {
			return clone(item), nil
		}
		return nil, apierrors.NewNotFound(resource, action.Name)
	case clienttesting.CreateActionImpl:
		item, _ := action.Object.(T)
		if _, taken := t.items[item.GetName()]; taken {
			return nil, apierrors.NewAlreadyExists(resource, item.GetName())
		} else if slices.Contains(action.CreateOptions.DryRun, metav1.DryRunAll) {
			return item, nil
		}
		admit(none, item)
		return clone(t.add(item)), nil
	case clienttesting.PatchActionImpl:
		old, found := t.items[action.Name]
		if !found {
			return nil, apierrors.NewNotFound(resource, action.Name)
		}
		next, err := patched(old, action)
		if err != nil {
			return nil, err
		}
		admit(old, next)
		return clone(t.record(next, false)), nil
	case clienttesting.DeleteActionImpl:
		old, err := doomed(t, action)
		if err == nil {
			admit(old, none)
			t.remove(action.Name)
		}
		return nil, err
	}
	return nil, fmt.Errorf("the model cannot %s %s", action.GetVerb(), resource)
}

var errModified = errors.New("the object has been modified")

func patched[T Object](old T, action clienttesting.PatchActionImpl) (T, error) {
	next, err := merged(old, action.Patch)
	if err == nil && next.GetResourceVersion() != old.GetResourceVersion() {
		err = apierrors.NewConflict(action.Resource.GroupResource(), action.Name, errModified)
	}
	return next, err
}

// merged decodes a patch into a copy, which is far cheaper, unless it has a list, a removal, a directive, or a
// selector, which is replaced whole.
func merged[T Object](old T, patch []byte) (T, error) {
	outer := strings.ReplaceAll(string(patch), `\"`, "")
	if !slices.ContainsFunc([]string{`":[`, `":null`, `"$`, `"selector"`},
		func(mark string) bool { return strings.Contains(outer, mark) }) {
		next := clone(old)
		return next, json.Unmarshal(patch, next)
	}
	next, _ := reflect.TypeAssert[T](reflect.New(reflect.TypeFor[T]().Elem()))
	data, err := json.Marshal(old)
	if err != nil {
		return next, err
	}
	data, err = strategicpatch.StrategicMergePatch(data, patch, old)
	return next, errors.Join(err, json.Unmarshal(data, next))
}

// doomed finds what a deletion is for, if its preconditions hold.
func doomed[T Object](t *table[T], action clienttesting.DeleteActionImpl) (T, error) {
	item, found := t.items[action.Name]
	if !found {
		return item, apierrors.NewNotFound(action.Resource.GroupResource(), action.Name)
	}
	if p := action.DeleteOptions.Preconditions; p != nil &&
		((p.UID != nil && *p.UID != item.GetUID()) ||
			(p.ResourceVersion != nil && *p.ResourceVersion != item.GetResourceVersion())) {
		return item, apierrors.NewConflict(action.Resource.GroupResource(), action.Name, errModified)
	}
	return item, nil
}
