package configs

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/restarton"
)

var (
	user      = cache.NewObjectName("ns", "db")
	refs      = []restarton.ConfigRef{{Kind: restarton.Secret, Name: "tls"}}
	forbidden = apierrors.NewForbidden(corev1.Resource("secrets"), "tls", errors.New("by policy"))
)

func secret(value string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "tls"},
		Data:       map[string][]byte{"key": []byte(value)},
	}
}

// watching returns what a new watcher knows of the Secret, whenever it has nothing more to do.
func watching(t *testing.T, kube *fake.Clientset) (w *Watcher, latest func() restarton.Config) {
	ctx, cancel := context.WithCancel(t.Context())
	w = NewWatcher(kube, NewKey(kube, "own"))
	wait := w.Start(ctx, func(cache.ObjectName) {})
	t.Cleanup(func() {
		cancel()
		wait()
	})
	w.Watch(user, refs)
	return w, func() restarton.Config {
		synctest.Wait()
		configs, known := w.Watch(user, refs)
		if !known {
			t.Fatal("the Secret has not been read")
		}
		return configs[0]
	}
}

func store(t *testing.T, kube *fake.Clientset, s *corev1.Secret) {
	if err := kube.Tracker().Update(corev1.SchemeGroupVersion.WithResource("secrets"), s, "ns"); err != nil {
		t.Fatal(err)
	}
}

func TestDigestFollowsDataAloneAndNeedsTheKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset(secret("1"))
		_, latest := watching(t, kube)
		first := latest()
		labelled := secret("1")
		labelled.Labels = map[string]string{"a": "b"}
		store(t, kube, labelled)
		if latest() != first || first.Digest.Sum == "" {
			t.Errorf("a label turned %v into %v", first, latest())
		}
		if _, again := watching(t, kube); again().Digest != first.Digest {
			t.Error("another replica has another digest")
		}
		if _, elsewhere := watching(t, fake.NewSimpleClientset(secret("1"))); elsewhere().Digest.Sum == first.Digest.Sum {
			t.Error("the digest can be made with no key")
		}
		store(t, kube, secret("2"))
		if latest().Digest == first.Digest || !latest().ChangedAt.Equal(time.Now()) {
			t.Errorf("new data gave %v", latest())
		}
		if slices.ContainsFunc(kube.Actions(), func(a clienttesting.Action) bool { return a.GetVerb() == "list" }) {
			t.Error("Secrets were listed")
		}
	})
}

func TestSecretThatMayNotBeWatchedIsPolledUntilNobodyNamesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset(secret("1"))
		kube.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
			return true, nil, forbidden
		})
		w, latest := watching(t, kube)
		first := latest()
		store(t, kube, secret("2"))
		<-time.After(PollInterval)
		if latest().Digest == first.Digest || first.Lag != PollInterval {
			t.Errorf("it went from %v to %v", first, latest())
		}
		w.Watch(user, nil)
		kube.ClearActions()
		<-time.After(time.Hour)
		if len(kube.Actions()) > 0 {
			t.Errorf("it went on with %v", kube.Actions())
		}
	})
}

func TestMissingIsToldFromUnreadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, latest := watching(t, fake.NewSimpleClientset()); !latest().Missing() || !latest().ChangedAt.Equal(time.Now()) {
			t.Errorf("a missing Secret is %v", latest())
		}
		kube := fake.NewSimpleClientset(secret("1"))
		kube.PrependReactor("get", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, forbidden
		})
		if _, latest := watching(t, kube); latest().Unreadable != forbidden.Error() {
			t.Errorf("a forbidden Secret is %v", latest())
		}
	})
}
