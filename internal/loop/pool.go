package loop

import (
	"sync"
	"sync/atomic"
)

// Pool runs tasks on goroutines that it uses again, since growing a new one's
// stack can cost a tenth of a short task.
type Pool struct {
	tasks   chan func()
	spare   atomic.Int64
	workers sync.WaitGroup
}

// NewPool returns a pool that runs up to size tasks at a time.
func NewPool(size int) *Pool {
	p := &Pool{tasks: make(chan func())}
	p.spare.Store(int64(size))
	return p
}

// Go returns once the task has been started.
func (p *Pool) Go(task func()) {
	select {
	case p.tasks <- task:
		return
	default:
	}
	if p.spare.Add(-1) >= 0 {
		p.workers.Go(func() {
			for task := range p.tasks {
				task()
			}
		})
	}
	p.tasks <- task
}

// Close waits for the tasks. Go must not be called during or after it.
func (p *Pool) Close() {
	close(p.tasks)
	p.workers.Wait()
}
