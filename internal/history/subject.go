package history

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const (
	// longestScan is how many messages one search may read in a row.
	longestScan = 2000
	// mostLocated is the most events of a subject that are fetched ahead of need.
	mostLocated = 100
)

// subject is one literal subject. Its ends are nil if it is empty.
//
// NATS finds the ends, and a time, at once. To find what follows an event it
// opens every file up to the next one, and takes no message meanwhile. So where
// events are few and far apart, they are counted and found without that.
type subject struct {
	r           *reader
	topic       schemas.Topic
	first, last *event
	// count and apart, the mean distance between events, are 0 unless the ends are far apart.
	count, apart uint64
	// all holds every event, if they are known.
	all []*event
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
	if last.Seq-first.Seq < s.r.perFile {
		return nil
	}
	if s.count, err = events.Count(ctx, s.name()); s.count == 2 {
		s.all = []*event{s.first, s.last}
	}
	s.apart = (s.last.seq - s.first.seq) / max(s.count, 1)
	return err
}

// locate looks for a sparse subject's events at the schedule's own times, once.
// If the count shows that they are all, no file between them is ever opened.
func (s *subject) locate() {
	count := s.count
	if s.count = 0; count <= 2 || count > mostLocated || s.apart < s.r.perFile {
		return
	}
	from := s.first.At.UnixMicro()
	times := dueTimes(s.r.lineSince(from), from, s.last.At.UnixMicro(), int(count)+1)
	if n := uint64(len(times)); n > count || n+2 < count {
		return
	}
	all := []*event{s.first}
	for _, due := range times {
		if e := s.since(time.UnixMicro(due).Add(-skew)); e != nil && e.seq > all[len(all)-1].seq && e.seq < s.last.seq {
			all = append(all, e)
		}
	}
	if all = append(all, s.last); uint64(len(all)) == count {
		s.all = all
	}
}

// from returns the first event at or after a sequence, or nil.
func (s *subject) from(seq uint64) *event {
	switch {
	case s.last == nil || seq > s.last.seq || s.r.err != nil:
		return nil
	case seq <= s.first.seq:
		return s.first
	case seq == s.last.seq:
		return s.last
	case s.all != nil:
		return s.all[slices.IndexFunc(s.all, func(e *event) bool { return e.seq >= seq })]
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
	case s.all != nil:
		return s.all[slices.IndexFunc(s.all, func(e *event) bool { return !t.After(e.At.Time) })]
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
