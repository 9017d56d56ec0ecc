package e2e

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/schemas"
)

// feed reads one subject of the event stream from its start.
type feed[T any] struct {
	site
	subject string
}

func (s site) live(name string) feed[schemas.Trigger] {
	return feed[schemas.Trigger]{s, s.ns.Subject(schemas.TopicLive, name)}
}

func (s site) catchUps(name string) feed[schemas.Trigger] {
	return feed[schemas.Trigger]{s, s.ns.Subject(schemas.TopicCatchUp, name)}
}

func (s site) missed(name string) feed[schemas.Missed] {
	return feed[schemas.Missed]{s, s.ns.Subject(schemas.TopicMissed, name)}
}

func (s site) skipped(name string) feed[schemas.Skipped] {
	return feed[schemas.Skipped]{s, s.ns.Subject(schemas.TopicSkipped, name)}
}

func (s site) cancels(name string) feed[schemas.Cancel] {
	return feed[schemas.Cancel]{s, s.ns.Subject(schemas.TopicCancel, name)}
}

func (s site) rejected(name string) feed[schemas.Rejected] {
	return feed[schemas.Rejected]{s, s.ns.Subject(schemas.TopicRejected, name)}
}

// stream waits until a stream exists.
func (s site) stream(name string) (stream jetstream.Stream) {
	s.Helper()
	eventually(s.T, "the stream "+name, func() (bool, any) {
		ctx, cancel := context.WithTimeout(background, 5*time.Second)
		defer cancel()
		var err error
		stream, err = s.js.Stream(ctx, name)
		return err == nil, err
	})
	return stream
}

// until reads to the stream's end, again and again, until it has enough.
func (f feed[T]) until(what string, enough func([]T) bool) (events []T) {
	f.Helper()
	stream, next := f.stream(f.ns.Stream()), uint64(1)
	eventually(f.T, what+" on "+f.subject, func() (bool, any) {
		for {
			msg, err := stream.GetMsg(background, next, jetstream.WithGetMsgSubject(f.subject))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				return enough(events), events[max(0, len(events)-3):]
			}
			if err != nil {
				return false, err
			}
			events, next = append(events, decode[T](f.T, msg.Data)), msg.Sequence+1
		}
	})
	return events
}

// atLeast waits for n events, and returns all that there are.
func (f feed[T]) atLeast(n int) []T {
	f.Helper()
	return f.until("more events", func(events []T) bool { return len(events) >= n })
}

func (f feed[T]) all() []T {
	f.Helper()
	return f.atLeast(0)
}

func (f feed[T]) first() T {
	f.Helper()
	return f.atLeast(1)[0]
}

// has checks how many events there are now.
func (f feed[T]) has(n int) {
	f.Helper()
	if events := f.all(); len(events) != n {
		f.Errorf("%s: want %d events, got %s", f.subject, n, f.json(events))
	}
}

// firedPast waits for a live trigger scheduled after at, and returns all so far.
func (s site) firedPast(name string, at time.Time) []schemas.Trigger {
	s.Helper()
	return s.live(name).until("a trigger after "+stamp(at), func(triggers []schemas.Trigger) bool {
		return len(triggers) > 0 && triggers[len(triggers)-1].ScheduledFor.After(at)
	})
}

// settle gives whatever Belfry might wrongly send for a name the time to
// arrive: it lets that many seconds pass, and then sends a manual run of the name through.
func (s site) settle(name string, seconds int) (others []schemas.Trigger) {
	s.Helper()
	time.Sleep(time.Until(soon(seconds)))
	id := s.run(name, "")
	s.live(name).until("the manual run", func(triggers []schemas.Trigger) bool {
		for i, trigger := range triggers {
			if trigger.ID == id {
				others = triggers[:i]
				return true
			}
		}
		return false
	})
	return others
}

func (s site) keepsPromise(name string) {
	s.Helper()
	s.keptPromise(name, time.Now())
}

// keptPromise waits until a schedule that is due every second has fired past
// a time, and checks that since its first trigger or missed span each
// second has fired exactly once, in order and not early, or has a record.
func (s site) keptPromise(name string, past time.Time) {
	s.Helper()
	triggers := s.firedPast(name, past)
	first, last := triggers[0].ScheduledFor.Unix(), int64(0)
	covered := map[int64]int{}
	for _, trigger := range triggers {
		at := trigger.ScheduledFor.Unix()
		if at <= last || trigger.FiredAt.Before(trigger.ScheduledFor) {
			s.Errorf("%s is early, repeated or out of order: %s", name, s.json(trigger))
		}
		last = at
		covered[at]++
	}
	unserved := map[int64]bool{}
	catchUps := s.catchUps(name).all()
	for _, span := range s.missed(name).all() {
		first = min(first, span.From.Unix())
		equal(s.T, name+": a span's count", span.Count, span.To.Unix()-span.From.Unix()+1)
		for at := span.From.Unix(); at <= span.To.Unix(); at++ {
			covered[at]++
			unserved[at] = true
		}
	}
	for _, trigger := range catchUps {
		if !unserved[trigger.ScheduledFor.Unix()] {
			s.Errorf("%s: a catch-up is repeated or in no span: %s", name, s.json(trigger))
		}
		delete(unserved, trigger.ScheduledFor.Unix())
	}
	for at := first; at <= last; at++ {
		if covered[at] != 1 {
			s.Errorf("%s: %s is accounted for %d times", name, stamp(time.Unix(at, 0)), covered[at])
		}
	}
}

// firedNoneBetween checks that no trigger is scheduled inside the open interval.
func (s site) firedNoneBetween(triggers []schemas.Trigger, from, to time.Time) {
	s.Helper()
	for _, trigger := range triggers {
		if trigger.ScheduledFor.After(from) && trigger.ScheduledFor.Before(to) {
			s.Errorf("nothing was due between %s and %s, but got %s", from, to, s.json(trigger))
		}
	}
}

func scheduledFor(trigger schemas.Trigger) string { return stamp(trigger.ScheduledFor) }
