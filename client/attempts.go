package client

import (
	"context"
	"maps"
	"sync"

	"github.com/nats-io/nats.go"
)

// attemptKey has the schedule in it, so that a cancel on one name's subject
// cannot stop another's run.
type attemptKey struct {
	schedule, id string
	attempt      int
}

type running struct {
	msg *nats.Msg
	// stop is nil for an untracked run.
	stop context.CancelCauseFunc
}

type cancellation struct {
	cause *CancelError
	seq   uint64
}

// attempts knows what a member is running, and what has been cancelled and may
// yet be delivered.
type attempts struct {
	mu        sync.Mutex
	running   map[attemptKey]running
	cancelled map[attemptKey]cancellation
}

func newAttempts() *attempts {
	return &attempts{running: map[attemptKey]running{}, cancelled: map[attemptKey]cancellation{}}
}

// begin reports false if the attempt is running here already. It stops one
// that has been cancelled.
func (a *attempts) begin(key attemptKey, r running) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, ok := a.running[key]; ok {
		return false
	}
	a.running[key] = r
	if c, ok := a.cancelled[key]; ok && r.stop != nil {
		r.stop(c.cause)
	}
	return true
}

func (a *attempts) end(key attemptKey) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.running, key)
}

func (a *attempts) cancel(key attemptKey, c cancellation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancelled[key] = c
	if stop := a.running[key].stop; stop != nil {
		stop(c.cause)
	}
}

// keepAlive restarts the ack wait of every running attempt. One that is not
// sent is made up for by the next.
func (a *attempts) keepAlive() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.running {
		_ = r.msg.InProgress()
	}
}

// newestCancel returns the stream sequence of the last cancel held, or 0.
func (a *attempts) newestCancel() (seq uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.cancelled {
		seq = max(seq, c.seq)
	}
	return seq
}

// forget drops the cancels up to a stream sequence.
func (a *attempts) forget(through uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.cancelled, func(_ attemptKey, c cancellation) bool { return c.seq <= through })
}
