package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Memory shares out what the replies of all sets may take at once.
// A set needs a place in the first class that is large enough, and never has more than one.
// So those with small replies wait for nobody, and no set can use up what the others need.
type Memory struct{ classes []class }

type class struct {
	most int
	// places is nil for the class that every set has.
	places *semaphore.Weighted
}

// NewMemory returns 256 MiB in places, beside the 256 KiB that any set may take.
func NewMemory() *Memory {
	return &Memory{classes: []class{
		{256 << 10, nil},
		{2 << 20, semaphore.NewWeighted(32)},
		{16 << 20, semaphore.NewWeighted(4)},
		{64 << 20, semaphore.NewWeighted(2)},
	}}
}

// ErrCrowded is the error of a set that got no place in time.
var ErrCrowded = errors.New("the controller's memory for large replies is in use by other sets")

// Share is what one observation or call has taken.
type Share struct {
	memory *Memory
	// mu is a semaphore, so that a wait for it can be cancelled.
	mu          *semaphore.Weighted
	used, class int
	closed      bool
	missed      atomic.Int64
}

type shareKey struct{}

// Open counts the replies under a context, until the share is closed.
func (m *Memory) Open(ctx context.Context) (context.Context, *Share) {
	share := &Share{memory: m, mu: semaphore.NewWeighted(1)}
	return context.WithValue(ctx, shareKey{}, share), share
}

// Reserve counts bytes against the share of a context, if it has one. It may wait for a place.
func Reserve(ctx context.Context, bytes int) error {
	if share, has := ctx.Value(shareKey{}).(*Share); has {
		return share.grow(ctx, bytes, 0)
	}
	return nil
}

// Expect waits for a place that is large enough for so many bytes, and counts none yet.
func (s *Share) Expect(ctx context.Context, bytes int) error { return s.grow(ctx, 0, bytes) }

// Missed is the size for which the share got no place in time, or for which Expect had to wait.
// It is zero if there was room.
func (s *Share) Missed() int { return int(s.missed.Load()) }

// grow only ever waits for a larger class than the one it has, so no two shares wait for each other.
func (s *Share) grow(ctx context.Context, bytes, expected int) error {
	if !s.mu.TryAcquire(1) && s.mu.Acquire(ctx, 1) != nil {
		return ErrCrowded
	}
	defer s.mu.Release(1)
	if s.closed {
		return context.Canceled
	}
	classes := s.memory.classes
	needed := max(s.used+bytes, expected)
	next := s.class
	if most := classes[len(classes)-1].most; needed > most {
		return fmt.Errorf("the replies of all the members together take more than %d MiB", most>>20)
	}
	for classes[next].most < needed {
		next++
	}
	if next > s.class {
		if places := classes[next].places; !places.TryAcquire(1) {
			s.missed.Store(int64(expected))
			if places.Acquire(ctx, 1) != nil {
				s.missed.Store(int64(needed))
				return ErrCrowded
			}
		}
		s.leave()
		s.class = next
	}
	s.used += bytes
	return nil
}

func (s *Share) leave() {
	if places := s.memory.classes[s.class].places; places != nil {
		places.Release(1)
	}
}

// Close gives the share's place back.
func (s *Share) Close() {
	_ = s.mu.Acquire(context.Background(), 1) // That context is never done.
	defer s.mu.Release(1)
	s.leave()
	s.closed = true
	s.class = 0
}

// Counted reserves memory for what is read through it.
func Counted(ctx context.Context, r io.Reader) io.Reader { return counted{ctx, r} }

type counted struct {
	ctx context.Context
	r   io.Reader
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if err := Reserve(c.ctx, n); err != nil {
		return 0, err
	}
	return n, err
}
