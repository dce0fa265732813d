package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"quorate.dev/quorate/pkg/controller/membership/driver"
)

// MaxText bounds a member's words, which end up in status and in Events.
const MaxText = 256

// Capture keeps the start of a stream: one byte more than its limit, so that an
// overflow shows. It locks because client-go goes on copying for a moment after
// a cancelled exec has returned.
type Capture struct {
	Limit int

	mu   sync.Mutex
	kept []byte
}

func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = append(c.kept, p[:min(len(p), c.Limit+1-len(c.kept))]...)
	return len(p), nil
}

// Bytes is what has been kept so far.
func (c *Capture) Bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.kept)
}

// Abridge makes one short line of a text. Credentials go first, or the cut could leave part of one.
func Abridge(access driver.Access, text string) string { return Shorten(access.Redact(text), MaxText) }

// Shorten makes one line of a text, and cuts it after so many bytes.
func Shorten(text string, most int) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > most {
		text = text[:most] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

// Quoting adds to an error the start of what a member said, if it said anything.
func Quoting(access driver.Access, err error, said []byte) error {
	if len(bytes.TrimSpace(said)) == 0 {
		return err
	}
	return fmt.Errorf("%w: %q", err, Abridge(access, string(said)))
}
