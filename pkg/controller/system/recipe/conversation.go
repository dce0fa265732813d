package recipe

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"cel.dev/cel-go/common/types/ref"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Request is one exchange with a member: HTTP, or a command in its pod.
type Request struct {
	// Name is the request's own in the recipe, such as health or leave-0.
	Name string
	// Path has its query, and is escaped. Port is zero for the recipe's.
	Method, Path string
	Port         int32
	Headers      map[string]string
	// Body is JSON, or nil.
	Body []byte
	// Command is nil for HTTP. Container is empty for the main one.
	Command   []string
	Container string
	Timeout   time.Duration
	// Optional is set for a request of an observation that a system, or a recording of one, may lack.
	Optional bool
	// KeepHeaders is set if the reply's headers are wanted.
	KeepHeaders bool

	// written is the request as the recipe has it, with no value filled in. Messages name it so.
	written string
}

// Reply is a status and a body. A command that succeeds has the status 200.
type Reply struct {
	Status  int
	Headers http.Header
	Body    []byte
}

// Sender makes a request of a member.
type Sender func(context.Context, driver.Peer, Request) (Reply, error)

// exchange is a request that has been answered.
type exchange struct {
	request string
	status  int
	headers http.Header
	body    string
	// parts has the reply as expressions read it, once one has.
	parts map[string]ref.Val
}

// conversation is what one member has said in one observation or action.
// A request is sent when an expression first needs its reply.
type conversation struct {
	*Session
	ctx     context.Context
	member  driver.Peer
	replies map[string]*exchange
	// fixed has the values of the lets that depend on nothing but replies, and of the requests that have each.
	fixed map[string]ref.Val
	// read is the reply that was read last.
	read *exchange
	// failure is the first, after which nothing more is sent. CEL would let `false && x` hide that x could not be had.
	failure *Failure
}

func (s *Session) converse(ctx context.Context, m driver.Peer) *conversation {
	return &conversation{Session: s, ctx: ctx, member: m, replies: map[string]*exchange{}, fixed: map[string]ref.Val{}}
}

// waiting lets the session's other members be worked out while this one waits.
func (c *conversation) waiting(wait func()) {
	c.working.Unlock()
	defer c.working.Lock()
	wait()
}

// send returns nil after a failure. With no statuses given, any 2xx is an answer.
func (c *conversation) send(to driver.Peer, request Request, statuses []int) *exchange {
	if c.failure != nil {
		return nil
	}
	var reply Reply
	var err error
	c.waiting(func() { reply, err = c.Send(c.ctx, to, request) })
	absent := request.Optional && reply.Status == http.StatusNotFound
	switch {
	case err != nil:
		c.failure = &Failure{Request: request.written, Cause: err, Refused: driver.IsRefusal(err)}
	case absent || slices.Contains(statuses, reply.Status) || (statuses == nil && reply.Status/100 == 2):
		return &exchange{request: request.written, status: reply.Status, headers: reply.Headers, body: string(reply.Body)}
	case driver.RefusesOverHTTP(reply.Status):
		cause := errors.New("check credentialsSecret or credentials, and the rights that they give")
		c.failure = &Failure{Request: request.written, Status: reply.Status, Cause: cause, Refused: true}
	default:
		c.failure = &Failure{Request: request.written, Status: reply.Status, Cause: errors.New("the recipe does not expect that")}
	}
	return nil
}

func (c *conversation) fail(e *expression, cause error) {
	if c.failure != nil {
		return
	}
	c.failure = &Failure{Field: e.field, Expression: e.source, Cause: cause}
	if c.read != nil {
		c.failure.Request = c.read.request
		c.failure.Status = c.read.status
	}
}

// reserve asks for memory that is to stay in use until the session ends.
func (c *conversation) reserve(bytes int) (err error) {
	if c.Reserve != nil && bytes > 0 {
		c.waiting(func() { err = c.Reserve(c.ctx, bytes) })
	}
	return err
}
