package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	admissionv1 "k8s.io/api/admission/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller/core/member"
)

// Results of a request for a member, as the metric has them.
const (
	resultAdmitted = "admitted"
	resultRefused  = "refused"
	resultUnjudged = "unjudged"
)

// Pods reviews evictions and deletes of pods. It has the leading replica judge those of members.
type Pods struct {
	index    *Index
	leader   *Leader
	requests *prometheus.CounterVec
}

// NewPods registers the webhook's metric, unless the registry is nil.
func NewPods(index *Index, leader *Leader, registry prometheus.Registerer) *Pods {
	requests := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "quorate_admission_requests_total",
		Help: "Evictions and deletes of members that this replica has answered. Unjudged ones were admitted for want of a leader.",
	}, []string{"operation", "result"})
	// A rate misses the first request of a series that does not start at zero.
	for _, result := range []string{resultAdmitted, resultRefused, resultUnjudged} {
		requests.WithLabelValues("evict", result)
		requests.WithLabelValues("delete", result)
	}
	return &Pods{index: index, leader: leader, requests: requests}
}

func (p *Pods) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	serveReview(response, request, p.review)
}

func (p *Pods) review(
	ctx context.Context, review *admissionv1.AdmissionRequest,
) (warnings []string, refusal *apierrors.StatusError) {
	request, marker, err := readRequest(review)
	switch {
	case err != nil:
		return []string{"Quorate could not read this request, and has not judged it: " + err.Error()}, nil
	case marker == webhookMarker && p.leader.reachable(ctx):
		return nil, tooManyRequests(webhookProof)
	case marker == webhookMarker || marker == policyMarker || !p.index.mayBeMember(review.Namespace, request.Pod):
		return nil, nil
	}
	answer, err := p.leader.ask(ctx, question{Namespace: review.Namespace, Request: request})
	switch {
	case err != nil:
		p.count(request, resultUnjudged)
		klog.FromContext(ctx).Info("Admitting a request unjudged", "pod", klog.KRef(review.Namespace, request.Pod), "why",
			err.Error())
		return []string{"Quorate has not judged this request: " + err.Error()}, nil
	case answer.Refused:
		p.count(request, resultRefused)
		return nil, tooManyRequests(answer.Message)
	}
	p.count(request, resultAdmitted)
	return nil, nil
}

func (p *Pods) count(request member.Request, result string) {
	switch {
	case request.DryRun:
	case request.Evicts:
		p.requests.WithLabelValues("evict", result).Inc()
	default:
		p.requests.WithLabelValues("delete", result).Inc()
	}
}

// readRequest also returns the grace period of a delete that is a dry run, which may be one of the checker's markers.
func readRequest(review *admissionv1.AdmissionRequest) (request member.Request, marker int64, err error) {
	request = member.Request{Pod: review.Name, DryRun: ptr.Deref(review.DryRun, false), User: review.UserInfo.Username}
	switch {
	case review.Operation == admissionv1.Create && review.SubResource == "eviction":
		var eviction policyv1.Eviction
		err = json.Unmarshal(review.Object.Raw, &eviction)
		options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
		request.Evicts = true
		// kubectl drain --dry-run=server marks only the Eviction.
		request.DryRun = request.DryRun || len(options.DryRun) > 0
		if options.Preconditions != nil {
			request.UID = ptr.Deref(options.Preconditions.UID, "")
		}
		return request, 0, err
	case review.Operation == admissionv1.Delete && review.Resource.Resource == "pods":
		// A delete of a collection names each pod only here.
		var pod metav1.PartialObjectMetadata
		err = json.Unmarshal(review.OldObject.Raw, &pod)
		request.Pod = pod.Name
		request.UID = pod.UID
		var options metav1.DeleteOptions
		if request.DryRun && len(review.Options.Raw) > 0 {
			err = errors.Join(err, json.Unmarshal(review.Options.Raw, &options))
		}
		return request, ptr.Deref(options.GracePeriodSeconds, 0), err
	}
	return request, 0, fmt.Errorf("%s of %s is neither an eviction nor a delete of a pod",
		review.Operation, review.Resource.Resource)
}

// tooManyRequests is the one refusal that drains retry.
// It names no time to wait, since client-go would then retry unseen.
func tooManyRequests(message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusTooManyRequests,
		Reason:  metav1.StatusReasonTooManyRequests,
		Message: message,
	}}
}
