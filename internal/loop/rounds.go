package loop

import (
	"context"
	"sync"
)

// Rounds shares one call among everyone who asks at about the same time.
// Unlike with singleflight, each caller gets the result of a call that began
// after it asked, so the result is never stale.
type Rounds[T any] struct {
	// Call must end by itself.
	Call func() (T, error)

	mu      sync.Mutex
	running bool
	next    *round[T]
}

type round[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Join waits for the result of the next call.
func (r *Rounds[T]) Join(ctx context.Context) (T, error) {
	r.mu.Lock()
	if r.next == nil {
		r.next = &round[T]{done: make(chan struct{})}
	}
	mine := r.next
	if !r.running {
		r.running = true
		go r.run()
	}
	r.mu.Unlock()
	select {
	case <-mine.done:
		return mine.value, mine.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (r *Rounds[T]) run() {
	for {
		r.mu.Lock()
		now := r.next
		r.next, r.running = nil, now != nil
		r.mu.Unlock()
		if now == nil {
			return
		}
		now.value, now.err = r.Call()
		close(now.done)
	}
}
