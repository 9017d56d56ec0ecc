package faults

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/belfry/belfry/internal/rig"
)

// A soak is reported in periods. It is flat if nothing grows by more than
// maxGrowth from the second period, when it has warmed up, to the last.
const (
	periods   = 5
	maxGrowth = 1.25
)

// gauges are what a soak samples: from each replica's metrics, summed, and from Redis's INFO.
var gauges = []struct {
	title   string
	pattern *regexp.Regexp
	unit    float64
}{
	{"resident MiB", regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)`), 1 << 20},
	{"heap MiB", regexp.MustCompile(`(?m)^go_memstats_heap_inuse_bytes (\S+)`), 1 << 20},
	{"goroutines", regexp.MustCompile(`(?m)^go_goroutines (\S+)`), 1},
	{"Redis MiB", regexp.MustCompile(`(?m)^used_memory:(\S+)`), 1 << 20},
}

// Soak runs two replicas with no faults while schedules come and go, and
// follows memory, goroutines, the size of Redis and lateness.
func Soak(ctx context.Context, cfg Config) (*Result, error) {
	const samples = 24
	var began time.Time
	var means [periods][]float64
	length := cfg.Duration / periods
	result, err := trial(ctx, cfg, 2, defaultGrace, func(s *site) error {
		if err := s.populate(ctx, true); err != nil {
			return err
		}
		began = time.Now()
		return s.whileChurning(ctx, func(ctx context.Context) error {
			for p := range means {
				means[p] = make([]float64, len(gauges))
				for i := range samples {
					sleep(ctx, time.Until(began.Add(length*time.Duration(p*samples+i+1)/samples)))
					if err := s.sample(ctx, means[p], 1.0/samples); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	var figures strings.Builder
	table := tabwriter.NewWriter(&figures, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "up to\t")
	for g, gauge := range gauges {
		fmt.Fprintf(table, "%s\t", gauge.title)
		if first, last := means[1][g], means[periods-1][g]; first == 0 || last > first*maxGrowth {
			result.Failures = append(result.Failures, fmt.Sprintf("%s went from %.1f to %.1f", gauge.title, first, last))
		}
	}
	fmt.Fprintln(table, "p50 late\tp99 late\t")
	for p, row := range means {
		from := began.Add(length * time.Duration(p))
		fmt.Fprintf(table, "%s\t", length*time.Duration(p+1))
		for _, mean := range row {
			fmt.Fprintf(table, "%.1f\t", mean)
		}
		fmt.Fprintf(table, "%s\t%s\t\n", result.lateness.percentile(from, from.Add(length), 50), result.lateness.percentile(from, from.Add(length), 99))
	}
	err = table.Flush()
	result.Figures = figures.String()
	return result, err
}

// sample adds each gauge's present value, times weight, to sums.
func (s *site) sample(ctx context.Context, sums []float64, weight float64) error {
	text, err := s.rdb.Info(ctx, "memory").Result()
	if err != nil {
		return err
	}
	for _, r := range s.replicas {
		page, err := rig.Get(r.HTTPURL + "/metrics")
		if err != nil {
			return err
		}
		text += string(page)
	}
	for g, gauge := range gauges {
		for _, match := range gauge.pattern.FindAllStringSubmatch(text, -1) {
			value, err := strconv.ParseFloat(match[1], 64)
			if err != nil {
				return err
			}
			sums[g] += weight * value / gauge.unit
		}
	}
	return nil
}
