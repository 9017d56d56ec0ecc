package history

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// fileBytes is the size of NATS's files for a stream of 32 MB or more.
const fileBytes = 8 << 20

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
	// perFile is about how many events one of NATS's files holds.
	perFile uint64
	// keptSince is the instant from which the stream has every event.
	keptSince int64

	live, catchUp, missed, skipped, cancel, rejected, notes, asked subject

	// line holds the kept revisions, once they have been read.
	line progress.Timeline
	// requests holds what has been read of asked: all from the sequence requestsFrom on.
	requests     []*event
	requestsFrom uint64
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
	r.perFile = max(1, fileBytes*info.State.Msgs/max(info.State.Bytes, 1))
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

// unavailable words a failure to read, which changed nothing.
func unavailable(err error) error {
	if _, refused := errors.AsType[*schemas.Error](err); refused || err == nil {
		return err
	}
	return schemas.CodeUnavailable.Errorf("", "the events could not be read in time; try again: %v", err)
}
