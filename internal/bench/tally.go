package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

var (
	errAbsent   = errors.New("events are absent")
	errExcluded = errors.New("an event that should not be there")
)

// A tally checks that the stream holds one event for each of n numbered names
// at each due time, and keeps how late each was.
type tally struct {
	prefix   string   // of the subjects that it counts
	excluded []string // prefixes on which an event for one of its due times is a fault
	n        int
	dues     []time.Time
	want     int

	seen      []bool
	late      []samples // for each due time, in seconds
	got, size int
}

// expect makes a tally of the subjects under prefix. Events that name no
// occurrence count from the first due time.
func expect(prefix string, n int, dues ...time.Time) *tally {
	want := n * len(dues)
	return &tally{prefix: prefix + ".", n: n, dues: dues, want: want, seen: make([]bool, want), late: make([]samples, len(dues))}
}

// expectLive is for a family of schedules that fire live, and in no other way.
func expectLive(family string, n int, dues ...time.Time) *tally {
	return expect(ns.Subject(schemas.TopicLive, family), n, dues...).
		exclude(family, schemas.TopicCatchUp, schemas.TopicMissed, schemas.TopicSkipped)
}

func (t *tally) exclude(family string, topics ...schemas.Topic) *tally {
	for _, topic := range topics {
		t.excluded = append(t.excluded, ns.Subject(topic, family)+".")
	}
	return t
}

// add takes any event, and passes over those outside its names and its span of time.
func (t *tally) add(subject string, size int, due, stored time.Time) error {
	if due.IsZero() {
		due = t.dues[0]
	}
	if due.Before(t.dues[0]) || due.After(t.dues[len(t.dues)-1]) {
		return nil
	}
	if !strings.HasPrefix(subject, t.prefix) {
		if slices.ContainsFunc(t.excluded, func(prefix string) bool { return strings.HasPrefix(subject, prefix) }) {
			return fmt.Errorf("%w: %s for %s", errExcluded, subject, due)
		}
		return nil
	}
	run, isDue := slices.BinarySearchFunc(t.dues, due, time.Time.Compare)
	i, err := number(subject)
	switch {
	case err != nil || i >= t.n || !isDue:
		return fmt.Errorf("%s is not due at %s", subject, due)
	case t.seen[run*t.n+i]:
		return fmt.Errorf("%s came twice for %s", subject, due)
	case stored.Before(due):
		return fmt.Errorf("%s came %s early", subject, due.Sub(stored))
	}
	t.seen[run*t.n+i] = true
	t.late[run] = append(t.late[run], stored.Sub(due).Seconds())
	t.got++
	t.size += size
	return nil
}

func (t *tally) check() error {
	switch {
	case t.got < t.want:
		return fmt.Errorf("%w: %d of %d came on %s>", errAbsent, t.got, t.want, t.prefix)
	case t.got > t.want:
		return fmt.Errorf("%d came on %s>, and only %d should", t.got, t.prefix, t.want)
	}
	return nil
}

// each gives a quantile of lateness for each due time.
func (t *tally) each(q float64) (runs samples) {
	for _, late := range t.late {
		runs = append(runs, late.quantile(q))
	}
	return runs
}

// overall gives a quantile of lateness over all due times.
func (t *tally) overall(q float64) float64 { return slices.Concat(t.late...).quantile(q) }

// verify reads the event stream after a sequence into the tallies.
func (at *site) verify(ctx context.Context, after uint64, tallies ...*tally) error {
	return at.read(ctx, ns.Stream(), after, rig.Patience, tallies...)
}

// read feeds the tallies with a stream from after a sequence to its end. If
// events are still absent it waits for them, for as long as wait.
func (at *site) read(ctx context.Context, stream string, after uint64, wait time.Duration, tallies ...*tally) error {
	end, err := at.end(ctx, stream)
	if err != nil {
		return err
	}
	consumer, err := at.js.OrderedConsumer(ctx, stream, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return err
	}
	msgs, err := consumer.Messages(jetstream.PullMaxMessages(pipeline))
	if err != nil {
		return err
	}
	defer msgs.Stop()
	defer context.AfterFunc(ctx, msgs.Stop)()
	limit := time.AfterFunc(patience, msgs.Stop)
	defer limit.Stop()

	for seq := after; seq < end || slices.ContainsFunc(tallies, func(t *tally) bool { return t.got < t.want }); {
		if seq == end {
			limit.Reset(wait)
		}
		msg, err := msgs.Next()
		if err != nil && seq >= end && ctx.Err() == nil {
			break
		}
		if err == nil {
			seq, err = at.feed(msg, tallies)
		}
		if err != nil {
			return fmt.Errorf("read %s of %s: %w", stream, at.label, err)
		}
	}
	for _, t := range tallies {
		if err := t.check(); err != nil {
			return fmt.Errorf("%s: %w", at.label, err)
		}
	}
	return nil
}

func (at *site) feed(msg jetstream.Msg, tallies []*tally) (seq uint64, err error) {
	meta, err := msg.Metadata()
	if err != nil {
		return 0, err
	}
	due := at.due(msg, meta.Timestamp)
	for _, t := range tallies {
		err = errors.Join(err, t.add(msg.Subject(), len(msg.Data()), due, meta.Timestamp))
	}
	return meta.Sequence.Stream, err
}

// dueInBody finds a trigger's occurrence, or a missed span's first. It does not
// decode the whole body, since a case reads up to tens of millions.
func dueInBody(msg jetstream.Msg, _ time.Time) (due time.Time) {
	for _, key := range []string{`"scheduled_for":"`, `"from":"`} {
		if _, rest, ok := bytes.Cut(msg.Data(), []byte(key)); ok {
			text, _, _ := bytes.Cut(rest, []byte(`"`))
			if due.UnmarshalText(text) == nil {
				break
			}
		}
	}
	return due
}

// everySecond lists the whole seconds from first up to, and without, end.
func everySecond(first, end time.Time) (dues []time.Time) {
	for t := first; t.Before(end); t = t.Add(time.Second) {
		dues = append(dues, t)
	}
	return dues
}
