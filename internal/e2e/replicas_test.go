package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// ticks saves per-second schedules, enough to fall in several shards, and
// waits until each has fired.
func (s site) ticks() []string {
	s.Helper()
	names := make([]string, 6)
	for i := range names {
		names[i] = fmt.Sprint("tick.", i)
		s.put(names[i], `{"every":"1s","catch_up":"all"}`)
	}
	s.allFirePast(names, time.Time{})
	return names
}

func (s site) allFirePast(names []string, at time.Time) {
	s.Helper()
	for _, name := range names {
		s.firedPast(name, at)
	}
}

func (s site) allKeepPromise(names []string) {
	s.Helper()
	now := time.Now()
	for _, name := range names {
		s.keptPromise(name, now)
	}
}

// awaitSpread waits until that many replicas share the shards evenly.
func (s site) awaitSpread(replicas int) {
	s.Helper()
	eventually(s.T, fmt.Sprint("an even spread over ", replicas, " replicas"), func() (bool, any) {
		status, err := rig.Attended(s.nc, s.ns)
		even := err == nil && len(status.Replicas) == replicas
		for _, replica := range status.Replicas {
			extra := len(replica.Shards) - status.Shards/replicas
			even = even && (extra == 0 || extra == 1)
		}
		return even, status.Replicas
	})
}

func (d deployment) addReplica() *rig.Belfry { return rig.Serve(d.T, d.nats.URL(), d.redis.URL()) }

func TestReplicasComeAndGo(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	names := d.ticks()
	second, third := d.addReplica(), d.addReplica()
	d.awaitSpread(3)

	// Whichever replica answers, it knows of every acknowledged change.
	for i := range 10 {
		saved := d.put("shared", `{"cron":"0 0 29 2 *","payload":%d}`, i)
		equal(t, "revision", d.get("shared").Revision, saved.Revision)
		d.run("shared", "")
	}
	equalList(t, "runs", pluck(d.live("shared").atLeast(10), payloadOf), "0", "1", "2", "3", "4", "5", "6", "7", "8", "9")

	third.Kill()
	d.awaitSpread(2)
	second.Freeze()
	d.allFirePast(names, time.Now())
	second.Thaw()
	d.awaitSpread(2)
	d.must(d.belfry.Stop())
	d.awaitSpread(1)
	d.allKeepPromise(names)
}

func TestRunOnStart(t *testing.T) {
	t.Parallel()
	const name = "warmup"
	d := deploy(t)
	starts := func() (count int) {
		for _, trigger := range d.settle(name, 2) {
			if trigger.Source == schemas.SourceStart {
				count++
			}
		}
		return count
	}
	d.put(name, `{"cron":"0 0 29 2 *","run_on_start":true}`)
	d.put(name, `{"cron":"0 1 29 2 *","run_on_start":true}`)
	equal(t, "start triggers after a save and an edit", starts(), 1)

	second := d.addReplica()
	d.awaitSpread(2)
	d.must(d.belfry.Stop())
	d.awaitSpread(1)
	equal(t, "start triggers after handovers", starts(), 1)

	d.must(second.Stop())
	d.restart()
	equal(t, "start triggers after a stop and a start", starts(), 2)

	d.belfry.Kill()
	d.restart()
	equal(t, "start triggers after a crash and a start", starts(), 3)
}
