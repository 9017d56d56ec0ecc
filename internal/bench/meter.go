package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/belfry/belfry/internal/rig"
)

// profileSeconds is the length of one CPU profile. A profile's length is fixed
// when it starts, so a measured part leaves several, which pprof adds up.
const profileSeconds = 3

var notWord = regexp.MustCompile(`\W+`)

// stat reads a process's use of CPU and memory, which is none if it is not running.
func stat(p *rig.Process) (procfs.ProcStat, error) {
	if !p.Running() {
		return procfs.ProcStat{}, nil
	}
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// resident is a process's resident memory, in bytes.
func resident(p *rig.Process) (float64, error) {
	now, err := stat(p)
	return float64(now.ResidentMemory()), err
}

// cpu is seconds of CPU time, by program.
type cpu struct{ belfry, nats, redis float64 }

func (at *site) cpu() (used cpu, err error) {
	add := func(sum *float64, p *rig.Process) {
		now, failure := stat(p)
		*sum, err = *sum+now.CPUTime(), errors.Join(err, failure)
	}
	for _, r := range at.replicas {
		add(&used.belfry, &r.Process)
	}
	for _, node := range at.nats.Nodes {
		add(&used.nats, &node.Process)
	}
	if at.redis != nil {
		add(&used.redis, &at.redis.Process)
	}
	return used, err
}

// meter runs the measured part of a case. It logs the CPU time that each site
// used meanwhile, and saves profiles of Belfry and NATS if they were asked for.
func (s *session) meter(ctx context.Context, what string, part func() error, sites ...*site) (err error) {
	before := make([]cpu, len(sites))
	for i, at := range sites {
		if before[i], err = at.cpu(); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	var profilers errgroup.Group
	defer func() {
		stop()
		err = errors.Join(err, profilers.Wait())
	}()
	for _, at := range sites {
		s.files++
		name := notWord.ReplaceAllString(fmt.Sprint(s.current, " ", at.label, " ", what, " ", s.files), "-")
		for program, addr := range at.pprof {
			profilers.Go(func() error { return profile(ctx, addr, filepath.Join(s.Profiles, program+"-"+name)) })
		}
	}
	began := time.Now()
	if err := part(); err != nil {
		return err
	}
	took := time.Since(began).Seconds()
	for i, at := range sites {
		now, err := at.cpu()
		if err != nil {
			return err
		}
		text := fmt.Sprintf("NATS %.2f s", now.nats-before[i].nats)
		if at.redis != nil {
			text += fmt.Sprintf(", Belfry %.2f s, Redis %.2f s", now.belfry-before[i].belfry, now.redis-before[i].redis)
		}
		s.logf("%s, %s: CPU used in %.1f s: %s", at.label, what, took, text)
	}
	return nil
}

// profilerPort chooses where a program of the site serves its profiles.
func (at *site) profilerPort(program string) (int, error) {
	port, err := rig.FreePort()
	at.pprof[program] = rig.Addr(port)
	return port, err
}

// profile saves CPU profiles until ctx ends, and then a heap profile.
func profile(ctx context.Context, addr, path string) error {
	save := func(page, file string) error {
		return rig.Until(func() error { // the process may be starting
			data, err := rig.Get("http://" + addr + "/debug/pprof/" + page)
			if err != nil {
				return err
			}
			return os.WriteFile(file, data, 0o600)
		})
	}
	for i := 1; ctx.Err() == nil; i++ {
		if err := save(fmt.Sprint("profile?seconds=", profileSeconds), fmt.Sprintf("%s.%d.cpu", path, i)); err != nil {
			return err
		}
	}
	return save("heap", path+".heap")
}

// timed is meter for a part whose length is the figure, in seconds.
func (s *session) timed(ctx context.Context, at *site, what string, part func() error) (took float64, err error) {
	err = s.meter(ctx, what, func() (err error) {
		took, err = stopwatch(part)
		return err
	}, at)
	return took, err
}

func stopwatch(part func() error) (float64, error) {
	began := time.Now()
	err := part()
	return time.Since(began).Seconds(), err
}

// A trial makes one run of a figure, to be kept in into.
type trial struct {
	into *samples
	run  func() (float64, error)
}

// alternate makes runs of each trial, with a different one first each time.
func alternate(runs int, trials ...trial) error {
	for run := range runs {
		for k := range trials {
			t := trials[(run+k)%len(trials)]
			figure, err := t.run()
			if err != nil {
				return err
			}
			*t.into = append(*t.into, figure)
		}
	}
	return nil
}

// compare measures a row's Belfry and floor, as far as they were asked for, and reports it.
func (s *session) compare(r row, belfry, floor func() (float64, error)) error {
	var trials []trial
	if s.wantsSide(sideBelfry) {
		trials = append(trials, trial{&r.belfry, belfry})
	}
	if s.wantsSide(sideFloor) {
		trials = append(trials, trial{&r.floor, floor})
	}
	if err := alternate(s.Runs, trials...); err != nil {
		return err
	}
	s.report(r)
	return nil
}
