package wire

import (
	"context"
	"errors"
	"io"
	"net/url"
	"sync"

	utilexec "k8s.io/client-go/util/exec"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	// exitRefused is EX_NOPERM of sysexits.h, by which a command says that it was not let in.
	exitRefused = 77
	maxStderr   = 4 << 10
)

// CommandError is the failure of a command. Its text leaves out the standard error, which may show a credential.
type CommandError struct {
	Err error
	// Stderr is for a recording.
	Stderr []byte
}

func (e *CommandError) Error() string { return e.Err.Error() }

// Unwrap returns the failure itself.
func (e *CommandError) Unwrap() error { return e.Err }

// Run takes a command's output for its reply. It stops at one byte more than the limit, so that an overflow shows.
func Run(ctx context.Context, limit int, run func(ctx context.Context, stdout, stderr io.Writer) error) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stdout := &capture{ctx: ctx, limit: limit + 1, whenFull: cancel}
	stderr := &capture{ctx: ctx, limit: maxStderr, whenFull: func() {}}
	err := run(ctx, stdout, stderr)
	body, keepErr := stdout.close()
	said, _ := stderr.close()
	if keepErr != nil {
		return Reply{}, keepErr
	}
	if err == nil || len(body) > limit {
		return Reply{Body: body}, nil
	}
	if request, is := errors.AsType[*url.Error](err); is {
		err = request.Err // The URL has the command's arguments.
	}
	if exit, is := errors.AsType[utilexec.ExitError](err); is && exit.ExitStatus() == exitRefused {
		err = driver.Refused(err)
	}
	return Reply{}, &CommandError{Err: err, Stderr: said}
}

// capture keeps the start of a stream.
// It locks because client-go goes on copying for a moment after a cancelled exec has returned.
type capture struct {
	ctx      context.Context
	whenFull func()

	mu    sync.Mutex
	limit int
	kept  []byte
	err   error
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.limit - len(c.kept)
	if room == 0 || c.err != nil {
		return len(p), nil
	}
	wanted := p[:min(len(p), room)]
	c.err = Reserve(c.ctx, len(wanted))
	if c.err == nil {
		c.kept = append(c.kept, wanted...)
	}
	if c.err != nil || len(wanted) == room {
		c.whenFull()
	}
	return len(p), nil
}

// close returns what has been kept, and keeps no more.
func (c *capture) close() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = len(c.kept)
	return c.kept, c.err
}
