package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/belfry/belfry/schemas"
)

// eventsEach is how many events each schedule has in the case reads.
const eventsEach = 10

// reads times each reading verb here, and in a small namespace with as long a history for each schedule.
func (b *belfry) reads(ctx context.Context, dues []time.Time) error {
	small, err := b.s.newShared(ctx, few, nil)
	if err != nil {
		return err
	}
	smallDues, err := small.fill(ctx, nil, eventsEach)
	if err != nil {
		return err
	}
	events, err := b.end(ctx, ns.Stream())
	if err != nil {
		return err
	}
	b.s.logf("the stream holds %s events", count(int(events)))
	for _, verb := range []schemas.Verb{schemas.VerbGet, schemas.VerbList, schemas.VerbHistory, schemas.VerbExplain, schemas.VerbStatus} {
		result := row{
			figure: fmt.Sprintf("%s with %s schedules, against %s", verb, count(b.users), count(few)), unit: seconds,
			score: belfryOverBaseline, target: target{most: 3},
		}
		err := b.s.meter(ctx, string(verb), func() error {
			return alternate(b.s.Runs,
				trial{&result.belfry, typical(func() error { return b.ask(ctx, verb, dues) })},
				trial{&result.baseline, typical(func() error { return small.ask(ctx, verb, smallDues) })})
		}, b.site)
		if err != nil {
			return fmt.Errorf("%s: %w", verb, err)
		}
		b.s.report(result)
	}
	return nil
}

// typical gives the median time of a call: of 101, or of as many as two seconds allow.
func typical(call func() error) func() (float64, error) {
	return func() (float64, error) {
		var took samples
		for began := time.Now(); len(took) < 101 && time.Since(began) < 2*time.Second; {
			one, err := stopwatch(call)
			if err != nil {
				return 0, err
			}
			took = append(took, one)
		}
		return took.median(), nil
	}
}

// ask calls a verb for a random job, which fired at each of dues, and checks the answer.
func (b *belfry) ask(ctx context.Context, verb schemas.Verb, dues []time.Time) error {
	name := b.s.name(jobs, b.s.rand.IntN(b.users))
	check := func(right bool, answer any, err error) error {
		if err == nil && !right {
			return fmt.Errorf("a wrong answer about %s: %+v", name, answer)
		}
		return err
	}
	switch verb {
	case schemas.VerbGet:
		view, err := b.api.Get(ctx, name)
		return check(view.LastFiredAt != nil, view, err)
	case schemas.VerbList:
		page, err := b.api.ListPage(ctx, "", schemas.ListRequest{})
		return check(len(page.Schedules) >= min(b.users, schemas.DefaultLimit), page, err)
	case schemas.VerbHistory:
		// A slow page ends early, with a cursor, so the time is that of all the entries.
		var entries []schemas.Entry
		for entry, err := range b.api.History(ctx, name, schemas.Page{}) {
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
		return check(len(entries) >= len(dues), entries, nil)
	case schemas.VerbExplain:
		reply, err := b.api.Explain(ctx, name, schemas.ExplainRequest{At: dues[b.s.rand.IntN(len(dues))].Format(time.RFC3339)})
		return check(reply.Outcome == schemas.OutcomeFired, reply, err)
	default:
		status, err := b.api.Status(ctx)
		return check(status.Attended && status.Schedules >= b.users, status, err)
	}
}
