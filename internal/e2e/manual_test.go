package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// walkThrough gives, by how a command in the README starts, what it must print.
var walkThrough = map[string]string{
	"nats req belfry.api.put.":    `"state":"active"`,
	"nats pub -J ":                "BELFRY_CHANGES",
	"nats sub ":                   `"source":"cron"`,
	"nats consumer add ":          "belfry.trigger.",
	"nats consumer next ":         `"source":"cron"`,
	"nats req belfry.api.get.":    `"state":"active"`,
	"nats service ls":             "belfry",
	"nats kv get ":                `"every"`,
	"nats stream view ":           `"source":"cron"`,
	"nats service info belfry":    "belfry.api.put.",
	"nats service stats belfry":   "put",
	"nats req belfry.api.status ": `"attended":true`,
}

func TestREADMEWalkThrough(t *testing.T) {
	t.Parallel()
	rig.Program(t, "nats")
	readme, err := os.ReadFile("../../README.md")
	rig.Must(t, err)
	s := dev(t)
	ran := map[string]bool{}
	for line := range strings.Lines(string(readme) + "nats service info belfry\nnats service stats belfry\nnats req belfry.api.status ''\n") {
		if !strings.HasPrefix(line, "nats ") {
			continue
		}
		known := false
		for start, want := range walkThrough {
			if strings.HasPrefix(line, start) {
				known, ran[start] = true, true
				mentions(t, s.shell(line), want)
			}
		}
		if !known {
			t.Errorf("add to walkThrough what this must print: %s", line)
		}
	}
	equal(t, "kinds of command run", len(ran), len(walkThrough))
	s.awaitState("report.daily", schemas.StateActive)
}

// command is a script in which nats reaches this site, whatever the developer's own context.
func (s site) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Env = append(rig.Environ(), "NATS_URL="+s.belfry.NATSURL, "XDG_CONFIG_HOME="+s.TempDir(), "TERM=dumb")
	return cmd
}

// shell runs a line in a terminal, as a reader would, and declines any prompt
// for a further page.
func (s site) shell(line string) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(background, rig.Patience)
	defer cancel()
	cmd := s.command(ctx, "exec "+line)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 200, Cols: 400})
	s.must(err)
	defer terminal.Close()
	var out strings.Builder
	for chunk := make([]byte, 4096); err == nil; {
		var n int
		n, err = terminal.Read(chunk)
		out.Write(chunk[:n])
		if strings.Contains(out.String(), "Next Page?") {
			cancel()
			_, _ = io.Copy(io.Discard, terminal)
			_ = cmd.Wait() // it was killed
			return out.String()
		}
	}
	if err := cmd.Wait(); err != nil {
		s.Errorf("%s: %v\n%s", line, err, &out)
	}
	return out.String()
}

// manualBlock returns the code block of the deployment page that has a text.
func manualBlock(t *testing.T, text string) string {
	page, err := os.ReadFile("../../docs/deployment.md")
	rig.Must(t, err)
	for i, part := range strings.Split(string(page), "```") {
		if _, code, _ := strings.Cut(part, "\n"); i%2 == 1 && strings.Contains(code, text) {
			return code
		}
	}
	t.Fatalf("docs/deployment.md has no code block with %q", text)
	return ""
}

func TestBackupAndRestoreAsInTheManual(t *testing.T) {
	t.Parallel()
	rig.Program(t, "nats")
	for _, keepRedis := range []bool{true, false} {
		t.Run(fmt.Sprint("keeping Redis ", keepRedis), func(t *testing.T) {
			t.Parallel()
			d, dir := deploy(t, "BELFRY_GRACE=2s"), t.TempDir()
			follow := func(text string) {
				cmd := d.command(background, manualBlock(t, text))
				cmd.Dir = dir
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", text, err, out)
				}
			}
			d.put("done", `{"at":"now"}`)
			d.live("done").first()
			d.put("tick", `{"every":"1s","catch_up":"all"}`)
			d.live("tick").first()
			created := d.stream("BELFRY").CachedInfo().Created
			follow("stream backup")
			backedUp := time.Now()
			sent := d.firedPast("tick", soon(3))
			last := sent[len(sent)-1]

			d.must(d.belfry.Stop())
			for _, stream := range []string{"BELFRY", "BELFRY_CHANGES", "KV_belfry_schedules", "OBJ_belfry_checkpoints"} {
				d.must(d.js.DeleteStream(background, stream))
			}
			follow("stream restore")
			if !keepRedis {
				d.must(d.redis.Restart())
			}
			d.restart()

			// NATS 2.14 restores a stream's creation time, which hides the restore.
			if !keepRedis && d.stream("BELFRY").CachedInfo().Created.Equal(created) {
				d.catchesUpAgain(last)
			} else {
				d.sendsNothingOld([]string{"tick"}, backedUp, last.FiredAt.Time)
				if !keepRedis {
					equal(t, "reason", d.missed("tick").first().Reason, schemas.ReasonHistoryLost)
					d.keepsPromise("tick")
				}
			}
			equal(t, "triggers of a finished schedule", len(d.settle("done", 0))+len(d.catchUps("done").all()), 1)
			d.queue(schemas.VerbPut, "afterwards", `{"at":"now"}`)
			d.live("afterwards").first()
		})
	}
}
