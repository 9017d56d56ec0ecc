// Package metrics counts what a replica has published: for Prometheus, and in
// brief for the status verb.
package metrics

import (
	"cmp"
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

// RecentMisses is how many missed records status shows.
const RecentMisses = 10

// outage labels a span that got all the catch-ups of its policy.
const outage = "outage"

// Gauges is a replica's present state.
type Gauges struct{ Schedules, Shards, Backlog, OpenRuns int }

// Metrics is safe for concurrent use.
type Metrics struct {
	http.Handler
	lateness                prometheus.Histogram
	triggers                map[progress.Sent]prometheus.Counter
	missed, skipped, errors *prometheus.CounterVec

	mu      sync.Mutex
	periods periods
	misses  []schemas.Missed
}

// New returns metrics whose every series exists, at 0, so that alerts see its first step.
func New(gauges func() Gauges) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counters := func(name, help, label string, values ...schemas.Reason) *prometheus.CounterVec {
		vec := auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vec.WithLabelValues(string(value))
		}
		return vec
	}
	gauge := func(name, help string, value func(Gauges) int) {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value(gauges())) })
	}
	gauge("belfry_schedules", "Schedules in the namespace.", func(g Gauges) int { return g.Schedules })
	gauge("belfry_shards", "Shards in the namespace.", func(Gauges) int { return catalog.Shards })
	gauge("belfry_shards_owned", "Shards that this replica is firing.", func(g Gauges) int { return g.Shards })
	gauge("belfry_catch_up_backlog", "Catch-ups and backfills that are planned and not yet sent.", func(g Gauges) int { return g.Backlog })
	gauge("belfry_open_runs", "Tracked runs that are open.", func(g Gauges) int { return g.OpenRuns })

	withheld := []schemas.Reason{schemas.ReasonTooOld, schemas.ReasonEdited, schemas.ReasonNextDue, schemas.ReasonWindow, schemas.ReasonPolicy}
	m := &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		lateness: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "belfry_trigger_lateness_seconds", Help: "From a live trigger's due time until NATS acknowledged it.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60},
		}),
		missed: counters("belfry_missed_total", "Occurrences put on record as missed.", "reason",
			slices.Concat(withheld, []schemas.Reason{outage, schemas.ReasonLimit, schemas.ReasonMaxCount, schemas.ReasonHistoryLost})...),
		skipped: counters("belfry_skipped_total", "Triggers withheld when their turn came.", "reason",
			slices.Concat(withheld, []schemas.Reason{schemas.ReasonOverlap, schemas.ReasonQueueFull, schemas.ReasonPaused})...),
		errors:   counters("belfry_errors_total", "Failed attempts to use NATS or Redis.", "system", "nats", "redis"),
		triggers: map[progress.Sent]prometheus.Counter{},
	}
	triggers := auto.NewCounterVec(prometheus.CounterOpts{Name: "belfry_triggers_total", Help: "Triggers published, retries included."}, []string{"lane", "source"})
	for _, source := range []schemas.Source{schemas.SourceCron, schemas.SourceManual, schemas.SourceStart} {
		m.triggers[progress.Sent{Source: source}] = triggers.WithLabelValues("live", string(source))
	}
	for _, source := range []schemas.Source{schemas.SourceCron, schemas.SourceBackfill} {
		m.triggers[progress.Sent{Source: source, CatchUp: true}] = triggers.WithLabelValues("catchup", string(source))
	}
	return m
}

// Error counts a failure of "nats" or "redis".
func (m *Metrics) Error(system string) { m.errors.WithLabelValues(system).Inc() }

// Stored counts a batch that the stream acknowledged at that instant.
func (m *Metrics) Stored(b *progress.Batch, at int64) {
	for sent, n := range b.Triggers {
		m.triggers[sent].Add(float64(n))
	}
	for _, reason := range b.Skipped {
		m.skipped.WithLabelValues(string(reason)).Inc()
	}
	for _, missed := range b.Missed {
		m.missed.WithLabelValues(cmp.Or(string(missed.Reason), outage)).Add(float64(missed.Count))
	}
	for _, due := range b.Due {
		m.lateness.Observe(float64(at-due) / 1e6)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.periods.add(b.Due, at)
	for _, missed := range b.Missed[max(len(b.Missed)-RecentMisses, 0):] {
		m.misses = slices.Insert(m.misses[:min(len(m.misses), RecentMisses-1)], 0, missed)
	}
}

// Recent returns the lateness of the last minute and of each period before
// now, and the last missed records, newest first.
func (m *Metrics) Recent(now int64) (minute schemas.Lateness, history []schemas.Lateness, misses []schemas.Missed) {
	m.mu.Lock()
	defer m.mu.Unlock()
	minute, history = m.periods.sumUp(now)
	return minute, history, slices.Clone(m.misses)
}
