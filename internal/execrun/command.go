// Package execrun runs a program for each trigger. It is the handler behind
// `belfry exec`.
package execrun

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

// ExitSkipped is the exit status by which a program says it had nothing to do.
const ExitSkipped = 99

// pipeWait is how long, after the program has exited, standard error is still
// read for the sake of children that it left behind.
const pipeWait = time.Second

// Command is a program and how to run it.
type Command struct {
	// Args is the program and its arguments. No shell sees them.
	Args []string
	// Env is the environment to pass on, less Belfry's own settings.
	Env []string
	// KillAfter is the time between asking the program to stop and killing it.
	KillAfter time.Duration
	// Stdout and Stderr must be safe for concurrent use.
	Stdout, Stderr io.Writer
	Log            *slog.Logger
}

// Check reports a program that cannot be found or run, or a bad setting.
func (c Command) Check() error {
	if c.KillAfter < 0 {
		return schemas.Invalid("kill-after", c.KillAfter.String(), "use 0s or more")
	}
	_, err := exec.LookPath(c.Args[0])
	if err == nil {
		return nil
	}
	if strings.ContainsAny(c.Args[0], " |;&") {
		return fmt.Errorf("%w (no shell is used: give each argument separately, or use sh -c)", err)
	}
	return err
}

// Handle runs the program once. It is a client.Handler. A program that had to
// be stopped has not succeeded, whatever its exit status.
func (c Command) Handle(ctx context.Context, t schemas.Trigger) error {
	var stdin bytes.Buffer
	enc := json.NewEncoder(&stdin)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(t); err != nil {
		return err
	}
	var stderr tail
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = environment(c.Env, t)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &stdin, c.Stdout, io.MultiWriter(&stderr, c.Stderr)
	cmd.WaitDelay = pipeWait

	started := time.Now()
	c.Log.Info("run started", "id", t.ID, "attempt", t.Attempt)
	err := c.run(ctx, cmd)
	c.Log.Info("run ended", "id", t.ID, "attempt", t.Attempt, "state", cmd.ProcessState.String(), "took", time.Since(started).Round(time.Millisecond))

	var exit *exec.ExitError
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	case !errors.As(err, &exit):
		return err
	case exit.ExitCode() == ExitSkipped:
		return client.ErrSkip
	case stderr.String() != "":
		return errors.New(stderr.String())
	}
	return err
}

func (c Command) run(ctx context.Context, cmd *exec.Cmd) error {
	// Linux ties the program's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	g, err := startGroup(cmd)
	if err != nil {
		return err
	}
	defer g.release()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err = cmd.Wait()
	}()
	select {
	case <-exited:
		return err
	case <-ctx.Done():
	}
	g.interrupt()
	for end := time.Now().Add(c.KillAfter); g.alive(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			g.kill()
			break
		}
	}
	_ = cmd.Process.Kill() // in case it has left its group
	<-exited
	return context.Cause(ctx)
}
