package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func (s site) editStream(name string, edit func(*jetstream.StreamConfig)) {
	s.Helper()
	config := s.stream(name).CachedInfo().Config
	edit(&config)
	_, err := s.js.UpdateStream(background, config)
	s.must(err)
}

func (s site) bucket() jetstream.KeyValue {
	s.Helper()
	bucket, err := s.js.KeyValue(background, s.ns.Bucket())
	s.must(err)
	return bucket
}

// sendsNothingOld checks that the schedules fire again, and that the stream has
// no trigger of theirs scheduled inside the open interval.
func (s site) sendsNothingOld(names []string, from, to time.Time) {
	s.Helper()
	now := soon(2)
	for _, name := range names {
		s.firedNoneBetween(append(s.firedPast(name, now), s.catchUps(name).all()...), from, to)
	}
}

func TestStreamIsEmptied(t *testing.T) {
	t.Parallel()
	for name, accident := range map[string]func(site){
		"purged":  func(s site) { s.must(s.stream("BELFRY").Purge(background)) },
		"deleted": func(s site) { s.must(s.js.DeleteStream(background, "BELFRY")) },
		"created again": func(s site) {
			config := s.stream("BELFRY").CachedInfo().Config
			s.must(s.js.DeleteStream(background, "BELFRY"))
			_, err := s.js.CreateOrUpdateStream(background, config)
			s.must(err)
		},
	} {
		for _, running := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, running %t", name, running), func(t *testing.T) {
				t.Parallel()
				d := deploy(t)
				d.put("done", `{"at":"now"}`)
				d.live("done").first()
				names := d.ticks()
				fired := time.Now()
				d.allFirePast(names, fired)
				if running {
					accident(d.site)
				} else {
					d.must(d.belfry.Stop())
					accident(d.site)
					d.restart()
				}
				d.sendsNothingOld(names, time.Time{}, fired)
				d.awaitNoProblem()
				d.allKeepPromise(names)
				equal(t, "repeats of a finished schedule", len(d.settle("done", 0))+len(d.catchUps("done").all()), 0)
			})
		}
	}
}

func TestChangesStreamIsEmptied(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.put("asked", rarely)
	for i, accident := range []func() error{
		func() error { return nil },
		func() error { return s.stream("BELFRY_CHANGES").Purge(background) },
		func() error { return s.js.DeleteStream(background, "BELFRY_CHANGES") },
	} {
		s.must(accident())
		s.stream("BELFRY_CHANGES")
		s.queue(schemas.VerbPut, "asked", fmt.Sprintf(`{"cron":"0 0 29 2 *","payload":%d}`, i))
		s.queue(schemas.VerbRun, "asked", "")
		s.live("asked").atLeast(i + 1)
	}
	equalList(t, "runs", pluck(s.settle("asked", 1), payloadOf), "0", "1", "2")
}

func TestStreamIsFull(t *testing.T) {
	t.Parallel()
	s := dev(t)
	names := s.ticks()
	held := s.stream("BELFRY").CachedInfo().State.Msgs
	s.editStream("BELFRY", func(c *jetstream.StreamConfig) { c.Discard, c.MaxMsgs = jetstream.DiscardNew, int64(held)+30 })
	mentions(t, s.awaitProblem("maximum messages"), "BELFRY")
	awaitLog(t, s.belfry, "maximum messages", 2)

	s.editStream("BELFRY", func(c *jetstream.StreamConfig) { c.Discard, c.MaxMsgs = jetstream.DiscardOld, -1 })
	s.awaitNoProblem()
	s.allKeepPromise(names)
}

func TestBucketIsEditedByHand(t *testing.T) {
	t.Parallel()
	s := dev(t)
	names := s.ticks()
	bucket := s.bucket()
	for key, value := range map[string]string{names[0]: "not JSON", names[1]: rarely, "stranger": everySecond} {
		_, err := bucket.PutString(background, key, value)
		s.must(err)
		mentions(t, s.rejected(key).first().Error.Message, "only Belfry writes")
	}
	s.must(bucket.Delete(background, names[2]))
	s.must(bucket.Purge(background, names[3]))
	s.awaitGone(schemas.VerbGet, names[2])
	s.awaitGone(schemas.VerbGet, names[3])
	deleted := time.Now().Add(slack)

	// The revisions before the hand's go on governing, after a restart too.
	s.belfry.Kill()
	s.restart()
	s.allKeepPromise([]string{names[0], names[1], names[4]})
	s.refused(schemas.CodeNotFound, schemas.VerbGet, "stranger", "")
	s.put(names[0], `{"every":"1s","payload":"mended"}`)
	s.put("stranger", `{"at":"now"}`)
	s.live("stranger").first()
	for _, name := range names[2:4] {
		s.firedNoneBetween(s.live(name).all(), deleted, soon(60))
	}
}

func TestBucketIsEmptied(t *testing.T) {
	t.Parallel()
	s := dev(t)
	for i, accident := range []func() error{
		func() error { return s.js.DeleteKeyValue(background, s.ns.Bucket()) },
		func() error { return s.stream("KV_belfry_schedules").Purge(background) },
	} {
		name := fmt.Sprint("lost.", i)
		s.put(name, everySecond)
		s.live(name).first()
		before := len(s.belfry.Logs())
		s.must(accident())
		s.awaitGone(schemas.VerbGet, name)
		mentions(t, s.belfry.Logs()[before:], s.ns.Bucket())
	}
	s.put("fresh", everySecond)
	s.keepsPromise("fresh")
}

func TestCheckpointCopiesAreDeleted(t *testing.T) {
	t.Parallel()
	s := dev(t)
	names := s.ticks()
	s.must(s.js.DeleteObjectStore(background, "belfry_checkpoints"))
	// A failed publish makes Belfry take its shards over again, and look for the copies.
	s.publish("belfry.internal.fence."+fmt.Sprint(s.get(names[0]).Shard), "")
	s.allKeepPromise(names)
	s.must(s.belfry.Stop())
	s.restart()
	s.allKeepPromise(names)
	s.awaitNoProblem()
}

// TestAllProgressIsLost leaves nothing that says what has fired.
func TestAllProgressIsLost(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	d.put("done", `{"at":"now"}`)
	d.live("done").first()
	names := d.ticks()
	fired := time.Now()
	d.allFirePast(names, fired)
	d.belfry.Kill()
	d.must(d.redis.Restart())
	d.must(d.js.DeleteObjectStore(background, "belfry_checkpoints"))
	d.must(d.stream("BELFRY").Purge(background))
	d.restart()
	d.sendsNothingOld(names, time.Time{}, fired)
	equal(t, "reason", d.missed(names[0]).first().Reason, schemas.ReasonHistoryLost)
	equal(t, "repeats of a finished schedule", len(d.settle("done", 0))+len(d.catchUps("done").all()), 0)
}

var notices = []string{"100", "204", "404", "408", "409", "503"}

func TestABusyShardsFenceKeepsUpWithTheStream(t *testing.T) {
	t.Parallel()
	s := dev(t)
	fence := fmt.Sprint("belfry.internal.fence.", s.put("tick", everySecond).Shard)
	s.live("tick").first()
	// The shard's own records are never far behind.
	for range 4 {
		for range 6000 {
			s.must(s.js.Conn().Publish("belfry.result.other", nil))
		}
		s.firedPast("tick", time.Now())
	}
	eventually(t, "the fence to be renewed", func() (bool, any) {
		m, err := s.stream("BELFRY").GetLastMsgForSubject(background, fence)
		return err == nil && m.Sequence > 20_000, m
	})
}

func TestJunkInTheStream(t *testing.T) {
	t.Parallel()
	s := dev(t)
	s.put("tick", everySecond)
	s.put("target", `{"every":"1s","catch_up":"all"}`)
	forged := s.live("target").first()
	forged.ScheduledFor = soon(3600)

	info, err := s.stream("BELFRY").Info(background, jetstream.WithSubjectFilter("belfry.internal.>"))
	s.must(err)
	subjects := []string{"belfry.internal.unheard.of", "belfry.change.junk"}
	for subject := range info.State.Subjects {
		subjects = append(subjects, subject)
	}
	for _, topic := range schemas.Topics {
		subjects = append(subjects, s.ns.Subject(topic, "target"))
	}
	for _, subject := range subjects {
		for _, junk := range []string{"", "\x00junk", "null", s.json(forged)} {
			s.publish(subject, junk)
		}
	}
	// Client libraries take these for notices from the server.
	for _, status := range notices {
		for _, subject := range []string{"belfry.result.target", "belfry.internal.unheard.of", "$KV.belfry_schedules.stranger"} {
			s.publish(subject, "", header{"Status", status})
		}
	}
	s.rejected("stranger").atLeast(len(notices))
	s.keepsPromise("tick")
	s.belfry.Kill()
	s.restart()
	s.keepsPromise("tick")
	now := time.Now()
	s.awaitView("target", "to fire on", func(v schemas.View) bool { return v.LastFiredAt != nil && v.LastFiredAt.After(now) })
	entries := s.history("target", schemas.Page{})
	equal(t, "the oldest entry", entries[len(entries)-1].ID, forged.ID)
}

func TestUnsuitableSettings(t *testing.T) {
	t.Parallel()
	events := []string{"belfry.trigger.>", "belfry.missed.>", "belfry.skipped.>", "belfry.cancel.>", "belfry.result.>", "belfry.rejected.>", "belfry.internal.>"}
	for cause, config := range map[string]jetstream.StreamConfig{
		"subject":   {Name: "BELFRY", Subjects: events[:1], AllowAtomicPublish: true, AllowBatchPublish: true},
		"atomic":    {Name: "BELFRY", Subjects: events},
		"retention": {Name: "BELFRY", Subjects: events, AllowAtomicPublish: true, AllowBatchPublish: true, Retention: jetstream.InterestPolicy},
		"overlap":   {Name: "ARCHIVE", Subjects: events[:1]},
		"age":       {Name: "KV_belfry_schedules", Subjects: []string{"$KV.belfry_schedules.>"}, MaxMsgsPerSubject: 64, MaxAge: time.Hour},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := rig.NewRedis(t, rig.RedisConfig{})
			n := rig.NewNATS(t, rig.NATSConfig{})
			js, err := jetstream.New(rig.Connect(t, n.URL()), jetstream.WithDefaultTimeout(rig.Patience))
			rig.Must(t, err)
			_, err = js.CreateStream(background, config)
			rig.Must(t, err)
			b := rig.Serve(t, n.URL(), r.URL())
			awaitLog(t, b, cause, 2)

			rig.Must(t, js.DeleteStream(background, config.Name))
			s := attach(t, b)
			s.put("once", `{"at":"now"}`)
			s.live("once").first()
		})
	}
}

// backUp copies NATS's files, and returns what stops it and puts them back.
func (d deployment) backUp() (at time.Time, restore func()) {
	node, backup := d.nats.Nodes[0], d.TempDir()
	d.must(node.Stop())
	at = time.Now()
	d.must(os.CopyFS(backup, os.DirFS(node.StoreDir)))
	d.must(node.Restart())
	d.attended()
	return at, func() {
		d.must(node.Stop())
		d.must(os.RemoveAll(node.StoreDir))
		d.must(os.CopyFS(node.StoreDir, os.DirFS(backup)))
		d.must(node.Restart())
	}
}

func TestNATSIsRestoredFromABackup(t *testing.T) {
	t.Parallel()
	for _, running := range []bool{true, false} {
		t.Run(fmt.Sprint("running ", running), func(t *testing.T) {
			t.Parallel()
			d := deploy(t)
			names := d.ticks()
			backedUp, restore := d.backUp()
			d.put("newer", everySecond)
			fired := soon(3)
			d.allFirePast(append(names, "newer"), fired)
			if running {
				restore()
			} else {
				d.must(d.belfry.Stop())
				restore()
				d.restart()
			}

			// What fired since the backup is not sent again; what was saved since is gone.
			d.sendsNothingOld(names, backedUp, fired)
			d.awaitGone(schemas.VerbGet, "newer")
			d.queue(schemas.VerbPut, "afterwards", everySecond)
			d.keepsPromise("afterwards")
			d.awaitNoProblem()
		})
	}
}

// Nothing then shows that this is more than an outage.
func TestNATSIsRestoredAndRedisIsLost(t *testing.T) {
	t.Parallel()
	d := deploy(t, "BELFRY_GRACE=2s")
	d.put("tick", `{"every":"1s","catch_up":"all"}`)
	_, restore := d.backUp()
	sent := d.firedPast("tick", soon(3))
	d.belfry.Kill()
	restore()
	d.must(d.redis.Restart())
	d.restart()
	d.catchesUpAgain(sent[len(sent)-1])
}

// catchesUpAgain waits for a catch-up with the id of a trigger that a restore has removed.
func (s site) catchesUpAgain(lost schemas.Trigger) {
	s.Helper()
	s.catchUps(lost.Schedule).until("the same id again", func(triggers []schemas.Trigger) bool {
		return slices.ContainsFunc(triggers, func(again schemas.Trigger) bool { return again.ID == lost.ID })
	})
	s.keepsPromise(lost.Schedule)
}
