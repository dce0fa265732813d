package live

import (
	"context"
	"errors"
	"testing"
	"time"
)

// The client's rate limiter fails a request whose deadline has come, and may do so before the context ends.
func TestAwaitSaysWhatItWaitedForWhenARequestFails(t *testing.T) {
	failure := errors.New("would exceed context deadline")
	checks := 0
	err := Await(t.Context(), time.Millisecond, func(context.Context) (string, error) {
		checks++
		if checks > 1 {
			return "", failure
		}
		return "the controller", nil
	})
	if !errors.Is(err, failure) || err.Error() != "waiting for the controller: "+failure.Error() {
		t.Errorf("got %v", err)
	}
}
