package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile"
)

const (
	// inquiryTime and forwardTime end before the API server's ten seconds, after which it would admit the request.
	inquiryTime = 7 * time.Second
	forwardTime = 8 * time.Second
	// A standby asks at every pingInterval whether the leader is there, and gives it pingTime to answer.
	pingInterval = 2 * time.Second
	pingTime     = 3 * time.Second
	// takeOverTime is how long the leader may be out of reach before Quorate counts as down.
	takeOverTime = time.Minute
	// largestQuestion is ample for a few names.
	largestQuestion = 64 << 10
)

var (
	errNoHolder  = errors.New("no replica holds the Lease")
	errNoAddress = errors.New("the leading replica has no address for the webhook")
)

// Identity is how a replica signs the Lease. The address is that of its webhook, or empty.
func Identity(name, address string) string {
	if address == "" {
		return name
	}
	return name + "@" + address
}

// InquireFunc has the controller judge a request, and never waits.
type InquireFunc func(namespace string, request member.Request) *reconcile.Inquiry

// question and answer pass between a standby and the leading replica.
type question struct {
	Namespace string         `json:"namespace"`
	Request   member.Request `json:"request"`
}

type answer struct {
	Refused bool   `json:"refused"`
	Message string `json:"message,omitempty"`
	// Unrecorded is set for a refusal that will be in no timeline, since the controller is starting or stopping.
	Unrecorded bool `json:"unrecorded,omitempty"`
}

// Leader is the way to the leading replica's controller, whether that is in this process or in another.
type Leader struct {
	transport http.RoundTripper

	mu     sync.Mutex
	own    *ownController
	holder string
	// lostAt is the first failure to reach a leader since the last success, or zero.
	lostAt time.Time
	// unrecorded has the refusals that a leader has yet to be told of.
	unrecorded []question
}

// ownController is the controller in this process.
type ownController struct {
	inquire InquireFunc
	leading func() bool
	stopped <-chan struct{}
}

// NewLeader reaches other replicas through the given transport.
func NewLeader(transport http.RoundTripper) *Leader { return &Leader{transport: transport} }

// Become has this replica judge, until ctx is done, at any time at which it is sure to be leading.
func (l *Leader) Become(ctx context.Context, inquire InquireFunc, leading func() bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.own = &ownController{
		inquire: inquire,
		leading: func() bool { return ctx.Err() == nil && leading() },
		stopped: ctx.Done(),
	}
	l.lostAt = time.Time{}
}

// SetHolder takes the [Identity] that the Lease has now, which is empty once it has been released.
func (l *Leader) SetHolder(identity string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holder = identity
}

// local returns nil unless this replica leads.
func (l *Leader) local() *ownController {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own == nil || !l.own.leading() {
		return nil
	}
	return l.own
}

// Run looks for the leader until ctx is done. Requests are too rare to show for how long it has been out of reach.
func (l *Leader) Run(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if l.reachable(ctx) {
			l.report(ctx)
		}
	}, pingInterval)
	return nil
}

// reachable reports whether this replica leads, or gets an answer from one that does.
func (l *Leader) reachable(ctx context.Context) bool {
	var err error
	if l.local() == nil {
		pinging, cancel := context.WithTimeout(ctx, pingTime)
		defer cancel()
		_, err = l.forward(pinging, http.MethodGet, nil)
	}
	l.note(ctx, err)
	return err == nil
}

// note records how an attempt to reach the leader ended, and reports whether Quorate counts as down.
func (l *Leader) note(ctx context.Context, err error) (down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err == nil:
		l.lostAt = time.Time{}
	case errors.Is(err, errNoAddress):
		// This leader is not lost, and the one after it gets the whole time to take over.
		l.lostAt = time.Time{}
		return true
	case l.lostAt.IsZero() && ctx.Err() == nil:
		l.lostAt = time.Now()
		if !errors.Is(err, errNoHolder) {
			klog.FromContext(ctx).Info("The webhook cannot reach the leading replica", "err", err.Error())
		}
	}
	return !l.lostAt.IsZero() && time.Since(l.lostAt) >= takeOverTime
}

// ask fails only if Quorate counts as down. While another replica may be taking over, the answer is a refusal.
func (l *Leader) ask(ctx context.Context, q question) (answer, error) {
	given, err := l.put(ctx, q)
	if given.Unrecorded {
		l.remember(q)
	}
	return given, err
}

// put has the leader answer a question, in this process or in another.
func (l *Leader) put(ctx context.Context, q question) (answer, error) {
	if own := l.local(); own != nil {
		return own.judge(ctx, q), nil
	}
	body, err := json.Marshal(q)
	if err != nil {
		return answer{}, err
	}
	forwarding, cancel := context.WithTimeout(ctx, forwardTime)
	defer cancel()
	given, err := l.forward(forwarding, http.MethodPost, body)
	down := l.note(ctx, err)
	switch {
	case down:
		return answer{}, err
	case err != nil:
		return answer{
			Refused:    true,
			Unrecorded: true,
			Message: "Quorate's leading replica cannot be reached, and another may be taking over; " +
				"try again in a few seconds",
		}, nil
	}
	return given, nil
}

func (l *Leader) forward(ctx context.Context, method string, body []byte) (given answer, err error) {
	l.mu.Lock()
	holder := l.holder
	l.mu.Unlock()
	_, address, advertised := strings.Cut(holder, "@")
	switch {
	case holder == "":
		return given, errNoHolder
	case !advertised:
		return given, errNoAddress
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+address+LeaderPath, bytes.NewReader(body))
	if err != nil {
		return given, err
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return given, fmt.Errorf("reaching the leading replica at %s: %w", address, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return given, fmt.Errorf("the replica at %s, which holds the Lease, answers %s", address, response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&given)
	return given, err
}

// ServeHTTP answers a standby. It never forwards, so two replicas that each take the other for the leader make no loop.
func (l *Leader) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	own := l.local()
	if own == nil {
		http.Error(response, "this replica does not lead", http.StatusServiceUnavailable)
		return
	}
	if request.Method != http.MethodPost {
		reply(response, request, answer{})
		return
	}
	var q question
	if err := json.NewDecoder(http.MaxBytesReader(response, request.Body, largestQuestion)).Decode(&q); err != nil {
		http.Error(response, "reading the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	reply(response, request, own.judge(request.Context(), q))
}

func (c *ownController) judge(ctx context.Context, q question) answer {
	ctx, cancel := context.WithTimeout(ctx, inquiryTime)
	defer cancel()
	inquiry := c.inquire(q.Namespace, q.Request)
	stopping := false
	select {
	case <-inquiry.Done():
	case <-ctx.Done():
	case <-c.stopped:
		stopping = true
	}
	if refusal := inquiry.Answer(); refusal != nil {
		return answer{Refused: true, Message: refusal.Message, Unrecorded: stopping || refusal == reconcile.Starting}
	}
	return answer{}
}
