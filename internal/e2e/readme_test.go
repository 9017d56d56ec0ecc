package e2e

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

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

// shell runs a line in a terminal, as a reader would, and declines any prompt
// for a further page.
func (s site) shell(line string) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(background, rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+line)
	cmd.Env = append(rig.Environ(), "NATS_URL="+s.belfry.NATSURL, "NATS_TIMEOUT=3s", "XDG_CONFIG_HOME="+s.TempDir(), "TERM=dumb")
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
