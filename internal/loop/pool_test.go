package loop

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestAPoolRunsItsSizeAtOnceAndFinishesAll(t *testing.T) {
	const size, tasks = 8, 1000
	p := NewPool(size)
	var together sync.WaitGroup
	together.Add(size)
	for range size {
		p.Go(func() { together.Done(); together.Wait() }) // none ends until all have begun
	}
	var running, done atomic.Int64
	for range tasks {
		p.Go(func() {
			if n := running.Add(1); n > size {
				t.Errorf("%d tasks at once", n)
			}
			running.Add(-1)
			done.Add(1)
		})
	}
	if p.Close(); done.Load() != tasks {
		t.Errorf("%d tasks were done", done.Load())
	}
}
