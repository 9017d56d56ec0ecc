package client

import (
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// A member fetches ahead only what its handlers should finish within
	// horizon, and hands back what has not started after maxHold.
	horizon  = 10 * time.Millisecond
	maxHold  = 100 * time.Millisecond
	maxAhead = 4096

	// pullWait is how long a waiting pull stands, and pullSlack how late the
	// end of any pull may be before it counts as lost, as it is when a server
	// of a cluster dies.
	pullWait  = 3 * time.Second
	pullSlack = 2 * time.Second
)

// pull is a request for messages. A waiting pull asks for one and stands until
// it comes. The other kind takes what is there, up to batch, and ends at once.
type pull struct {
	id      uint64
	batch   int
	waiting bool
	lostAt  time.Time
}

type delivery struct {
	msg *nats.Msg
	at  time.Time
}

// queue is a member's side of one lane.
type queue struct {
	held []delivery
	// open is the one pull in progress; its batch counts down to 0.
	open pull
	// dry is set when a pull has just found the lane empty.
	dry       bool
	restUntil time.Time
}

// intake decides what a member asks for, and which message runs next. It does
// no I/O and reads no clock.
//
// A catch-up starts only while a waiting pull stands on the live lane. That is
// placed only after the lane was found empty, and brings in the next live
// trigger at once, so no catch-up gets ahead of one.
type intake struct {
	concurrency, running int
	queues               [lanes]queue
	pulls                uint64
	// cost is a moving average of the time a message takes. streak counts
	// those finished since a hand-back, so that fetching ahead starts slowly.
	cost   time.Duration
	streak int
}

// ahead is how many messages to hold beyond those that can start at once.
func (in *intake) ahead() int {
	perHandler := int(min(horizon/max(in.cost, 1), maxAhead))
	return min(in.concurrency*perHandler, in.streak, maxAhead)
}

func (in *intake) liveIsEmpty() bool {
	q := &in.queues[live]
	return q.open.batch > 0 && q.open.waiting && len(q.held) == 0
}

// plan returns the pull to send on a lane, if one is due.
func (in *intake) plan(l lane, now time.Time) (pull, bool) {
	q := &in.queues[l]
	if q.open.batch > 0 || q.dry && len(q.held) > 0 || now.Before(q.restUntil) {
		return pull{}, false
	}
	dry, ahead := q.dry, in.ahead()
	q.dry = false
	room := in.concurrency + ahead - in.running - len(q.held)
	if room <= ahead/2 || l == catchUp && !in.liveIsEmpty() {
		return pull{}, false
	}
	in.pulls++
	q.open = pull{id: in.pulls, batch: min(room, maxAhead), lostAt: now.Add(pullSlack)}
	if dry {
		q.open = pull{id: in.pulls, batch: 1, waiting: true, lostAt: now.Add(pullWait + pullSlack)}
	}
	return q.open, true
}

func (in *intake) arrived(l lane, msg *nats.Msg, now time.Time) {
	q := &in.queues[l]
	q.held = append(q.held, delivery{msg, now})
	q.open.batch = max(q.open.batch-1, 0)
}

// ended notes that a pull will bring no more, and whether the lane ran dry.
func (in *intake) ended(l lane, id uint64, dry bool) {
	if q := &in.queues[l]; q.open.id == id {
		q.open.batch, q.dry = 0, dry
	}
}

// lost reports whether a lane's pull should have ended by now.
func (in *intake) lost(l lane, now time.Time) bool {
	open := in.queues[l].open
	return open.batch > 0 && now.After(open.lostAt)
}

// rest forgets a lane's pull, and puts off the next.
func (in *intake) rest(l lane, until time.Time) {
	q := &in.queues[l]
	q.open, q.dry, q.restUntil = pull{}, false, until
}

// next returns the queue whose first message may start now, or nil.
func (in *intake) next() *queue {
	switch {
	case len(in.queues[live].held) > 0:
		return &in.queues[live]
	case len(in.queues[catchUp].held) > 0 && in.liveIsEmpty():
		return &in.queues[catchUp]
	}
	return nil
}

// take gives a free handler its next message, or nil.
func (in *intake) take() *nats.Msg {
	q := in.next()
	if q == nil {
		return nil
	}
	msg := q.held[0].msg
	q.held[0] = delivery{}
	q.held = q.held[1:]
	in.running++
	return msg
}

func (in *intake) finished(took time.Duration) {
	in.running--
	in.streak = min(in.streak+1, maxAhead)
	if in.cost == 0 {
		in.cost = took
	}
	in.cost += (took - in.cost) / 8
}

// overdue gives up a lane's messages if the first has waited too long. No pull
// is open then or just after, so none overtakes them on their way back.
func (in *intake) overdue(l lane, now time.Time) []delivery {
	q := &in.queues[l]
	if len(q.held) == 0 || q.open.batch > 0 || now.Sub(q.held[0].at) < maxHold {
		return nil
	}
	held := q.held
	q.held, in.streak = nil, 0
	in.rest(l, now.Add(maxHold/4))
	return held
}
