//go:build unix

package execrun_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/execrun"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func script(t *testing.T, text string, args ...string) execrun.Command {
	return execrun.Command{
		Args: append([]string{rig.Program(t, "sh"), "-c", text, "sh"}, args...), Env: os.Environ(),
		Stdout: io.Discard, Stderr: io.Discard, Log: slog.New(slog.DiscardHandler),
	}
}

func TestExitStatusIsTheResult(t *testing.T) {
	t.Parallel()
	unread := schemas.Trigger{Payload: []byte(`"` + strings.Repeat("x", schemas.MaxPayloadBytes-2) + `"`)}
	for text, want := range map[string]string{
		`echo warning >&2`:                     "",
		`sleep 5 & exit 0`:                     "",
		`exit 99`:                              client.ErrSkip.Error(),
		`exit 3`:                               "exit status 3",
		`kill -9 $$`:                           "signal: killed",
		`printf 'no \377disk\n' >&2; exit 1`:   "no disk",
		`printf '%0500000d end' 0 >&2; exit 1`: strings.Repeat("0", schemas.MaxErrorBytes-4) + " end",
	} {
		got := ""
		if err := script(t, text).Handle(t.Context(), unread); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestTriggerArrivesAsTextAndSettingsDoNot(t *testing.T) {
	t.Parallel()
	at := time.Date(2027, 1, 4, 7, 30, 0, 0, time.FixedZone("", -5*3600))
	const payload = `{"a":"$(exit 1); <b> & 'c'"}`
	var out strings.Builder
	cmd := script(t, `cat; echo "$1"; env`, "$HOME; *")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "OWN=kept", "BELFRY_NATS_TOKEN=hunter2", "BELFRY_NATS_URL=nats://a:hunter2@b", "BELFRY_TRIGGER_ATTEMPT=hunter2"}
	cmd.Stdout = &out
	rig.Must(t, cmd.Handle(t.Context(), schemas.Trigger{ID: "a@1", Schedule: "a", ScheduledFor: at, Payload: []byte(payload)}))
	for _, want := range []string{
		`"payload":` + payload + "}\n$HOME; *\n", "OWN=kept\n", "BELFRY_TRIGGER_ID=a@1\n", "BELFRY_TRIGGER_CATCH_UP=false\n",
		"BELFRY_TRIGGER_SCHEDULED_FOR=2027-01-04T07:30:00-05:00\n", "BELFRY_TRIGGER_PAYLOAD=" + payload + "\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "hunter2") {
		t.Errorf("a setting was passed on:\n%s", &out)
	}
}

// The program exits with 0 when asked to stop. Its child notes the signal and
// goes on, holding a pipe whose end shows that it was killed.
func TestCancelStopsTheWholeGroupGentlyAndThenByForce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r, w, err := os.Pipe()
	rig.Must(t, err)
	defer r.Close()
	cmd := script(t, `cd "$1"; trap 'exit 0' TERM; (trap ': > asked' TERM; : > ready; while :; do sleep 1 & wait; done) & wait`, dir)
	cmd.Stdout, cmd.KillAfter = w, 3*time.Second
	ctx, cancel := context.WithCancelCause(t.Context())
	done := make(chan error)
	go func() { done <- cmd.Handle(ctx, schemas.Trigger{}) }()
	exists := func(name string) error { _, err := os.Stat(filepath.Join(dir, name)); return err }
	rig.Eventually(t, func() error { return exists("ready") })

	cause := &client.CancelError{Reason: schemas.ReasonPaused}
	cancel(cause)
	if err := <-done; !errors.Is(err, cause) {
		t.Errorf("got %v, want the cancel", err)
	}
	rig.Must(t, exists("asked"))
	rig.Must(t, errors.Join(w.Close(), r.SetReadDeadline(time.Now().Add(rig.Patience))))
	_, err = io.ReadAll(r)
	rig.Must(t, err)
}
