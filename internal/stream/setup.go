// Package stream is Belfry's side of JetStream: it creates and checks the
// streams and buckets, publishes behind a fence, and reads in order.
package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

const (
	oldestNATS       = "2.14"
	formatKey        = "belfry.format"
	largestMessage   = 1 << 20
	defaultRetention = 10 << 30
)

// ErrOldNATS stops the process.
var ErrOldNATS = errors.New("needs NATS " + oldestNATS + " or newer")

// Options apply to streams when they are created.
type Options struct {
	Retention time.Duration
	// RetentionBytes is 0 for the default, which shrinks to what fits.
	RetentionBytes int64
	// Replicas is 0 for three on a cluster and one elsewhere.
	Replicas int
}

// Streams is one namespace in NATS.
type Streams struct {
	Namespace schemas.Namespace
	Conn      *nats.Conn
	JS        jetstream.JetStream
	// Events, Changes and Bucket hold the events, the queued changes and the definitions.
	Events, Changes, Bucket Stream

	copies    jetstream.ObjectStore
	acks      *acks
	keyPrefix string
}

// Open creates what is missing, and checks what is there.
func Open(ctx context.Context, nc *nats.Conn, ns schemas.Namespace, o Options) (*Streams, error) {
	if !nc.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	if version := nc.ConnectedServerVersion(); semver.Compare(semver.MajorMinor("v"+version), "v"+oldestNATS) < 0 {
		return nil, fmt.Errorf("the server is NATS %s, and Belfry %w", version, ErrOldNATS)
	}
	if nc.MaxPayload() < largestMessage {
		return nil, fmt.Errorf("the NATS server's max_payload is %d: raise it to 1MB, its default, or more", nc.MaxPayload())
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, fmt.Errorf("open JetStream: %w", err)
	}
	if o.Replicas == 0 {
		if o.Replicas = 1; nc.ConnectedClusterName() != "" {
			o.Replicas = 3
		}
	}
	s := &Streams{Namespace: ns, Conn: nc, JS: js, keyPrefix: keyPrefix(ns)}
	// Events comes last, so that it cannot reserve the room that the others need.
	if s.Bucket, err = s.ensure(ctx, bucketConfig(ns), o); err != nil {
		return nil, err
	}
	if s.Changes, err = s.ensure(ctx, changesConfig(ns), o); err != nil {
		return nil, err
	}
	copies := jetstream.ObjectStoreConfig{Bucket: string(ns) + "_checkpoints", Description: "Belfry's copies of its progress", Replicas: o.Replicas}
	if s.copies, err = js.ObjectStore(ctx, copies.Bucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		s.copies, err = js.CreateObjectStore(ctx, copies)
	}
	if err != nil {
		return nil, fmt.Errorf("open the object store %s: %w", copies.Bucket, err)
	}
	if s.Events, err = s.ensure(ctx, eventsConfig(ns, o), o); err != nil {
		return nil, err
	}
	s.acks, err = listenForAcks(nc)
	return s, err
}

func eventsConfig(ns schemas.Namespace, o Options) jetstream.StreamConfig {
	subjects := []string{ns.Subject("trigger", ">"), ns.Subject("internal", ">")}
	for _, topic := range schemas.Topics {
		if topic != schemas.TopicLive && topic != schemas.TopicCatchUp {
			subjects = append(subjects, ns.Subject(topic, ">"))
		}
	}
	return jetstream.StreamConfig{
		Name: ns.Stream(), Description: "Belfry's triggers and records", Subjects: subjects,
		MaxAge: o.Retention, MaxBytes: cmp.Or(o.RetentionBytes, defaultRetention),
		AllowAtomicPublish: true, AllowBatchPublish: true, AllowDirect: true,
	}
}

func changesConfig(ns schemas.Namespace) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: ns.ChangesStream(), Description: "Changes that Belfry has yet to apply", Subjects: []string{ns.Subject("change", ">")},
		Discard: jetstream.DiscardNew, AllowDirect: true,
	}
}

// bucketConfig is a key-value bucket, spelled as the stream that it is.
func bucketConfig(ns schemas.Namespace) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: "KV_" + ns.Bucket(), Description: "Belfry's definitions", Subjects: []string{keyPrefix(ns) + ">"},
		MaxMsgsPerSubject: jetstream.KeyValueMaxHistory, Discard: jetstream.DiscardNew,
		AllowRollup: true, DenyDelete: true, AllowDirect: true, AllowMsgTTL: true,
	}
}

// Error codes that say that a stream's size limit does not fit the server or the account.
var noRoom = []jetstream.ErrorCode{10002, 10023, 10047, 10005, 10122}

func (s *Streams) ensure(ctx context.Context, want jetstream.StreamConfig, o Options) (Stream, error) {
	want.Replicas, want.Metadata = o.Replicas, map[string]string{formatKey: strconv.Itoa(catalog.Format)}
	found, err := s.JS.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		found, err = s.JS.CreateStream(ctx, want)
		for o.RetentionBytes == 0 && want.MaxBytes > 4<<20 && hasCode(err, noRoom...) {
			// The size that fits is halved once more, to leave room for everything else.
			want.MaxBytes /= 2
			if found, err = s.JS.CreateStream(ctx, want); err == nil {
				want.MaxBytes /= 2
				found, err = s.JS.UpdateStream(ctx, want)
			}
		}
	}
	if err != nil {
		return Stream{}, fmt.Errorf("open the stream %s: %w", want.Name, err)
	}
	info := found.CachedInfo()
	return Stream{Name: want.Name, Created: info.Created.UnixMicro(), js: s.JS, want: want}, suitable(want, info.Config)
}

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}
