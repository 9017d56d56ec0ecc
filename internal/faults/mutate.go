package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/belfry/belfry/internal/rig"
)

// mutation takes a safeguard out of Belfry by replacing one piece of its source.
type mutation struct{ file, from, to string }

var mutations = map[string]mutation{
	// Nothing that is published expects the fence.
	"fence": {"internal/stream/writer.go", "expectFence() nats.Header {", "expectFence() nats.Header { return nats.Header{}"},
	// A takeover trusts the checkpoint, and applies none of the records after it.
	"replay": {"emitter/takeover.go", "c.shard.Replay(", "// c.shard.Replay("},
}

// apply returns the path of the file and its changed text.
func (m mutation) apply(root string) (path, text string, err error) {
	path = filepath.Join(root, m.file)
	source, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	if n := strings.Count(string(source), m.from); n != 1 {
		return "", "", fmt.Errorf("%s has %q %d times, and the mutation needs it once", m.file, m.from, n)
	}
	return path, strings.Replace(string(source), m.from, m.to, 1), nil
}

// BuildWithout builds, in dir, a belfry that lacks the safeguard "fence" or
// "replay", and returns its path. The source tree is left as it is.
func BuildWithout(safeguard, dir string) (string, error) {
	m, ok := mutations[safeguard]
	if !ok {
		return "", fmt.Errorf("%q is no safeguard: use fence or replay", safeguard)
	}
	root, err := rig.Root()
	if err != nil {
		return "", err
	}
	path, text, err := m.apply(root)
	if err != nil {
		return "", err
	}
	mutant, overlay, binary := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "belfry")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutant}})
	if err := errors.Join(err, os.WriteFile(mutant, []byte(text), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlay, "-o", binary, "./cmd/belfry")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build without the %s: %w\n%s", safeguard, err, out)
	}
	return binary, nil
}
