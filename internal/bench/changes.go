package bench

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/schemas"
)

// bareBucket is the floor's own. It keeps as many revisions as Belfry's.
const bareBucket = "bare"

// The stream behind a key-value bucket, and the subject of a key in it.
func bucketStream(bucket string) string       { return "KV_" + bucket }
func bucketSubject(bucket, key string) string { return "$KV." + bucket + "." + key }

func (b *belfry) newBareBucket(ctx context.Context) (jetstream.KeyValue, error) {
	own, err := b.js.KeyValue(ctx, ns.Bucket())
	if err != nil {
		return nil, err
	}
	status, err := own.Status(ctx)
	if err != nil {
		return nil, err
	}
	return b.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bareBucket, History: uint8(status.History())})
}

// A saving is one way to save n resting jobs in a bucket. Only save is timed.
type saving struct {
	what, bucket string
	prepare      func(b *belfry) error
	save         func(b *belfry) error
}

// timeSaving runs on servers of its own. It returns the seconds from the start
// of save to the bucket's last write, having checked that each job was written once.
func (s *session) timeSaving(ctx context.Context, n int, way saving) (float64, error) {
	b, err := s.newBelfry(ctx, sideBelfry, 1, 1)
	if err == nil && way.prepare != nil {
		err = way.prepare(b)
	}
	if err != nil {
		return 0, err
	}
	defer b.close()
	began := time.Now()
	if err := s.meter(ctx, way.what, func() error { return way.save(b) }, b.site); err != nil {
		return 0, err
	}
	saved := expect(bucketSubject(way.bucket, jobs), n, began)
	err = b.read(ctx, bucketStream(way.bucket), 0, 0, saved)
	return saved.overall(1), err
}

func (s *session) savingRate(ctx context.Context, n int, way saving) func() (float64, error) {
	return func() (float64, error) {
		took, err := s.timeSaving(ctx, n, way)
		return float64(n) / took, err
	}
}

// restingJobs makes jobs ahead, so that the making is not timed.
func (s *session) restingJobs(n int) (names []string, schedules []schemas.Schedule) {
	for i := range n {
		names, schedules = append(names, s.name(jobs, i)), append(schedules, s.resting(i))
	}
	return names, schedules
}

func concurrentPuts(ctx context.Context, names []string, schedules []schemas.Schedule) saving {
	return saving{what: count(len(names)) + " puts", bucket: ns.Bucket(), save: func(b *belfry) error {
		return callAll(ctx, 0, len(names), func(ctx context.Context, i int) error {
			_, err := b.api.Put(ctx, names[i], schedules[i])
			return err
		})
	}}
}

func puts(ctx context.Context, s *session) error {
	n := s.size(30_000)
	names, schedules := s.restingJobs(n)
	var bucket jetstream.KeyValue
	bare := saving{
		what: "bare puts", bucket: bareBucket,
		prepare: func(b *belfry) (err error) {
			bucket, err = b.newBareBucket(ctx)
			return err
		},
		save: func(*belfry) error {
			return callAll(ctx, 0, n, func(ctx context.Context, i int) error {
				_, err := bucket.Put(ctx, names[i], encode(schedules[i]))
				return err
			})
		},
	}
	result := row{figure: "puts from " + count(callers) + " callers", unit: perSecond, score: belfryOverFloor, target: target{least: 0.4}}
	return s.compare(result, s.savingRate(ctx, n, concurrentPuts(ctx, names, schedules)), s.savingRate(ctx, n, bare))
}

// queuedPuts gives two ways to save n jobs: changes that wait for a Belfry that
// is then started, and bare pipelined puts.
func (s *session) queuedPuts(ctx context.Context, n int) (queued, bare saving) {
	names, schedules := s.restingJobs(n)
	publish := func(b *belfry, prefix string) error {
		return b.publishAll(ctx, n, func(i int) *nats.Msg { return &nats.Msg{Subject: prefix + names[i], Data: encode(schedules[i])} })
	}
	queued = saving{
		what: count(n) + " queued changes", bucket: ns.Bucket(),
		prepare: func(b *belfry) error {
			if err := b.process().Stop(); err != nil {
				return err
			}
			return publish(b, ns.Change(schemas.VerbPut, ""))
		},
		save: func(b *belfry) error { return b.start(ctx, n) },
	}
	bare = saving{
		what: "bare pipelined puts", bucket: bareBucket,
		prepare: func(b *belfry) error {
			_, err := b.newBareBucket(ctx)
			return err
		},
		save: func(b *belfry) error { return publish(b, bucketSubject(bareBucket, "")) },
	}
	return queued, bare
}

func queued(ctx context.Context, s *session) error {
	n := s.size(30_000)
	own, bare := s.queuedPuts(ctx, n)
	return s.compare(row{figure: "from start to " + count(n) + " queued changes applied", unit: seconds, target: target{most: 5}},
		func() (float64, error) { return s.timeSaving(ctx, n, own) },
		func() (float64, error) { return s.timeSaving(ctx, n, bare) })
}

func backlog(ctx context.Context, s *session) error {
	n := s.size(100_000)
	own, bare := s.queuedPuts(ctx, n)
	result := row{figure: "drain of " + count(n) + " queued changes", unit: perSecond, score: belfryOverFloor, target: target{least: 0.4}}
	return s.compare(result, s.savingRate(ctx, n, own), s.savingRate(ctx, n, bare))
}
