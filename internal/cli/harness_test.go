package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/internal/rig"
)

// shell runs the built binary in a folder of its own.
type shell struct {
	t        *testing.T
	dir, url string
	env      []string
	stdin    string
}

// withoutServer points at a loopback port on which nothing listens.
func withoutServer(t *testing.T) shell {
	return shell{t: t, dir: t.TempDir(), url: "nats://" + rig.Addr(rig.Port(t))}
}

func withServer(t *testing.T, env ...string) (shell, *rig.Belfry, *nats.Conn) {
	b, nc := rig.Dev(t, env...)
	return shell{t: t, dir: t.TempDir(), url: b.NATSURL}, b, nc
}

func (s shell) given(stdin string) shell {
	s.stdin = stdin
	return s
}

func (s shell) command(args ...string) *exec.Cmd {
	binary := rig.Binary(s.t)
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env = s.dir, slices.Concat(rig.Environ(), []string{"BELFRY_NATS_URL=" + s.url}, s.env)
	return cmd
}

func (s shell) run(args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

// output is what a command printed.
type output struct {
	t    *testing.T
	text string
}

// ok runs a command that must succeed, and returns its standard output.
func (s shell) ok(args ...string) output {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	if err != nil {
		s.t.Fatalf("belfry %q: %v\n%s%s", args, err, stdout, stderr)
	}
	return output{s.t, stdout}
}

// fails runs a command that must exit with 1, and returns its standard error.
func (s shell) fails(args ...string) output {
	s.t.Helper()
	stdout, stderr, err := s.run(args...)
	if err == nil || err.Error() != "exit status 1" {
		s.t.Fatalf("belfry %q: want exit status 1, got %v\n%s%s", args, err, stdout, stderr)
	}
	return output{s.t, stderr}
}

// has takes any run of white space for one space.
func (o output) has(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(o.text), " "), part) {
			o.t.Errorf("no %q in:\n%s", part, o.text)
		}
	}
	return o
}

func (o output) lacks(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if strings.Contains(o.text, part) {
			o.t.Errorf("%q is in:\n%s", part, o.text)
		}
	}
	return o
}

// reply runs a command with --json.
func reply[T any](s shell, args ...string) (value T) {
	s.t.Helper()
	rig.Must(s.t, json.Unmarshal([]byte(s.ok(append(args, "--json")...).text), &value))
	return value
}

// terminal is a command that runs on a pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	tty    *os.File
	closed chan struct{}
	mu     sync.Mutex
	screen strings.Builder
}

func (s shell) onTerminal(args ...string) *terminal {
	term := &terminal{t: s.t, cmd: s.command(args...), closed: make(chan struct{})}
	var err error
	term.tty, err = pty.Start(term.cmd)
	rig.Must(s.t, err)
	go func() {
		defer close(term.closed)
		defer term.tty.Close()
		_, _ = io.Copy(term, term.tty)
	}()
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Write(p)
}

func (term *terminal) shown() output {
	term.mu.Lock()
	defer term.mu.Unlock()
	return output{term.t, term.screen.String()}
}

func (term *terminal) await(text string) *terminal {
	term.t.Helper()
	rig.Eventually(term.t, func() error { return contains(term.shown().text, text) })
	return term
}

// end types keys, and returns the screen once the command has exited with this status.
func (term *terminal) end(keys string, status int) output {
	term.t.Helper()
	_, _ = term.tty.WriteString(keys)
	_ = term.cmd.Wait()
	<-term.closed
	if got := term.cmd.ProcessState.ExitCode(); got != status {
		term.t.Errorf("exit status %d, want %d:\n%s", got, status, term.shown().text)
	}
	return term.shown()
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("no %q in:\n%s", part, text)
	}
	return nil
}

// hourlySchedules is a manifest of n schedules named group.0 and so on.
func hourlySchedules(group string, n int) string {
	var b strings.Builder
	b.WriteString("schedules:\n")
	for i := range n {
		fmt.Fprintf(&b, "  %s.%d: {every: 1h, start_at: 2099-01-01}\n", group, i)
	}
	return b.String()
}
