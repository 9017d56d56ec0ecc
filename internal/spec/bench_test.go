package spec

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/belfry/belfry/internal/timing"
	"github.com/belfry/belfry/schemas"
)

// BenchmarkJudge previews the awkward schedules, those that never fire included.
func BenchmarkJudge(b *testing.B) {
	for _, c := range []struct {
		name, body string
		fires      bool
	}{
		{"plain", `{"cron":"30 7 * * 1-5","timezone":"America/New_York"}`, true},
		{"one-minute-window", `{"cron":"* * * * * *","windows":{"sun":["03:00-03:01"],"default":[]}}`, true},
		{"eight-years-off", `{"cron":"0 0 29 2 *","timezone":"Europe/Paris","start_at":"2096-03-01"}`, true},
		{"leap-monday", `{"cron":"* * * 29 2 *","timezone":"Europe/Paris","windows":{"mon":["09:00-09:01"],"default":[]},"holidays":{"regions":["FR"],"shift":"next"}}`, true},
		{"drifting-grid", `{"every":"86401s","timezone":"Europe/Paris","windows":{"mon":["09:00-09:01"],"default":[]}}`, true},
		{"only-holidays", `{"cron":"* * * 25 12 *","timezone":"Europe/Paris","holidays":{"regions":["FR","US"]}}`, false},
		{"never-in-window", `{"cron":"* * 3 * * *","timezone":"Europe/Paris","windows":{"default":["09:00-17:00"]},"holidays":{"regions":["FR"],"calendars":["office"],"shift":"next"},"start_at":"2027-02-01","end_at":"9999-12-31"}`, false},
		{"grid-never-in-window", `{"every":"1h","timezone":"Europe/Paris","windows":{"default":["09:10-09:20"]},"holidays":{"regions":["FR"],"shift":"previous"}}`, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			env, req := testEnv(b), schemas.PreviewRequest{Schedule: decode[schemas.Schedule](b, c.body)}
			for b.Loop() {
				if _, err := Preview(req, env); c.fires != (err == nil) {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkTiming(b *testing.B) {
	now := testEnv(b).Now.Unix()
	daily := compiled(b, `{"cron":"30 7 * * 1-5","timezone":"America/New_York"}`)
	dense := compiled(b, `{"cron":"* * * * * *","timezone":"America/New_York"}`)
	every := compiled(b, `{"every":"1m"}`)
	for _, c := range []struct {
		name string
		call func()
	}{
		{"next-cron", func() { daily.Next(now) }},
		{"next-every", func() { every.Next(now) }},
		{"count-hours", func() { dense.Count(now, now+8*3600) }},
		{"count-year", func() { dense.Count(now, now+365*86400) }},
		{"last", func() { dense.Last(now, now+8*3600, 1) }},
		{"summary-and-notes", func() { daily.Summary(); daily.Notes(now) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.call()
			}
		})
	}
}

// BenchmarkCompile compiles schedules that nearly all differ, and keeps them.
func BenchmarkCompile(b *testing.B) {
	zones := []string{"UTC", "America/New_York", "Europe/Berlin", "Asia/Tokyo", "Australia/Sydney", "Africa/Cairo", "America/Lima"}
	schedules := make([]schemas.Schedule, 200_000)
	for i := range schedules {
		schedules[i].Cron, schedules[i].Timezone = fmt.Sprintf("%d %d %d * *", i%60, i/60%24, 1+i/1440%28), zones[i%len(zones)]
	}
	kept := make([]timing.Timing, len(schedules))
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for b.Loop() {
		for i, s := range schedules {
			var err error
			if kept[i], _, err = Compile("a", s, nil); err != nil {
				b.Fatal(err)
			}
		}
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(kept)), "ns/schedule")
	b.ReportMetric(float64(int64(after.HeapAlloc)-int64(before.HeapAlloc))/float64(len(kept)), "B/schedule")
	runtime.KeepAlive(kept)
	runtime.KeepAlive(schedules)
}
