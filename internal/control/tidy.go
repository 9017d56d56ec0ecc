package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/health"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const purgesInPass = 1000

// Finished has a schedule deleted, unless it is changed first. It never blocks.
func (c *Control) Finished(d *catalog.Def) {
	c.finished.Put(d)
	c.tidy.Send()
}

// tidyUp deletes finished schedules, reports entries written by hand, and
// removes the old revisions of deleted names once no shard needs them.
func (c *Control) tidyUp(ctx context.Context) {
	for c.tidy.Wait(ctx, loop.Beat(time.Second)) {
		var all errgroup.Group
		all.SetLimit(namesAtOnce / 8)
		for _, d := range c.finished.Take(c.finished.Len()) {
			all.Go(func() error {
				_, err := c.Save(ctx, Change{Verb: schemas.VerbDelete, Name: d.Name, IfRevision: strconv.FormatUint(d.Revision, 10)})
				if err == nil || refusal(err) != nil {
					return nil
				}
				c.finished.Put(d)
				return err
			})
		}
		all.Go(func() error {
			reports := c.handWritten.Take(c.handWritten.Len())
			for i, r := range reports {
				if err := c.reject(ctx, r); err != nil {
					c.handWritten.Put(reports[i:]...)
					return err
				}
			}
			return nil
		})
		if c.leading.Load() {
			all.Go(func() error { return c.purgeSome(ctx) })
		}
		c.Monitor.Report(health.Tidying, all.Wait())
	}
}

func (c *Control) purgeSome(ctx context.Context) error {
	purged, err := c.Streams.Purge(ctx, c.Catalog.Deletions(c.Emitter.Settled(), purgesInPass))
	if err != nil || purged < purgesInPass/2 {
		return err
	}
	defer c.tidy.Send()
	return c.Definitions(ctx) // or the next pass would find the same ones
}

func rejection(id, name string, m stream.Message, why *schemas.Error) schemas.Rejected {
	return schemas.Rejected{
		ID: id + "@" + strconv.FormatInt(m.Time.UnixNano(), 36), Name: strings.ToValidUTF8(name, "?"),
		Subject: strings.ToValidUTF8(m.Subject, "?"), PublishedAt: m.Time.UTC(), Error: why,
	}
}

// reject publishes a refusal, unless it or a later one of its sort is on record already.
func (c *Control) reject(ctx context.Context, r schemas.Rejected) error {
	name := strings.NewReplacer("*", "_", ">", "_").Replace(r.Name)
	if name == "" || len(name) > 5*schemas.MaxNameBytes || strings.Count(name, ".") > 2*schemas.MaxNameTokens {
		name = "_"
	}
	subject := c.Streams.Namespace.Subject(schemas.TopicRejected, name)
	body, err := schemas.Marshal(r)
	if err != nil {
		return fmt.Errorf("encode a rejection: %w", err)
	}
	for {
		m, err := c.Streams.Events.Last(ctx, subject)
		if err != nil {
			return err
		}
		var last schemas.Rejected
		if json.Unmarshal(m.Body, &last) == nil && (last.ID == r.ID || last.Name == r.Name && strings.HasPrefix(last.ID, r.ID[:1]) &&
			last.PublishedAt.After(r.PublishedAt) && last.PublishedAt.Before(c.Now())) {
			return nil
		}
		if _, err = c.Streams.Events.Append(ctx, &nats.Msg{Subject: subject, Header: nats.Header{}, Data: body}, m.Seq); !errors.Is(err, stream.ErrMoved) {
			return err
		}
	}
}
