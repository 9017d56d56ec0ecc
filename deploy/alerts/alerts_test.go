// Package alerts checks the Prometheus rules in this folder.
package alerts

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/rig"
)

func TestPromtool(t *testing.T) {
	promtool := rig.Program(t, "promtool")
	for _, args := range [][]string{
		{"check", "rules", "--lint-fatal", "belfry.rules.yml"},
		{"test", "rules", "belfry.test.yml"},
	} {
		if out, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}

func TestEveryAlertIsTestedAndDocumented(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		rig.Must(t, err)
		return string(text)
	}
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(read("belfry.rules.yml"), -1)
	if len(alerts) == 0 {
		t.Fatal("found no alerts")
	}
	tests, manual := read("belfry.test.yml"), read("../../docs/monitoring.md")
	for _, alert := range alerts {
		name := alert[1]
		if !strings.Contains(tests, "alertname: "+name+"\n") {
			t.Errorf("no test makes %s fire", name)
		}
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/monitoring.md lacks %s", name)
		}
	}
}
