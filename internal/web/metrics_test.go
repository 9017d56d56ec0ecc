package web

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/rig"
)

// awaitMetrics waits until every series is above zero.
func (s story) awaitMetrics(t *testing.T, series ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		body := get(t, s.HTTPURL+"/metrics").body
		for _, name := range series {
			if !strings.Contains(body, "\n"+name+" ") || strings.Contains(body, "\n"+name+" 0\n") {
				return fmt.Errorf("%s has not moved:\n%s", name, body)
			}
		}
		return nil
	})
}

func (s story) testMetrics(t *testing.T) {
	s.awaitMetrics(t,
		`belfry_trigger_lateness_seconds_bucket{le="5"}`,
		`belfry_triggers_total{lane="live",source="cron"}`,
		`belfry_triggers_total{lane="catchup",source="cron"}`,
		`belfry_missed_total{reason="outage"}`,
		`belfry_missed_total{reason="policy"}`,
		`belfry_skipped_total{reason="overlap"}`,
		"belfry_catch_up_backlog", "belfry_open_runs", "belfry_shards_owned", "belfry_shards", "belfry_schedules")

	metrics := get(t, s.HTTPURL+"/metrics")
	metrics.lacks(t, "payroll", "dropped\"")
	// An alert on increase() sees a counter's first step only if it starts at zero.
	rig.Must(t, metrics.has(http.StatusOK, `belfry_skipped_total{reason="queue_full"} 0`, `belfry_missed_total{reason="too_old"} 0`))

	var named string
	for _, path := range []string{"../../docs/monitoring.md", "../../deploy/alerts/belfry.rules.yml"} {
		text, err := os.ReadFile(path)
		rig.Must(t, err)
		named += string(text)
	}
	for _, name := range regexp.MustCompile(`\b(belfry|process)_\w+`).FindAllString(named, -1) {
		if !regexp.MustCompile(`\b` + name + `\b`).MatchString(metrics.body) {
			t.Errorf("the manual or an alert names %s, which is not served", name)
		}
	}
	for _, name := range metrics.links(regexp.MustCompile(`# TYPE (belfry_\w+)`)) {
		if !strings.Contains(named, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestRedisDownShowsAsAProblem(t *testing.T) {
	t.Parallel()
	redis := rig.NewRedis(t, rig.RedisConfig{})
	s := story{Belfry: rig.Serve(t, rig.NewNATS(t, rig.NATSConfig{}).URL(), redis.URL())}
	s.await(t, "/", "Attended Every schedule")
	redis.Kill()
	s.awaitMetrics(t, `belfry_errors_total{system="redis"}`)
	s.await(t, "/", "Attended, with problems", "Redis")
}
