package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
)

const (
	// webhookTimeout is how long the webhook waits for the controller's answer,
	// and retryAfter how long a client waits after a refusal.
	webhookTimeout, retryAfter = 5 * time.Second, 5 * time.Second
	// slowestRequest is the longest that the API server takes over a request that it has admitted.
	slowestRequest = 30 * time.Second
	// grantLife is how long the controller may count one.
	grantLife = 40 * time.Second
)

// Inquiry is a request that waits for the controller's answer.
type Inquiry interface {
	Done() <-chan struct{}
	Answer() *member.Wait
}

// client is someone who wants a pod gone.
type client string

const (
	aDrain       client = "a drain"
	aUser        client = "a user"
	aStatefulSet client = "a StatefulSet"
)

// request is an eviction or a delete that the API server has yet to finish.
type request struct {
	by     client
	pod    *corev1.Pod
	dryRun bool
	// how is what the trace calls a delete.
	how string
	// delay is how long it takes once it has been admitted, unless the seed chooses that.
	delay time.Duration
	// inquiry is set until there is an answer, and due is when the request moves on in any case.
	inquiry Inquiry
	due     time.Time
	// judged is set once the gate has admitted it, at the version judgedAt. It is abandoned if it will come to nothing.
	judged, abandoned bool
	judgedAt          int
}

func (r *request) evicts() bool { return r.by == aDrain }

func done(inquiry Inquiry) bool {
	select {
	case <-inquiry.Done():
		return true
	default:
		return false
	}
}

// callsWebhook reports whether the API server would get an answer from a replica. Otherwise the webhook fails open.
func (w *world) callsWebhook() bool {
	return w.hasWebhook && !w.unreachable && (w.subject != nil || w.standby)
}

// submit has a request arrive at the API server.
func (w *world) submit(r *request) {
	s := w.ownerOf(r.pod.Name)
	switch {
	case !w.callsWebhook():
		if w.hasWebhook {
			w.note("the webhook fails open", r.pod.Name)
		}
		w.finish(r)
	case w.subject == nil && s.suspended():
		w.finish(r)
	case w.subject == nil:
		w.note("a standby refuses", string(r.by), r.pod.Name)
		s.retryAt[r.pod.UID] = w.now().Add(retryAfter)
	default:
		asked := member.Request{Pod: r.pod.Name, UID: r.pod.UID, Evicts: r.evicts(), DryRun: r.dryRun, User: string(r.by)}
		if r.evicts() && w.chance(50) {
			asked.UID = "" // An eviction need have no precondition.
		}
		w.note("the webhook is asked", string(r.by), r.pod.Name, string(asked.UID),
			map[bool]string{true: "as a dry run"}[r.dryRun])
		r.inquiry = w.subject.Inquire(namespace, asked)
		r.due = w.now().Add(webhookTimeout)
		w.requests = append(w.requests, r)
		s.lastAsked = w.now()
		w.hearAnswers()
	}
}

// hearAnswers takes each answer as soon as it is given, so that it is judged by what the controller could know.
func (w *world) hearAnswers() {
	for _, r := range slices.Clone(w.requests) {
		if r.inquiry != nil && !w.killed && done(r.inquiry) {
			w.hear(r)
		}
	}
}

func (w *world) hear(r *request) {
	s := w.ownerOf(r.pod.Name)
	answered := done(r.inquiry)
	refusal := r.inquiry.Answer()
	r.inquiry = nil
	if refusal != nil {
		w.note("the webhook refuses", string(r.by), r.pod.Name, refusal.Message)
		if answered {
			s.checkRefusal(r, refusal)
		}
		w.turnAway(r)
		return
	}
	w.note("the webhook admits", string(r.by), r.pod.Name)
	r.due = w.now().Add(r.delay)
	if r.dryRun || !s.judges(r) {
		return
	}
	s.checkAdmission(r)
	r.judged = true
	r.judgedAt = w.version
	s.admittedAt[r.pod.Name] = w.version
	if !w.calm && w.chance(25) {
		r.due = w.now().Add(time.Duration(w.rng.Int64N(int64(slowestRequest))))
		r.abandoned = w.chance(30)
		w.note("an admitted request is slow", r.pod.Name)
	}
}

func (w *world) turnAway(r *request) {
	w.drop(r)
	w.ownerOf(r.pod.Name).retryAt[r.pod.UID] = w.now().Add(retryAfter)
}

func (w *world) drop(r *request) {
	w.requests = slices.DeleteFunc(w.requests, func(other *request) bool { return other == r })
}

// abandonInquiries ends those that a controller had yet to answer when it died.
func (w *world) abandonInquiries() {
	for _, r := range slices.Clone(w.requests) {
		switch {
		case r.inquiry == nil:
		case w.standby:
			w.turnAway(r)
		default:
			r.inquiry = nil
			r.due = w.now()
		}
	}
}

// apiServer moves on the requests whose time has come.
func (w *world) apiServer() []move {
	var moves []move
	for _, r := range w.requests {
		switch {
		case r.due.After(w.now()):
		case r.inquiry != nil:
			moves = append(moves, func() { w.hear(r) })
		default:
			moves = append(moves, func() { w.finish(r) })
		}
	}
	return moves
}

// finishOverdue keeps an admitted request from taking longer than an API server allows, however slow that actor is.
func (w *world) finishOverdue() {
	for _, r := range slices.Clone(w.requests) {
		if r.inquiry == nil && w.now().Sub(r.due) > time.Second {
			w.finish(r)
			w.each((*workload).account)
		}
	}
}

// finish carries out a request that has passed admission.
func (w *world) finish(r *request) {
	w.drop(r)
	s := w.ownerOf(r.pod.Name)
	pod := w.current(r)
	switch {
	case pod == nil || r.dryRun:
	case r.abandoned:
		w.note("an admitted request comes to nothing", pod.Name)
	case r.evicts() && (w.granted[pod.UID] || w.mayEvict(pod) == refusal):
		w.note("a budget refuses a drain", pod.Name)
		w.turnAway(r)
	case r.evicts():
		w.drain(pod, r)
	case r.judged:
		s.noteJudged(pod, r)
		w.terminate(pod, r.how)
	default:
		w.takeUnasked(pod, r.how)
	}
}

// current is the latest version of the pod that a request is for, or nil if that has been deleted.
func (w *world) current(r *request) *corev1.Pod {
	if pod := w.pods.items[r.pod.Name]; live(pod) && pod.UID == r.pod.UID {
		return pod
	}
	return nil
}

// mayAsk reports whether a client that retries would send a request for a pod now.
func (w *world) mayAsk(by client, pod *corev1.Pod) bool {
	pending := slices.ContainsFunc(w.requests, func(r *request) bool { return r.by == by && r.pod.UID == pod.UID })
	return !pending && !w.ownerOf(pod.Name).retryAt[pod.UID].After(w.now())
}

// admitted reports whether the gate has admitted a request that may yet take a member's pod.
func (w *world) admitted(member string) bool {
	return slices.ContainsFunc(w.requests, func(r *request) bool {
		return r.judged && r.pod.Name == member && w.current(r) != nil
	})
}

func (s *workload) deleteByHand() { s.strike((*workload).deletePod) }

// deleteSeveral is kubectl delete pod with a selector.
func (s *workload) deleteSeveral() {
	s.note("several pods are deleted at once", s.name)
	for _, pod := range own(s, s.pods) {
		if s.chance(70) {
			s.happen(onPod(pod.Name, (*workload).deletePod))
			s.account()
		}
	}
}

func (s *workload) deletePod(pod *corev1.Pod) {
	if live(pod) {
		s.submit(&request{by: aUser, pod: pod, how: "a user deletes"})
	}
}

func (s *workload) askDryRun() {
	s.withPod(func(pod *corev1.Pod) {
		if live(pod) {
			s.note("a dry run", pod.Name)
			s.submit(&request{by: pick(s.world, aDrain, aUser), pod: pod, dryRun: true})
		}
	})
}
