// Package hooks drives any system through commands or HTTP requests that its user supplies.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

type hooks struct {
	spec      *v1alpha1.HooksDriver
	access    driver.Access
	namespace string
	exec      driver.ExecFunc
}

// Kind makes the driver.
var Kind = driver.Kind{New: func(c driver.Config) (driver.Driver, error) {
	return &hooks{c.Spec.Hooks, c.Access, c.Namespace, c.Exec}, nil
}}

func (h *hooks) Observe(ctx context.Context, members []driver.Peer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}}
	var leaders []string
	for _, answer := range driver.AskEach(ctx, members, h.timeout(), h.observe) {
		if answer.Err != nil {
			view.Reports[answer.Name] = driver.Silent(answer.Err)
			continue
		}
		r := answer.Value
		view.Reports[answer.Name] = driver.Report{Role: r.Role, Healthy: *r.Healthy, Message: r.Message}
		view.Hold = cmp.Or(view.Hold, r.Hold)
		if *r.Healthy && r.Role == v1alpha1.RoleLeader {
			leaders = append(leaders, answer.Name)
		}
		// An empty list is none. No system with a healthy member is empty, and to believe so would confirm every leave.
		if *r.Healthy && len(r.Members) > 0 && (view.List == nil || r.Role == v1alpha1.RoleLeader) {
			view.List = nil
			for _, listed := range r.Members {
				view.List = append(view.List, driver.ListEntry(listed))
			}
		}
	}
	if len(leaders) > 1 {
		view.List = nil
		view.Hold = driver.Rivals(leaders)
	}
	return view
}

func (h *hooks) Do(ctx context.Context, call driver.Call, _ []driver.Peer) error {
	switch call.Verb {
	case driver.Join:
		return h.call(ctx, "join", h.spec.Join, call.Via, call.About)
	case driver.Leave:
		return h.call(ctx, "leave", h.spec.Leave, call.Via, call.About)
	case driver.HandOff:
		return h.call(ctx, "handOff", h.spec.HandOff, call.Via, call.About)
	default:
		return nil
	}
}

func (h *hooks) timeout() time.Duration { return time.Duration(h.spec.TimeoutSeconds) * time.Second }

func (h *hooks) observe(ctx context.Context, peer driver.Peer) (reply, error) {
	out, err := h.run(ctx, "observe", &h.spec.Observe, peer, nil)
	if err != nil {
		return reply{}, fmt.Errorf("observe hook: %w", err)
	}
	answer, err := parseReply(out)
	if err != nil {
		return reply{}, fmt.Errorf("observe hook: %w", err)
	}
	answer.Message = driver.Abridge(ctx, h.access, answer.Message)
	answer.Hold = driver.Abridge(ctx, h.access, answer.Hold)
	return answer, nil
}

// call ignores what the hook prints, since only an observation confirms it.
func (h *hooks) call(ctx context.Context, name string, hook *v1alpha1.Hook, via, about driver.Peer) error {
	if hook == nil {
		return fmt.Errorf("spec.membership.hooks.%s is not set", name)
	}
	ctx, cancel := context.WithTimeout(ctx, h.timeout())
	defer cancel()
	told := &subject{Name: about.Name, Host: about.Host, Index: about.Ordinal, IP: about.IP}
	if _, err := h.run(ctx, name, hook, via, told); err != nil {
		return fmt.Errorf("%s hook on %s: %w", name, via.Name, err)
	}
	return nil
}

// subject is the member that a hook is told about.
type subject struct {
	Name  string `json:"name"`
	Host  string `json:"host"`
	Index int    `json:"index"`
	IP    string `json:"ip"`
}

// run runs a hook on a member. The subject is nil for the observe hook.
func (h *hooks) run(
	ctx context.Context, name string, hook *v1alpha1.Hook, on driver.Peer, about *subject,
) ([]byte, error) {
	out, err := wire.Exchange(ctx, on, name, func() (wire.Reply, error) { return h.send(ctx, hook, on, about) })
	switch {
	case err != nil && !errors.Is(err, wire.ErrCrowded) && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("timed out (timeoutSeconds is %d)", h.spec.TimeoutSeconds)
	case driver.RefusesOverHTTP(out.Status):
		return nil, driver.Refused(fmt.Errorf("HTTP status %d; check credentialsSecret or credentials", out.Status))
	case err == nil && out.Status != 0 && out.Status/100 != 2:
		return nil, fmt.Errorf("HTTP status %d", out.Status)
	}
	return out.Body, err
}

func (h *hooks) send(ctx context.Context, hook *v1alpha1.Hook, on driver.Peer, about *subject) (wire.Reply, error) {
	switch {
	case on.IP == "":
		return wire.Reply{}, wire.ErrNotRunning
	case hook.Exec != nil:
		command := hook.Exec.Command
		if about != nil {
			command = slices.Concat(command, []string{about.Name, about.Host, strconv.Itoa(about.Index), about.IP})
		}
		return wire.Run(ctx, maxReply, func(ctx context.Context, stdout, stderr io.Writer) error {
			return h.exec(ctx, h.namespace, on.Name, cmp.Or(hook.Exec.Container, on.Container), command, stdout, stderr)
		})
	case hook.HTTP != nil:
		request := wire.HTTP{Method: http.MethodGet, Port: hook.HTTP.Port, Path: hook.HTTP.Path, Limit: maxReply}
		if about != nil {
			request.Method = http.MethodPost
			request.Body, _ = json.Marshal(about) // Strings and a number always encode.
		}
		return request.Send(ctx, h.access, on)
	}
	return wire.Reply{}, errors.New("neither exec nor http is set")
}
