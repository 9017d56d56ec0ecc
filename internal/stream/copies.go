package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/progress"
)

// Copies keeps whole checkpoints in a NATS object store, for when Redis is
// behind or empty. An object's first line is the header, as is its description.
type Copies struct{ store jetstream.ObjectStore }

// Copies returns the namespace's checkpoint copies.
func (s *Streams) Copies() Copies { return Copies{s.copies} }

func copyName(shard int) string { return "shard-" + strconv.Itoa(shard) }

// Header returns the header of a shard's copy, or the zero Header.
func (c Copies) Header(ctx context.Context, shard int) (progress.Header, error) {
	info, err := c.store.GetInfo(ctx, copyName(shard))
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return progress.Header{}, nil
	}
	if err != nil {
		return progress.Header{}, fmt.Errorf("look for a checkpoint copy: %w", c.cause(ctx, err))
	}
	return progress.DecodeHeader(info.Description)
}

// Load returns a shard's copy.
func (c Copies) Load(ctx context.Context, shard int) (cp progress.Checkpoint, err error) {
	data, err := c.store.GetBytes(ctx, copyName(shard))
	if err != nil {
		return cp, fmt.Errorf("load a checkpoint copy: %w", err)
	}
	header, rows, _ := bytes.Cut(data, []byte{'\n'})
	if cp.Header, err = progress.DecodeHeader(string(header)); err == nil {
		cp.Rows, err = progress.DecodeRows(rows)
	}
	return cp, err
}

// Save replaces a shard's copy with a whole checkpoint.
func (c Copies) Save(ctx context.Context, shard int, cp progress.Checkpoint) error {
	header := cp.Encode()
	data := io.MultiReader(strings.NewReader(header+"\n"), bytes.NewReader(progress.EncodeRows(cp.Rows)))
	if _, err := c.store.Put(ctx, jetstream.ObjectMeta{Name: copyName(shard), Description: header}, data); err != nil {
		return fmt.Errorf("save a checkpoint copy: %w", c.cause(ctx, err))
	}
	return nil
}

// cause tells a deleted store, which Open creates again, from one that is slow or away.
func (c Copies) cause(ctx context.Context, err error) error {
	if _, status := c.store.Status(ctx); errors.Is(status, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("the object store %w", ErrReplaced)
	}
	return err
}
