package history

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const (
	// longestScan is how many messages one search may read in a row.
	longestScan = 2000
	// farApart is the distance in sequences from which it pays to ask whether
	// anything lies between a subject's ends.
	farApart = 10_000
)

// reader is one request's view of a name's subjects. After an error it finds
// nothing more, so callers check err once, at the end.
type reader struct {
	Of
	ctx context.Context
	err error
	// partial means that a search gave up at longestScan.
	partial bool

	// head is the stream's last sequence before any subject was looked at.
	head uint64
	// keptSince is the instant from which the stream has every event.
	keptSince int64

	live, catchUp, missed, skipped, cancel, rejected, notes, asked subject

	// requests holds what has been read of asked: all from the sequence requestsFrom on.
	requests     []*event
	requestsFrom uint64
}

// subject is one literal subject. Its ends are nil if it is empty.
type subject struct {
	r           *reader
	topic       schemas.Topic
	first, last *event
	// pair means that nothing lies between the ends. NATS finds those at once,
	// but would open every file between them to look.
	pair bool
}

func (r *reader) subjects() []*subject {
	return []*subject{&r.live, &r.catchUp, &r.missed, &r.skipped, &r.cancel, &r.rejected, &r.notes, &r.asked}
}

// open finds the ends of each subject. It fails if the name has neither a
// schedule nor an event.
func (o Of) open(ctx context.Context) (*reader, error) {
	info, err := o.Events.Info(ctx)
	if info == nil {
		return nil, err
	}
	r := &reader{Of: o, ctx: ctx, head: info.State.LastSeq, requestsFrom: math.MaxUint64, keptSince: info.Created.UnixMicro()}
	if state := info.State; state.Msgs == 0 {
		r.keptSince = max(r.keptSince, state.LastTime.UnixMicro())
	} else if state.FirstSeq > 1 {
		r.keptSince = state.FirstTime.UnixMicro()
	}
	r.live.topic, r.catchUp.topic = schemas.TopicLive, schemas.TopicCatchUp
	r.notes.topic, r.asked.topic = progress.TopicNote, progress.TopicAsked
	r.missed.topic, r.skipped.topic = schemas.TopicMissed, schemas.TopicSkipped
	r.cancel.topic, r.rejected.topic = schemas.TopicCancel, schemas.TopicRejected

	subjects := r.subjects()
	errs := make([]error, len(subjects))
	var all sync.WaitGroup
	for i, s := range subjects {
		s.r = r
		all.Go(func() { errs[i] = s.findEnds() })
	}
	all.Wait()
	known := o.Def != nil
	for _, s := range subjects {
		known = known || s.last != nil
	}
	if err := errors.Join(errs...); err != nil || known {
		return r, err
	}
	return nil, control.NotFound(catalog.Key(o.Name))
}

func (s *subject) name() string { return s.r.Namespace.Subject(s.topic, s.r.Name) }

func (s *subject) decode(m stream.Message) *event {
	if m.Seq == 0 {
		return nil
	}
	zone := time.UTC
	if s.r.Def != nil {
		zone = s.r.Def.Timing.Location()
	}
	return decode(s.topic, s.r.Name, m, zone)
}

func (s *subject) findEnds() error {
	ctx, events := s.r.ctx, s.r.Events
	last, err := events.Last(ctx, s.name())
	if last.Seq == 0 {
		return err
	}
	first, err := events.Next(ctx, s.name(), stream.Place{Seq: 1})
	if first.Seq == 0 || first.Seq > last.Seq {
		return err // it has just aged out
	}
	s.first, s.last = s.decode(first), s.decode(last)
	if last.Seq-first.Seq < farApart {
		return nil
	}
	count, err := events.Count(ctx, s.name())
	s.pair = count == 2
	return err
}

// from returns the first event at or after a sequence, or nil.
func (s *subject) from(seq uint64) *event {
	switch {
	case s.last == nil || seq > s.last.seq || s.r.err != nil:
		return nil
	case seq <= s.first.seq:
		return s.first
	case seq == s.last.seq || s.pair:
		return s.last
	}
	return s.get(stream.Place{Seq: seq})
}

// since returns the first event at or after a time, or nil.
func (s *subject) since(t time.Time) *event {
	switch {
	case s.last == nil || t.After(s.last.At.Time) || s.r.err != nil:
		return nil
	case !t.After(s.first.At.Time):
		return s.first
	case s.pair:
		return s.last
	}
	return cmp.Or(s.get(stream.Place{Time: t.UTC()}), s.last)
}

func (s *subject) get(from stream.Place) *event {
	var m stream.Message
	m, s.r.err = s.r.Events.Next(s.r.ctx, s.name(), from)
	return s.decode(m)
}

// scan yields e and what follows it.
func (s *subject) scan(e *event) iter.Seq[*event] {
	return func(yield func(*event) bool) {
		for n := 0; e != nil && yield(e); n++ {
			if n == longestScan {
				s.r.partial = true
				return
			}
			e = s.from(e.seq + 1)
		}
	}
}
