package e2e

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// sample holds a NATS store and a Redis dump in format 1. Every later version
// must open it as it is. It was made, on Redis 7, with
//
//	go test ./internal/e2e -run TestFormat1 -capture
const sample = "testdata/format-1.zip"

var capture = flag.Bool("capture", false, "write "+sample+" anew, from this build")

func captureSample(t *testing.T) {
	d := deploy(t, "BELFRY_RETENTION=876000h", "BELFRY_RETENTION_BYTES=64MiB")
	call[schemas.CalendarView](d.site, schemas.VerbCalendarPut, "closures", `{"closed":["01-02"]}`)
	call[schemas.TimetableView](d.site, schemas.VerbTimetablePut, "new-year", `{"cron":"0 9 1-3 1 *","timezone":"Europe/Berlin","holidays":{"calendars":["closures"]}}`)
	d.put("held", `{"timetable":"new-year","enabled":false,"catch_up":"none","payload":{"n":1.50}}`)
	call[schemas.BackfillReply](d.site, schemas.VerbBackfill, "held", `{"from":"2024-01-01","to":"2024-01-03"}`)
	d.put("tick", `{"every":"1s","catch_up":"none"}`)
	d.queue(schemas.VerbPut, "done", `{"at":"now"}`)
	d.live("done").first()

	// A clean stop leaves a checkpoint in NATS; the kill leaves events after it.
	d.must(d.belfry.Stop())
	d.restart()
	d.put("tracked", `{"at":"now","run":{"timeout":"24h"}}`)
	d.live("tracked").first()
	client := redisClient(t, d.redis)
	d.awaitCheckpoint(client, []string{"tick", "tracked"}, time.Time{})
	d.must(client.Save(background).Err())
	d.keepsPromise("tick")
	d.belfry.Kill()
	d.must(d.nats.Stop())

	dir := d.nats.Nodes[0].StoreDir
	d.must(os.Rename(dumpFile(d.redis), filepath.Join(dir, "dump.rdb")))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	d.must(w.AddFS(os.DirFS(dir)))
	d.must(w.Close())
	d.must(os.WriteFile(sample, archive.Bytes(), 0o644))
}

func dumpFile(r *rig.Redis) string { return filepath.Join(filepath.Dir(r.LogFile), "dump.rdb") }

func openSample(t *testing.T, withRedis bool) site {
	r := rig.NewRedis(t, rig.RedisConfig{})
	n := rig.NewNATS(t, rig.NATSConfig{})
	rig.Must(t, n.Stop())
	archive, err := zip.OpenReader(sample)
	rig.Must(t, err)
	defer archive.Close()
	dir := n.Nodes[0].StoreDir
	rig.Must(t, os.CopyFS(dir, archive))
	if withRedis {
		rig.Must(t, os.Rename(filepath.Join(dir, "dump.rdb"), dumpFile(r)))
		rig.Must(t, r.Restart())
	}
	rig.Must(t, n.Start())
	return attach(t, rig.Serve(t, n.URL(), r.URL()))
}

func TestFormat1(t *testing.T) {
	t.Parallel()
	if *capture {
		captureSample(t)
	}
	for _, withRedis := range []bool{true, false} {
		t.Run(fmt.Sprint("with Redis's dump ", withRedis), func(t *testing.T) {
			t.Parallel()
			s := openSample(t, withRedis)
			equal(t, "schedules", s.status().Schedules, 4)
			s.keepsPromise("tick")
			equal(t, "last_fired_at", s.json(s.get("done").LastFiredAt), s.json(s.live("done").first().FiredAt))
			s.live("done").has(1)
			tracked := s.get("tracked")
			equal(t, "runs open or timed out", tracked.OpenRuns+tracked.Failures, 1)

			equal(t, "backlog", s.get("held").Backlog, 2)
			s.view(schemas.VerbResume, "held", "")
			triggers := s.catchUps("held").atLeast(2)
			equalList(t, "backfill", pluck(triggers, scheduledFor), "2024-01-01T09:00:00+01:00", "2024-01-03T09:00:00+01:00")
			equal(t, "payload", payloadOf(triggers[0]), `{"n":1.50}`)
		})
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	for name, upgrade := range map[string]func(deployment){
		"of a definition": func(d deployment) {
			d.publish("$KV.belfry_schedules.future", `{"when":"whenever"}`, header{"Belfry-Format", "2"})
		},
		"of the stream": func(d deployment) {
			d.editStream("BELFRY", func(c *jetstream.StreamConfig) { c.Metadata["belfry.format"] = "2" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t)
			d.must(d.belfry.Stop())
			upgrade(d)
			d.must(d.belfry.Start())
			fails(t, d.belfry, "format 2", "upgrade")
		})
	}
}
