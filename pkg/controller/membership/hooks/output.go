package hooks

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	// maxReply is the size of the largest answer from an observe hook.
	maxReply = 64 << 10
	// maxText bounds a hook's words, which end up in status and in Events.
	maxText = 256
)

// capture keeps the start of a stream: one byte more than maxReply, so that an
// overflow shows. It locks because client-go goes on copying for a moment after
// a cancelled exec has returned.
type capture struct {
	mu   sync.Mutex
	kept []byte
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = append(c.kept, p[:min(len(p), maxReply+1-len(c.kept))]...)
	return len(p), nil
}

func (c *capture) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.kept)
}

// abridge makes one short line of a text.
func abridge(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// quoting adds to an error the start of what the hook said, if it said anything.
func quoting(err error, said []byte) error {
	if len(bytes.TrimSpace(said)) == 0 {
		return err
	}
	return fmt.Errorf("%w: %q", err, abridge(string(said)))
}
