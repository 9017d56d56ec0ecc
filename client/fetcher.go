package client

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// faultRest is the wait before a lane whose pull failed is tried again.
	faultRest = time.Second
	// pullBytes keeps a pull of large payloads well below the backlog at which
	// NATS drops a slow consumer.
	pullBytes = 16 << 20
)

// fetcher carries out an intake's decisions. It speaks the pull protocol
// itself, since nats.go's consumers keep a buffer of fixed size per consumer.
type fetcher struct {
	nc       *nats.Conn
	subjects [lanes]string
	inboxes  [lanes]string
	subs     []*nats.Subscription
	// faults holds a failed pull's cause until someone has looked into it.
	faults chan error

	mu         sync.Mutex
	ready      sync.Cond
	in         intake
	reconnects uint64
	stopped    bool
}

func newFetcher(s *Subscriber) (*fetcher, error) {
	nc := s.c.nc
	f := &fetcher{nc: nc, faults: make(chan error, 1), in: intake{concurrency: s.concurrency}, reconnects: nc.Stats().Reconnects}
	f.ready.L = &f.mu
	for l := range lanes {
		f.subjects[l] = jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + s.c.ns.Stream() + "." + s.consumerName(l)
		f.inboxes[l] = nc.NewInbox() + "."
		sub, err := nc.Subscribe(f.inboxes[l]+"*", func(msg *nats.Msg) { f.receive(l, msg) })
		if err != nil {
			f.stop()
			return nil, err
		}
		f.subs = append(f.subs, sub)
	}
	return f, nil
}

// work handles one message after another until the fetcher stops.
func (f *fetcher) work(handle func(*nats.Msg)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for now := time.Now(); !f.stopped; {
		msg := f.in.take()
		f.advance(now)
		if msg == nil {
			f.ready.Wait()
			now = time.Now()
			continue
		}
		f.mu.Unlock()
		handle(msg)
		took := time.Since(now)
		now = now.Add(took)
		f.mu.Lock()
		f.in.finished(took)
	}
}

// advance sends the pulls that are due and wakes a handler that has work. The
// caller holds the lock.
func (f *fetcher) advance(now time.Time) {
	if f.stopped {
		return
	}
	for l := range lanes {
		if p, ok := f.in.plan(l, now); ok {
			f.send(l, p, now)
		}
	}
	if f.in.next() != nil {
		f.ready.Signal()
	}
}

func (f *fetcher) send(l lane, p pull, now time.Time) {
	body := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true}`, p.batch, pullBytes)
	if p.waiting {
		body = fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, p.batch, pullWait)
	}
	if !f.nc.IsConnected() || f.nc.PublishRequest(f.subjects[l], f.inboxes[l]+strconv.FormatUint(p.id, 10), body) != nil {
		f.in.rest(l, now.Add(tickInterval))
	}
}

// receive takes a stored message, which alone has a reply subject, or the
// status that ends a pull.
func (f *fetcher) receive(l lane, msg *nats.Msg) {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.advance(now)
	if msg.Reply != "" {
		f.in.arrived(l, msg, now)
		return
	}
	id, _ := strconv.ParseUint(strings.TrimPrefix(msg.Subject, f.inboxes[l]), 10, 64)
	switch status, why := msg.Header.Get("Status"), msg.Header.Get("Description"); {
	case status == "404", status == "408":
		f.in.ended(l, id, true)
	case why == "Batch Completed", why == "Message Size Exceeds MaxBytes":
		f.in.ended(l, id, false)
	default:
		f.fail(l, now, strings.TrimSpace("NATS answered "+status+" "+why))
	}
}

func (f *fetcher) fail(l lane, now time.Time, cause string) {
	f.in.rest(l, now.Add(faultRest))
	select {
	case f.faults <- fmt.Errorf("%s: %s", f.subjects[l], cause):
	default:
	}
}

// tick replaces pulls that were lost, and hands back messages that are stuck
// behind slow handlers, for another member to take.
func (f *fetcher) tick(now time.Time) {
	if !f.nc.IsConnected() {
		return
	}
	reconnects := f.nc.Stats().Reconnects
	f.mu.Lock()
	defer f.mu.Unlock()
	for l := range lanes {
		switch {
		case reconnects != f.reconnects:
			f.in.rest(l, now)
		case f.in.lost(l, now):
			f.fail(l, now, "no answer; NATS is busy, or this user may not publish there")
		}
		handBack(f.in.overdue(l, now))
	}
	f.reconnects = reconnects
	f.advance(now)
}

// stop takes no more messages, and hands back those that have not started.
func (f *fetcher) stop() {
	f.mu.Lock()
	f.stopped = true
	f.ready.Broadcast()
	f.mu.Unlock()

	for _, sub := range f.subs {
		closed := sub.StatusChanged(nats.SubscriptionClosed)
		if sub.Drain() == nil {
			select {
			case <-closed:
			case <-time.After(pullSlack):
			}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, q := range f.in.queues {
		handBack(q.held)
	}
}

// handBack ignores errors: what NATS does not get back it redelivers after the ack wait.
func handBack(held []delivery) {
	for _, d := range held {
		_ = d.msg.Nak()
	}
}
