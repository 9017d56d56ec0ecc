package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/belfry/belfry/internal/cli"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestPreviewNeedsNoServer(t *testing.T) {
	s := withoutServer(t)
	for when, first := range map[string]string{
		"every weekday at 07:30":                 "Mon 2098-01-06T07:30:00+01:00",
		"Every Monday at 09:00":                  "Mon 2098-01-06T09:00:00+01:00",
		"every 30 minutes":                       "Sat 2098-01-04T12:30:00+01:00",
		"on the last day of each month at 18:00": "Fri 2098-01-31T18:00:00+01:00",
		"0 6 * * *":                              "Sun 2098-01-05T06:00:00+01:00",
		`{"every": "2h"}`:                        "Sat 2098-01-04T13:00:00+01:00",
	} {
		s.ok("preview", when, "-z", "europe/berlin", "--after", "2098-01-04 12:00").has(`"timezone":"Europe/Berlin"`, "Summary", "Next "+first+" (in ")
	}
	s.env = []string{"BELFRY_TIMEZONE=America/New_York"}
	if got := reply[schemas.PreviewReply](s, "preview", "30 2 * * *"); len(got.Next) != 5 || got.Schedule.Timezone != "America/New_York" {
		t.Errorf("got %+v", got)
	}
	s.ok("preview", `{"every": "1d"}`).has("Note")
	s.ok("preview", "0 9 25 12 *", "--holidays", "US", "--shift", "previous", "--after", "2098-01-01").has("Next Wed 2098-12-24T09:00")
	s.fails("preview", "every weekday at 07:30 sharpish").has("sharpish")
	s.fails("preview", "0", "9", "*", "*", "*").has("in quotes")
	s.fails("preview").has("say when it fires")
}

func TestSaysHowToStartAServer(t *testing.T) {
	s := withoutServer(t)
	s.fails("list").has("connect to NATS at 127.0.0.1", "belfry dev")
	s.ok("__complete", "get", "").has(":4")
	s.url = rig.NewNATS(t, rig.NATSConfig{}).URL()
	s.fails("list").has("no Belfry server is running", "belfry serve")
	s.onTerminal("watch", "billing.>").await("Watching").end("\x03", 0).has("no Belfry server is running")
}

func TestHelpVersionAndCompletionScripts(t *testing.T) {
	s := withoutServer(t)
	s.ok("version").has("belfry ", runtime.Version())
	s.ok("version", "--json").has(`"platform": "` + runtime.GOOS)
	s.ok("completion", "bash").has("__start_belfry")
	s.fails("timetable", "lsit").has("lsit")
	for _, cmd := range cli.Commands(nil) {
		if !cmd.HasSubCommands() {
			s.ok(cmd.Name(), "--help").has("Examples: belfry " + cmd.Name())
		}
	}
}

func TestConnectsWithANATSContext(t *testing.T) {
	b, _ := rig.Dev(t, "BELFRY_NAMESPACE=team")
	s := withoutServer(t)
	s.env = []string{"XDG_CONFIG_HOME=" + s.dir}
	contexts := filepath.Join(s.dir, "nats", "context")
	rig.Must(t, os.MkdirAll(contexts, 0o700))
	for name, url := range map[string]string{"staging": b.NATSURL, "typo": "nats://me:hunter2@127.0.0.1:port"} {
		rig.Must(t, os.WriteFile(filepath.Join(contexts, name+".json"), fmt.Appendf(nil, `{"url": %q}`, url), 0o600))
	}
	s.ok("status", "--context", "staging", "--namespace", "team").has("Namespace team")
	s.fails("status", "--context", "staging").has(`no Belfry server is running in namespace "belfry"`)
	s.fails("status", "--context", "nowhere").has(`unknown context "nowhere"`)
	s.fails("status", "--context", "typo").has("URL is not valid").lacks("hunter2")
}
