package faults

import (
	"context"
	"fmt"
	"time"
)

func (r *replica) start() error { return r.Start() }

func (r *replica) kill() error {
	defer r.Kill()
	return r.alive()
}

func (r *replica) freeze() error {
	r.Freeze()
	return r.alive()
}

func (r *replica) thaw() error {
	r.Thaw()
	return nil
}

// stop accepts any exit status: a replica that has only just started dies of the signal itself.
func (r *replica) stop() error {
	if err := r.alive(); err != nil {
		return err
	}
	if err := r.Stop(); r.Running() {
		return fmt.Errorf("%s did not stop: %w", r.name, err)
	}
	return nil
}

// aim waits for the middle of one of the replica's bursts.
func (r *replica) aim(ctx context.Context, d dice) {
	into := d.between(0, 5*time.Millisecond)
	r.nats.awaitBurst(ctx, 1100*time.Millisecond)
	time.Sleep(into)
}

// aimMostly leaves some faults to fall anywhere, such as on a checkpoint.
func (r *replica) aimMostly(ctx context.Context, d dice) {
	if d.percent(75) {
		r.aim(ctx, d)
	}
}

// suffer harms the process for a time.
func (r *replica) suffer(harm, mend func() error) func(context.Context, time.Duration) error {
	return func(ctx context.Context, lasts time.Duration) error {
		r.Lock()
		defer r.Unlock()
		if err := harm(); err != nil {
			return err
		}
		sleep(ctx, lasts)
		return mend()
	}
}

// spell gives links a weather for a time.
func spell(w weather, links ...*link) func(context.Context, time.Duration) error {
	return func(ctx context.Context, lasts time.Duration) error {
		for _, l := range links {
			l.set(w)
			if w.refusing {
				l.drop()
			}
		}
		sleep(ctx, lasts)
		for _, l := range links {
			// TCP cannot lose part of a connection: one that lost bytes is over.
			if w.deaf {
				l.drop()
			}
			l.set(weather{})
		}
		return nil
	}
}

// overtake holds a burst back, calls then, and lets the burst arrive once the
// same occurrences have had time to be published anew. Only the fence keeps the old copies out.
func (r *replica) overtake(then func(context.Context, time.Duration) error) func(context.Context, time.Duration) error {
	return func(ctx context.Context, lasts time.Duration) error {
		r.nats.set(weather{stalled: true})
		defer r.nats.set(weather{})
		sleep(ctx, 1100*time.Millisecond)
		r.nats.strand()
		return then(ctx, 2*time.Second+lasts)
	}
}

func wait(ctx context.Context, lasts time.Duration) error {
	sleep(ctx, lasts)
	return nil
}

// lane holds the faults of both the process and its links, so that none is
// spent on the links of a process that is not running.
func (r *replica) lane() *lane {
	killed := fault{"replica killed", 3 * time.Second, r.suffer(r.kill, r.start)}
	return &lane{target: r.name, share: 25, before: r.aimMostly, faults: []fault{
		killed, killed,
		{"replica frozen", 6 * time.Second, r.suffer(r.freeze, r.thaw)},
		{"replica stopped", 2 * time.Second, r.suffer(r.stop, r.start)},
		{"replica killed, its messages arriving late", 3 * time.Second, r.overtake(r.suffer(r.kill, r.start))},
		{"NATS connection dropped", time.Second, spell(weather{refusing: true}, r.nats)},
		{"NATS connection delayed", 2 * time.Second, spell(weather{delay: 80 * time.Millisecond}, r.nats)},
		{"NATS connection stalled", 3 * time.Second, spell(weather{stalled: true}, r.nats)},
		{"NATS messages arriving after a reconnection", 2 * time.Second, r.overtake(wait)},
		{"NATS acknowledgements lost", 2 * time.Second, spell(weather{deaf: true}, r.nats)},
		{"Redis connection dropped", 5 * time.Second, spell(weather{refusing: true}, r.redis)},
		{"Redis connection delayed", 3 * time.Second, spell(weather{delay: 400 * time.Millisecond}, r.redis)},
		{"Redis replies lost", 2 * time.Second, spell(weather{deaf: true}, r.redis)},
		{"replica cut off, its messages arriving late", 6 * time.Second, spell(weather{stalled: true}, r.nats, r.redis)},
	}}
}
