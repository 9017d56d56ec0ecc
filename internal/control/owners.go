package control

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/emitter"
	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const (
	commandPatience = 4 * time.Second
	peekPatience    = 500 * time.Millisecond
)

// ownerRequest is a command, or a question about some names.
type ownerRequest struct {
	Command *Command `json:"command,omitempty"`
	Names   []string `json:"names,omitempty"`
}

type ownerReply struct {
	NotOwner bool           `json:"not_owner,omitempty"`
	Unheard  bool           `json:"unheard,omitempty"`
	Error    *schemas.Error `json:"error,omitempty"`
	Progress []Progress     `json:"progress,omitempty"`
}

// Progress is what a view shows of a schedule's progress.
type Progress struct {
	// Created tells which schedule of that name it is of.
	Created    int64             `json:"created,omitempty"`
	Attended   bool              `json:"attended,omitempty"`
	LastFired  int64             `json:"last_fired,omitempty"`
	LastResult schemas.RunStatus `json:"last_result,omitempty"`
	LastError  string            `json:"last_error,omitempty"`
	Failures   int               `json:"failures,omitempty"`
	Open       int               `json:"open,omitempty"`
	Queued     int               `json:"queued,omitempty"`
	Backlog    int               `json:"backlog,omitempty"`
}

func sumUp(rows []progress.Row, attended bool) []Progress {
	all := make([]Progress, len(rows))
	for i, row := range rows {
		m := row.Extra()
		all[i] = Progress{row.Created, attended, row.LastFired, m.LastResult, m.LastError, m.Failures, len(m.Runs), len(m.Queue), row.Backlog()}
	}
	return all
}

// Progress returns that of names in one shard: from the owner, or else as Redis
// last heard, or else empty.
func (c *Control) Progress(ctx context.Context, shard int, names []string) []Progress {
	asking, cancel := context.WithTimeout(ctx, peekPatience)
	defer cancel()
	if reply, err := c.askOwner(asking, shard, ownerRequest{Names: names}); err == nil && len(reply.Progress) == len(names) {
		return reply.Progress
	}
	asking, cancel = context.WithTimeout(ctx, peekPatience)
	defer cancel()
	if rows, err := c.Store.Rows(asking, shard, names); err == nil {
		return sumUp(rows, false)
	}
	return make([]Progress, len(names))
}

// Do checks a run or a backfill, and has the schedule's owner carry it out.
func (c *Control) Do(ctx context.Context, change Change) (Command, error) {
	if err := c.Changes(ctx); err != nil {
		return Command{}, err
	}
	change.At = time.UnixMicro(c.Monitor.Now())
	return c.ask(ctx, change, catalog.Position{}, c.catalogHead(change.Key()).Entry)
}

func (c *Control) ask(ctx context.Context, change Change, at catalog.Position, head catalog.Entry) (Command, error) {
	cmd, err := c.Command(change, at, head)
	if err != nil {
		return cmd, err
	}
	ctx, cancel := context.WithTimeout(ctx, commandPatience)
	defer cancel()
	for {
		reply, err := c.askOwner(ctx, catalog.ShardOf(cmd.Name), ownerRequest{Command: &cmd})
		var notYet error
		switch {
		case err != nil:
			return cmd, unsure(err)
		case reply.Error != nil:
			return cmd, reply.Error
		case reply.NotOwner:
			notYet = emitter.ErrNotOwner
		case reply.Unheard:
			notYet = errUnheard
		default:
			return cmd, nil
		}
		if !loop.Sleep(ctx, 20*time.Millisecond) {
			return cmd, schemas.CodeUnavailable.Errorf("", "%v, so nothing was done: try again", notYet)
		}
	}
}

func unsure(err error) *schemas.Error {
	return schemas.CodeUnavailable.Errorf("", "it is not known whether this was done, so look at history before you try again: %v", err)
}

func (c *Control) shardSubject(shard int) string {
	return c.Streams.Namespace.Subject("peer.shard", strconv.Itoa(shard))
}

func (c *Control) askOwner(ctx context.Context, shard int, req ownerRequest) (reply ownerReply, err error) {
	if c.serving[shard].Load() != nil {
		return c.answer(ctx, shard, req), nil
	}
	body, err := schemas.Marshal(req)
	if err != nil {
		return reply, fmt.Errorf("encode a request to the owner: %w", err)
	}
	m, err := c.Streams.Conn.RequestWithContext(ctx, c.shardSubject(shard), body)
	if errors.Is(err, nats.ErrNoResponders) {
		return ownerReply{NotOwner: true}, nil
	}
	if err == nil {
		err = jsonv2.Unmarshal(m.Data, &reply)
	}
	return reply, err
}

func (c *Control) answer(ctx context.Context, shard int, req ownerRequest) (reply ownerReply) {
	cmd := req.Command
	if cmd == nil {
		rows, attended, err := c.Emitter.Peek(ctx, shard, req.Names)
		return ownerReply{NotOwner: err != nil, Progress: sumUp(rows, attended)}
	}
	if c.bucket.Reach(ctx, cmd.Revision) != nil {
		return ownerReply{NotOwner: true}
	}
	var verdict error
	switch err := c.Emitter.Do(ctx, shard, func(s *emitter.Shard, now int64) { verdict = cmd.Carry(s, now) }); {
	case errors.Is(err, emitter.ErrNotOwner):
		return ownerReply{NotOwner: true}
	case err != nil:
		return ownerReply{Error: unsure(err)}
	}
	return ownerReply{Error: refusal(verdict), Unheard: errors.Is(verdict, errUnheard)}
}

// Owned starts or stops answering other replicas for a shard.
func (c *Control) Owned(shard int, owned bool) {
	if shard == 0 {
		c.leading.Store(owned)
		c.drain.Send()
	}
	var sub *nats.Subscription
	if owned {
		// This fails only on a closed connection, when nobody can ask anyway.
		sub, _ = c.Streams.Conn.QueueSubscribe(c.shardSubject(shard), "owner", func(m *nats.Msg) { go c.serve(shard, m) })
	}
	if old := c.serving[shard].Swap(sub); old != nil {
		_ = old.Drain()
	}
}

func (c *Control) serve(shard int, m *nats.Msg) {
	var req ownerRequest
	if !stream.IsInbox(m.Reply) || jsonv2.Unmarshal(m.Data, &req, catalog.Verbatim) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandPatience)
	defer cancel()
	if body, err := schemas.Marshal(c.answer(ctx, shard, req)); err == nil {
		_ = m.Respond(body) // the asker's time-out covers a lost reply
	}
}
