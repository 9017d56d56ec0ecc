package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/faults/check"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// judge sets the horizon and reads the whole stream. While something due by
// then is absent it reads on, since the site is healthy and may just be slow.
func (s *site) judge(ctx context.Context) (*Result, error) {
	s.ledger.Horizon = time.Now()
	s.journal.Print("horizon")
	result := &Result{Config: s.Config, Kinds: s.faults, LongestWait: s.longestWait, lateness: newLateness()}
	for _, entry := range s.ledger.Schedules {
		result.Changes += len(entry.Changes)
	}
	checker := check.New(&s.ledger)
	checker.OnLive = func(entry *check.Schedule, due, stored time.Time) {
		if entry.Run == nil && !due.After(s.ledger.Horizon) {
			result.lateness.add(due, stored.Sub(due))
		}
	}
	var read uint64
	var deadline time.Time
	for {
		var err error
		if read, err = s.read(ctx, read, nil, checker.Event); err != nil {
			return nil, err
		}
		views, err := s.list(ctx)
		if err != nil {
			return nil, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(rig.Patience / 2)
		}
		var complete bool
		if result.Report, complete = checker.Finish(views); complete || time.Now().After(deadline) {
			break
		}
		sleep(ctx, time.Second)
	}
	for _, v := range result.Examples {
		evidence, err := s.evidence(ctx, v)
		if err != nil {
			evidence += fmt.Sprintf("  the evidence is cut short: %v\n", err)
		}
		result.Evidence = append(result.Evidence, evidence)
	}
	return result, nil
}

// read passes on the public events after a sequence, up to the stream's present
// end, and returns the last sequence read. subjects, if any, narrow it.
func (s *site) read(ctx context.Context, after uint64, subjects []string, use func(check.Event)) (uint64, error) {
	var consumer jetstream.Consumer
	err := rig.Until(func() (err error) {
		consumer, err = s.js.OrderedConsumer(context.WithoutCancel(ctx), ns.Stream(), jetstream.OrderedConsumerConfig{
			FilterSubjects: subjects, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1, InactiveThreshold: 30 * time.Second,
		})
		return err
	})
	if err != nil || consumer.CachedInfo().NumPending == 0 {
		return after, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(10_000))
	if err != nil {
		return after, err
	}
	defer messages.Stop()
	idle := time.AfterFunc(rig.Patience, messages.Stop)
	defer idle.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for n := 0; ; n++ {
		msg, err := messages.Next()
		if err != nil {
			return after, fmt.Errorf("read the stream after sequence %d: %w", after, err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return after, err
		}
		if n%1000 == 0 {
			idle.Reset(rig.Patience)
		}
		after = meta.Sequence.Stream
		if topic, name, ok := ns.Split(msg.Subject()); ok {
			use(check.Event{Topic: topic, Name: name, Stored: meta.Timestamp, Body: msg.Data()})
		}
		if meta.NumPending == 0 {
			return after, nil
		}
	}
}

func (s *site) list(ctx context.Context) (views map[string]schemas.View, err error) {
	err = rig.Until(func() error {
		views = map[string]schemas.View{}
		for view, err := range s.client.List(context.WithoutCancel(ctx), "", schemas.ListRequest{Page: schemas.Page{Limit: schemas.MaxLimit}}) {
			if err != nil {
				return fmt.Errorf("list the schedules: %w", err)
			}
			views[view.Name] = view
		}
		return nil
	})
	return views, err
}

// evidence shows a violation with the schedule's changes, and its events and the faults of that time.
func (s *site) evidence(ctx context.Context, v check.Violation) (string, error) {
	var text strings.Builder
	fmt.Fprintln(&text, v)
	from, to := time.Unix(v.At-8, 0), time.Unix(v.At+20, 0)
	if entry := s.ledger.Schedules[v.Schedule]; entry != nil {
		fmt.Fprintf(&text, "  policy %s, run %+v\n", entry.Policy, entry.Run)
		tables := map[string]bool{"": true}
		for i, c := range entry.Changes {
			fmt.Fprintf(&text, "  change %d: %v\n", i, c)
			if !tables[c.Timetable] {
				tables[c.Timetable] = true
				for _, revision := range s.ledger.Timetables[c.Timetable] {
					fmt.Fprintf(&text, "    timetable %s: %v\n", c.Timetable, revision)
				}
			}
		}
	}
	journal, err := os.ReadFile(filepath.Join(s.Dir, journalName))
	if err != nil {
		return text.String(), err
	}
	for line := range strings.Lines(string(journal)) {
		if line >= check.Clock(from) && line <= check.Clock(to) {
			text.WriteString("  fault " + line)
		}
	}
	var subjects []string
	for _, topic := range schemas.Topics {
		subjects = append(subjects, ns.Subject(topic, v.Schedule))
	}
	_, err = s.read(ctx, 0, subjects, func(e check.Event) {
		if e.Stored.After(from) && e.Stored.Before(to) {
			fmt.Fprintf(&text, "  event %s %s %s\n", check.Clock(e.Stored), e.Topic, e.Body)
		}
	})
	return text.String(), err
}
