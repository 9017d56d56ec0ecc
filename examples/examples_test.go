//go:build unix

package examples

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// site is a Belfry of one test's own.
type site struct {
	t   *testing.T
	c   *client.Client
	env []string
}

func newSite(t *testing.T) site {
	t.Parallel()
	b, nc := rig.Dev(t)
	c, err := client.New(nc)
	rig.Must(t, err)
	return site{t, c, append(rig.Environ(), "NATS_URL="+b.NATSURL, "BELFRY_NATS_URL="+b.NATSURL)}
}

func (s site) build(pkg string) string {
	path, err := rig.Build(pkg)
	rig.Must(s.t, err)
	return path
}

// start returns once the subscriber has joined its group.
func (s site) start(path string, args ...string) *rig.Process {
	p := &rig.Process{Path: path, Args: args, Env: s.env, LogFile: filepath.Join(s.t.TempDir(), "log")}
	rig.Must(s.t, p.Start())
	s.t.Cleanup(p.Kill)
	rig.Must(s.t, p.WaitLog("waiting for triggers"))
	return p
}

// fire saves a tracked schedule that is due at once.
func (s site) fire(name, payload string) {
	_, err := s.c.Put(s.t.Context(), name, schemas.Schedule{At: "now", Run: &schemas.Run{}, Payload: json.RawMessage(payload)})
	rig.Must(s.t, err)
}

// ends waits for the schedule's first result.
func (s site) ends(name string, status schemas.RunStatus, errorText string) {
	s.t.Helper()
	var view schemas.View
	rig.Eventually(s.t, func() (err error) {
		if view, err = s.c.Get(s.t.Context(), name); err == nil && view.LastResult == nil {
			err = fmt.Errorf("%s has no result", name)
		}
		return err
	})
	got := ""
	if view.LastError != nil {
		got = *view.LastError
	}
	if *view.LastResult != status || !strings.Contains(got, errorText) {
		s.t.Errorf("%s ended as %s with %q, want %s with %q", name, *view.LastResult, got, status, errorText)
	}
}

func TestGoSubscriber(t *testing.T) {
	s := newSite(t)
	p := s.start(s.build("./examples/subscriber"))
	s.fire("report.daily", `{"kind":"sales"}`)
	s.ends("report.daily", schemas.RunOK, "")
	rig.Must(t, p.WaitLog(`with {"kind":"sales"}`))
	rig.Must(t, p.Stop())
}

func TestImporter(t *testing.T) {
	s := newSite(t)
	dir := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(dir, "orders-1.csv"), []byte("a,1\nb,2\n"), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(dir, "broken.csv"), []byte("a,1\nb\n"), 0o600))
	p := s.start(s.build("./examples/importer"), dir)

	s.fire("import.orders", `{"pattern":"orders-*.csv"}`)
	s.ends("import.orders", schemas.RunOK, "")
	rig.Must(t, p.WaitLog(`imported 2 rows from "orders-1.csv"`))
	s.fire("import.again", `{"pattern":"orders-*.csv"}`)
	s.ends("import.again", schemas.RunSkipped, "")
	s.fire("import.all", `{"pattern":"*"}`)
	s.ends("import.all", schemas.RunFailed, "broken.csv")
	rig.Must(t, p.Stop())
}

func TestNodeSubscriber(t *testing.T) {
	node := rig.Program(t, "node")
	if _, err := os.Stat("node/node_modules"); err != nil {
		if os.Getenv("CI") != "true" {
			t.Skip("run `npm ci` in examples/node first")
		}
		t.Fatal(err)
	}
	s := newSite(t)
	script, err := filepath.Abs("node/subscriber.mjs")
	rig.Must(t, err)
	p := s.start(node, script)
	s.fire("report.daily", `{"kind":"sales"}`)
	s.ends("report.daily", schemas.RunOK, "")
	s.fire("report.empty", `{}`)
	s.ends("report.empty", schemas.RunFailed, "the payload has no kind")

	_, err = s.c.Put(t.Context(), "report.yearly", schemas.Schedule{Timing: schemas.Timing{Cron: "@yearly"}, Payload: json.RawMessage(`{"kind":"tax"}`)})
	rig.Must(t, err)
	_, err = s.c.Backfill(t.Context(), "report.yearly", schemas.BackfillRequest{From: "2020-01-01", To: "2020-01-01"})
	rig.Must(t, err)
	rig.Must(t, p.WaitLog("report.yearly is due for 2020-01-01T00:00:00Z: tax"))
	rig.Must(t, p.Stop())
}

func (s site) exec(group, script string) *rig.Process {
	return s.start(rig.Binary(s.t), "exec", "--group", group, "--ack-wait", "2s", group+".>", "--", rig.Program(s.t, "sh"), "-c", script)
}

func TestExecReportsResults(t *testing.T) {
	s := newSite(t)
	p := s.exec("job", `echo "no luck in $BELFRY_TRIGGER_SCHEDULE$BELFRY_NATS_URL." >&2; exit "$BELFRY_TRIGGER_PAYLOAD"`)
	s.fire("job.ok", "0")
	s.fire("job.idle", "99")
	s.fire("job.bad", "1")
	s.ends("job.ok", schemas.RunOK, "")
	s.ends("job.idle", schemas.RunSkipped, "")
	s.ends("job.bad", schemas.RunFailed, "no luck in job.bad.")
	rig.Must(t, p.Stop())
}

func TestExecIsStoppedByAPauseWithCancel(t *testing.T) {
	s := newSite(t)
	p := s.exec("job", `trap 'echo told to stop; exit' TERM; echo working; sleep 600 & wait`)
	s.fire("job.long", "0")
	rig.Must(t, p.WaitLog("working"))
	_, err := s.c.Pause(t.Context(), "job.long", schemas.PauseRequest{Cancel: true})
	rig.Must(t, err)
	rig.Must(t, p.WaitLog("told to stop"))
	s.ends("job.long", schemas.RunCancelled, "")
	rig.Must(t, p.Stop())
}

func TestExecKilledInMidRunLosesNothing(t *testing.T) {
	s := newSite(t)
	first := s.exec("job", `echo working; exec sleep 60`)
	s.fire("job.long", "0")
	rig.Must(t, first.WaitLog("working"))
	s.exec("job", `exit 0`)
	first.Kill()
	s.ends("job.long", schemas.RunOK, "")
}

func TestExecRefusesAtItsStart(t *testing.T) {
	rig.Program(t, "true")
	s := newSite(t)
	for want, args := range map[string][]string{
		`"no-such-program": executable file not found`: {"--group", "g", "a", "--", "no-such-program"},
		"no shell is used":           {"--group", "g", "a", "--", "echo hello"},
		"permission denied":          {"--group", "g", "a", "--", "./doc.go"},
		`"group" not set`:            {"a", "--", "true"},
		"one quoted pattern":         {"--group", "g", "a", "true"},
		`pattern: "a*" is not valid`: {"--group", "g", "a*", "--", "true"},
	} {
		cmd := exec.CommandContext(t.Context(), rig.Binary(t), append([]string{"exec"}, args...)...)
		cmd.Env = s.env
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%q: %v: %s", args, err, out)
		}
	}
	// None of them made the group, so it is free for another pattern.
	rig.Must(t, s.exec("g", "exit 0").Stop())
}
