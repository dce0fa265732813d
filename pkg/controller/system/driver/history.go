package driver

import (
	"context"
	"slices"
	"sync"
)

// mostRemembered allows for a Secret that is changed twice more while one rotation is under way.
const mostRemembered = 4

// History is what one set's Secrets have held lately. Members take up a new password or
// certificate one at a time, so until all have done so, some accept only an earlier one.
type History struct {
	mu sync.Mutex
	// held has the newest first.
	held []Access
	// needed is set if an earlier access has been tried since the last call of Prune.
	needed bool
}

type historyKey struct{}

// WithHistory lets the calls under a context fall back on earlier credentials.
func WithHistory(ctx context.Context, history *History) context.Context {
	return context.WithValue(ctx, historyKey{}, history)
}

func historyOf(ctx context.Context) *History {
	if history, has := ctx.Value(historyKey{}).(*History); has {
		return history
	}
	return &History{}
}

// earlier records the current access, and returns those that came before it.
func (h *History) earlier(current Access) []Access {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.held) == 0 || h.held[0] != current {
		// A password is never sent in the clear once TLS has been asked for.
		useless := func(a Access) bool { return a == current || (a.TLS == nil && current.TLS != nil) }
		h.held = append([]Access{current}, slices.DeleteFunc(slices.Clone(h.held), useless)...)
		h.held = h.held[:min(len(h.held), mostRemembered)]
	}
	return h.held[1:]
}

func (h *History) need() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.needed = true
}

// Prune ends an observation.
// If every member answered it, and none refused the current access, the earlier ones are forgotten.
func (h *History) Prune(allAnswered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if allAnswered && !h.needed && len(h.held) > 1 {
		h.held = []Access{h.held[0]}
	}
	h.needed = false
}

// Try makes one exchange with the current access, and while that is refused, with each
// earlier one. If all are refused, the result is that of the current one.
func Try[T any](ctx context.Context, current Access, exchange func(Access) (T, error)) (T, error) {
	history := historyOf(ctx)
	earlier := history.earlier(current)
	result, err := exchange(current)
	if !IsRefusal(err) {
		return result, err
	}
	history.need()
	for _, access := range earlier {
		if result, err := exchange(access); !IsRefusal(err) {
			return result, err
		}
	}
	return result, err
}

// Redact takes the current credentials, and the earlier ones, out of a text.
func Redact(ctx context.Context, current Access, text string) string {
	text = current.Redact(text)
	for _, access := range historyOf(ctx).earlier(current) {
		text = access.Redact(text)
	}
	return text
}
