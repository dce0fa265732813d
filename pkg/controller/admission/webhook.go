// Package admission is Quorate's part in the API server's admission: the webhooks for its own
// kinds and for members' pods, their certificate, and the check that they and the policy take effect.
package admission

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

// Paths of the webhook's server.
const (
	// Path is for QuorumSets and QuorumGuards.
	Path = "/validate"
	// PodsPath is for evictions and deletes of pods.
	PodsPath = "/pods"
	// LeaderPath is where a standby asks the leading replica.
	LeaderPath = "/leader"
)

// largestRequest holds two objects of the largest size that the API server takes.
const largestRequest = 7 << 20

// Webhook reviews QuorumSets, their scale and QuorumGuards.
// It needs no caches and no lease, so every replica can serve it.
type Webhook struct {
	Kube    kubernetes.Interface
	Quorate versioned.Interface
}

func (w *Webhook) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	serveReview(response, request, w.review)
}

// reviewer admits a request unless it returns a refusal.
type reviewer func(context.Context, *admissionv1.AdmissionRequest) (warnings []string, refusal *apierrors.StatusError)

func serveReview(response http.ResponseWriter, request *http.Request, decide reviewer) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(response, request.Body, largestRequest)).Decode(&review); err != nil {
		http.Error(response, "reading the AdmissionReview: "+err.Error(), http.StatusBadRequest)
		return
	}
	if review.Request == nil {
		http.Error(response, "the AdmissionReview has no request", http.StatusBadRequest)
		return
	}
	warnings, refusal := decide(request.Context(), review.Request)
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: refusal == nil, Warnings: warnings}
	review.Request = nil
	if refusal != nil {
		review.Response.Result = &refusal.ErrStatus
	}
	reply(response, request, review)
}

func reply(response http.ResponseWriter, request *http.Request, body any) {
	response.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(response).Encode(body); err != nil {
		klog.FromContext(request.Context()).V(2).Info("An admission response was not delivered", "err", err)
	}
}

// lookUpTime leaves time to answer without what could not be looked up.
const lookUpTime = 2 * time.Second

func (w *Webhook) review(
	ctx context.Context, request *admissionv1.AdmissionRequest,
) (warnings []string, refusal *apierrors.StatusError) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	switch path.Join(request.Resource.Resource, request.SubResource) {
	case "quorumguards":
		return w.reviewGuard(ctx, request)
	case "quorumsets/scale":
		return w.reviewScale(ctx, request)
	default:
		return w.reviewSet(ctx, request)
	}
}

// budgets has no cache, since every replica serves the webhook.
func (w *Webhook) budgets(namespace string) writer.Budgets {
	return writer.NewBudgets(w.Kube, namespace, nil, nil)
}

func unreadable(err error) *apierrors.StatusError {
	return apierrors.NewBadRequest("the object cannot be read: " + err.Error())
}
