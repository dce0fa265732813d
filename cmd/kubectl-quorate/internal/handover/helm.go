package handover

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

const (
	helmReleaseName      = "meta.helm.sh/release-name"
	helmReleaseNamespace = "meta.helm.sh/release-namespace"
	// helmKeep on a live object stops an upgrade or a rollback from deleting it.
	helmKeep = "helm.sh/resource-policy"
	// helmKey has one revision in a Secret, as JSON that is compressed and then put in base64.
	helmKey = "release"
)

// keepFromHelm stops Helm from deleting the object that takes the pods. It also names the release
// there, so that a run after an interruption knows it once the other object is gone.
func keepFromHelm[T writer.Object](h *handover, nextOwner writer.Client[T], kind string) {
	release, namespace := h.helmRelease()
	if release == "" {
		return
	}
	h.add(func(ctx context.Context) error {
		values := map[string]string{helmKeep: "keep", helmReleaseName: release, helmReleaseNamespace: namespace}
		return live.PatchMetadata(ctx, nextOwner, h.name, live.Metadata{"annotations": values})
	}, "Annotate the %s with %s, so that no upgrade and no rollback deletes it", kind, helmKeep)
}

// keepOthersFromHelm protects the release's other StatefulSets, which an upgrade through convert would replace.
func (h *handover) keepOthersFromHelm(ctx context.Context) error {
	release, namespace := h.helmRelease()
	if release == "" {
		return nil
	}
	kept := live.Metadata{"annotations": map[string]string{helmKeep: "keep"}}
	all, err := h.statefulSets().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, other := range all.Items {
		sameRelease := other.Annotations[helmReleaseName] == release && other.Annotations[helmReleaseNamespace] == namespace
		if sameRelease && other.Name != h.name && other.Annotations[helmKeep] == "" {
			h.add(func(ctx context.Context) error {
				return writer.IgnoreNotFound(live.PatchMetadata(ctx, h.statefulSets(), other.Name, kept))
			}, "Annotate StatefulSet %s with %s, in case an upgrade converts it before it is adopted", other.Name, helmKeep)
		}
	}
	return nil
}

// followInHelm has the stored revisions of an object's Helm release show it under its new kind. Helm
// works from those: it would take the object for a new one, apply no change to it, and delete it in a rollback.
func (h *handover) followInHelm(
	ctx context.Context, kind string, convert func(manifests string) (string, error),
) error {
	release, namespace := h.helmRelease()
	if release == "" {
		return nil
	}
	secrets := h.Kube.CoreV1().Secrets(namespace)
	stored, err := secrets.List(ctx, metav1.ListOptions{
		LabelSelector: labels.Set{"owner": "helm", "name": release}.String(),
	})
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("reading Helm release %s, which has to follow: %w", release, err)
	}
	if err != nil || len(stored.Items) == 0 {
		h.note("Helm release %s has no Secrets in namespace %s that you may read, so it cannot be told. "+
			"Change nothing else in its next upgrade, and never roll back past that", release, namespace)
		return nil
	}
	latest := slices.MaxFunc(stored.Items, func(a, b corev1.Secret) int {
		return cmp.Compare(helmVersionOf(&a), helmVersionOf(&b))
	})
	if status := latest.Labels["status"]; strings.HasPrefix(status, "pending-") {
		return fmt.Errorf("the Helm release %s is %s; let that end first, or if no helm is running, end it with helm rollback",
			release, status)
	}
	for i := range stored.Items {
		secret := &stored.Items[i]
		if _, err := rewriteRelease(secret.Data[helmKey], convert); err != nil {
			wayOut := "delete that Secret if you will not roll back to it"
			if secret.Name == latest.Name || secret.Labels["status"] == "deployed" {
				wayOut = "correct the chart, and upgrade the release first"
			}
			return fmt.Errorf("%s, a revision of Helm release %s: %w; %s", secret.Name, release, err, wayOut)
		}
	}
	h.add(func(ctx context.Context) error {
		for i := range stored.Items {
			var failure error
			err := live.Amend(ctx, secrets, stored.Items[i].Name, func(secret *corev1.Secret) {
				var data []byte
				data, failure = rewriteRelease(secret.Data[helmKey], convert)
				if failure == nil {
					secret.Data[helmKey] = data
				}
			})
			if err = errors.Join(writer.IgnoreNotFound(err), failure); err != nil {
				return err
			}
		}
		return nil
	}, "Have the %d stored revisions of Helm release %s show a %s", len(stored.Items), release, kind)
	return nil
}

func (h *handover) helmRelease() (name, namespace string) {
	var annotations map[string]string
	if h.set != nil {
		annotations = h.set.Annotations
	}
	if h.statefulSet != nil {
		annotations = labels.Merge(annotations, h.statefulSet.Annotations)
	}
	return annotations[helmReleaseName], annotations[helmReleaseNamespace]
}

func helmVersionOf(secret *corev1.Secret) int {
	number, _ := strconv.Atoi(secret.Labels["version"])
	return number
}

// rewriteRelease changes nothing of a revision but its manifests.
func rewriteRelease(stored []byte, convert func(string) (string, error)) ([]byte, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	var manifests string
	data, err := io.ReadAll(unzipped)
	if err := errors.Join(err, json.Unmarshal(data, &fields)); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(fields["manifest"], &manifests) // A revision that rendered nothing has none.
	converted, err := convert(manifests)
	if err != nil || converted == manifests {
		return stored, err
	}
	fields["manifest"], _ = json.Marshal(converted) // A string always encodes.
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	err = errors.Join(json.NewEncoder(zipper).Encode(fields), zipper.Close())
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), err
}
