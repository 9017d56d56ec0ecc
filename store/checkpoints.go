package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/internal/progress"
)

const fieldsPerCommand = 1000

// ErrBehind means that Redis does not hold the checkpoint that a partial one
// builds on, so that a whole one is needed.
var ErrBehind = errors.New("the last checkpoint is not in Redis")

// ErrSuperseded means that a later owner has written a checkpoint.
var ErrSuperseded = errors.New("a later owner's checkpoint is in Redis")

// Header returns the header of a shard's checkpoint, or the zero Header.
func (s *Store) Header(ctx context.Context, shard int) (progress.Header, error) {
	return readHeader(s.redis.HGet(ctx, s.progressKey(shard), headerField))
}

func readHeader(cmd *redis.StringCmd) (progress.Header, error) {
	if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "WRONGTYPE") {
		return progress.Header{}, fmt.Errorf("read a checkpoint's header from Redis: %w", err)
	}
	return progress.DecodeHeader(cmd.Val())
}

// Load returns a shard's checkpoint.
func (s *Store) Load(ctx context.Context, shard int) (cp progress.Checkpoint, err error) {
	fields, err := s.redis.HGetAll(ctx, s.progressKey(shard)).Result()
	if err != nil {
		return cp, fmt.Errorf("load a checkpoint from Redis: %w", err)
	}
	if cp.Header, err = progress.DecodeHeader(fields[headerField]); err != nil {
		return cp, err
	}
	delete(fields, headerField)
	cp.Rows = make([]progress.Row, 0, len(fields))
	for name, value := range fields {
		row, err := progress.DecodeRow(name, value)
		if err != nil {
			return cp, err
		}
		cp.Rows = append(cp.Rows, row)
	}
	return cp, nil
}

// Rows returns the stored progress of names in one shard, in their order. A
// name that has none gets a row whose Created is 0.
func (s *Store) Rows(ctx context.Context, shard int, names []string) ([]progress.Row, error) {
	values, err := s.redis.HMGet(ctx, s.progressKey(shard), names...).Result()
	if err != nil {
		return nil, fmt.Errorf("read progress from Redis: %w", err)
	}
	rows := make([]progress.Row, len(names))
	for i, value := range values {
		if text, ok := value.(string); ok {
			if rows[i], err = progress.DecodeRow(names[i], text); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

// Save writes a checkpoint in one step: a reader sees all of it or none. A
// partial one is written only on top of the checkpoint whose header is last.
func (s *Store) Save(ctx context.Context, shard int, cp progress.Checkpoint, last progress.Header) error {
	key, draft := s.progressKey(shard), s.draftKey(shard, rand.Text())
	if !cp.Partial {
		// The fields are counted before the rename, in case the draft is lost on the way.
		_, err := s.redis.Pipelined(ctx, func(p redis.Pipeliner) error {
			p.HSet(ctx, draft, headerField, cp.Encode())
			p.Expire(ctx, draft, time.Minute)
			queueRows(ctx, p, draft, cp.Rows)
			p.Expire(ctx, draft, time.Minute)
			return nil
		})
		if err != nil {
			return fmt.Errorf("draft a checkpoint in Redis: %w", err)
		}
	}
	err := s.redis.Watch(ctx, func(tx *redis.Tx) error {
		held, err := readHeader(tx.HGet(ctx, key, headerField))
		switch {
		case err != nil:
			return err
		case held.After(cp.Header):
			return ErrSuperseded
		case cp.Partial && held != last, !cp.Partial && tx.HLen(ctx, draft).Val() != int64(len(cp.Rows))+1:
			return ErrBehind
		}
		_, err = tx.TxPipelined(ctx, func(p redis.Pipeliner) error {
			if cp.Partial {
				queueRows(ctx, p, key, cp.Rows)
				p.HSet(ctx, key, headerField, cp.Encode())
			} else {
				p.Rename(ctx, draft, key)
				p.Persist(ctx, key)
			}
			return nil
		})
		return err
	}, key, draft)
	if err != nil {
		return fmt.Errorf("save a checkpoint in Redis: %w", err)
	}
	return nil
}

func queueRows(ctx context.Context, p redis.Pipeliner, key string, rows []progress.Row) {
	for chunk := range slices.Chunk(rows, fieldsPerCommand) {
		values := make([]byte, 0, progress.UsualRowBytes*len(chunk))
		var gone []string
		fields := make([]any, 0, 2*len(chunk))
		for _, row := range chunk {
			if row.Created == 0 {
				gone = append(gone, row.Name)
				continue
			}
			start := len(values)
			values = row.AppendValue(values)
			fields = append(fields, row.Name, values[start:])
		}
		if len(gone) > 0 {
			p.HDel(ctx, key, gone...)
		}
		if len(fields) > 0 {
			p.HSet(ctx, key, fields...)
		}
	}
}
