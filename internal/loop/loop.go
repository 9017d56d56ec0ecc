// Package loop holds the few pieces with which Belfry's loops wait for work and
// hand it to each other.
package loop

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Signal wakes one loop. Signals that arrive while it works count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns at a signal or after d, and reports false once ctx has ended.
func (s Signal) Wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-s:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// Sleep waits for d, and reports false once ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool { return Signal(nil).Wait(ctx, d) }

// Mailbox is a queue whose senders never wait. Its zero value is empty.
type Mailbox[T any] struct {
	mu    sync.Mutex
	items []T
}

// Put adds items at the end.
func (m *Mailbox[T]) Put(items ...T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = Append(m.items, items...)
}

// Append is append for lists that can get very long. It doubles them, where
// append adds a quarter and leaves four times their size for the collector.
func Append[T any](list []T, items ...T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, items...)
}

// Take removes and returns up to n of the oldest items.
func (m *Mailbox[T]) Take(n int) []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	n = min(n, len(m.items))
	taken := m.items[:n:n]
	if m.items = m.items[n:]; len(m.items) == 0 {
		m.items = nil
	}
	return taken
}

// Len counts the items.
func (m *Mailbox[T]) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.items)
}

// PutFirst adds items at the front, in place of those that they replace.
func (m *Mailbox[T]) PutFirst(items []T, replaced func(T) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = append(items, slices.DeleteFunc(m.items, replaced)...)
}

// Beat returns how long it is to the next beat of a period that divides a
// second. Loops that idle on the beat wake the process once between them, and
// stay clear of whole seconds, when triggers are due.
func Beat(period time.Duration) time.Duration {
	const offbeat = 400 * time.Millisecond
	return period - (time.Duration(time.Now().UnixNano())-offbeat)%period
}

// GiveWay returns how long to put off a piece of work that takes up to so long,
// so that it is not under way at a whole second, when most triggers are due.
func GiveWay(now time.Time, takes time.Duration) time.Duration {
	const firing = 10 * time.Millisecond
	if ends := (time.Duration(now.UnixNano()) + takes) % time.Second; ends < takes+firing {
		return takes + firing - ends
	}
	return 0
}
