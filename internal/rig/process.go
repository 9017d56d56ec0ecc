// Package rig starts real servers on loopback for tests, the fault suite and
// the benchmark: nats-server, Redis and Belfry itself, each in a process of its
// own. The Start functions return errors; the functions in testing.go wrap them
// for tests. It needs a Unix system, and the go command with this module's source.
package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Patience bounds every wait. It is generous because the machine may be busy.
const Patience = 90 * time.Second

// Process is a child that can be stopped and started again. Its output is
// appended to a file. On Linux it dies with its parent.
type Process struct {
	// Path, Args and Env may be changed between runs.
	Path      string
	Args, Env []string
	LogFile   string

	mu  sync.Mutex
	run *run
}

// run is one life of a Process. err is set before done is closed.
type run struct {
	process *os.Process
	done    chan struct{}
	err     error
}

// Start starts the process and does not wait for it to be ready.
func (p *Process) Start() error {
	if p.Running() {
		return fmt.Errorf("start %s: it is already running", p)
	}
	if err := os.MkdirAll(filepath.Dir(p.LogFile), 0o750); err != nil {
		return err
	}
	log, err := os.OpenFile(p.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.Path, p.Args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.Env, log, log, childAttributes()

	r := &run{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so that
		// thread must outlive the child.
		runtime.LockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			r.err = cmd.Wait()
			close(r.done)
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("start %s: %w", p, err)
	}
	r.process = cmd.Process
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run = r
	return nil
}

func (p *Process) String() string { return filepath.Base(p.Path) + " (" + p.LogFile + ")" }

func (p *Process) current() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}

// Running reports whether the process has started and not yet ended. A frozen
// one is running.
func (p *Process) Running() bool {
	r := p.current()
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

// PID is the id of the last process started.
func (p *Process) PID() int { return p.current().process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) {
	if r := p.current(); r != nil {
		_ = r.process.Signal(signal) // fails only for a child that has ended
	}
}

// Wait waits for the process to end, and returns an error unless it exited with 0.
func (p *Process) Wait() error {
	r := p.current()
	if r == nil {
		return nil
	}
	select {
	case <-r.done:
		if r.err != nil {
			return fmt.Errorf("%s: %w", p, r.err)
		}
		return nil
	case <-time.After(Patience):
		return fmt.Errorf("%s did not end within %s", p, Patience)
	}
}

// Stop sends SIGTERM and then behaves as Wait.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	p.Thaw()
	return p.Wait()
}

// Kill is kill -9. It returns when the process has gone.
func (p *Process) Kill() {
	if r := p.current(); r != nil {
		p.Signal(syscall.SIGKILL)
		<-r.done
	}
}

// Freeze suspends the process with SIGSTOP.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Logs returns the standard output and error of every run so far.
func (p *Process) Logs() string {
	text, _ := os.ReadFile(p.LogFile) // absent until the first start
	return string(text)
}

// Tail returns the end of Logs, for a failure message.
func (p *Process) Tail() string {
	const most = 6000
	text := p.Logs()
	return text[max(0, len(text)-most):]
}

// WaitLog waits until the logs of any run contain text.
func (p *Process) WaitLog(text string) error {
	return p.await(func() error {
		log, err := os.ReadFile(p.LogFile)
		if err == nil && !bytes.Contains(log, []byte(text)) {
			return fmt.Errorf("it has not logged %q", text)
		}
		return err
	})
}

// await polls ready, and gives up at once if the process ends.
func (p *Process) await(ready func() error) error {
	ended := false
	err := Until(func() error {
		running := p.Running()
		err := ready()
		if ended = err != nil && !running; ended {
			return nil
		}
		return err
	})
	if ended {
		err = errors.Join(errors.New("it has ended"), p.Wait())
	}
	if err != nil {
		return fmt.Errorf("wait for %s: %w\n%s", p, err, p.Tail())
	}
	return nil
}

// Until polls check until it returns nil. After Patience it returns the last error.
func Until(check func() error) error {
	deadline := time.Now().Add(Patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", Patience, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
