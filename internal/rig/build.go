package rig

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Variables that choose other binaries than the defaults.
const (
	EnvNATSServer  = "RIG_NATS_SERVER"
	EnvRedisServer = "RIG_REDIS_SERVER"
)

// Root returns the folder that holds the module's go.mod.
func Root() (string, error) { return root() }

var root = sync.OnceValues(func() (string, error) { return goCommand("", "list", "-m", "-f", "{{.Dir}}") })

var natsBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(EnvNATSServer); path != "" {
		return exec.LookPath(path)
	}
	return Build("github.com/nats-io/nats-server/v2")
})

func redisProgram() string { return cmp.Or(os.Getenv(EnvRedisServer), "redis-server") }

// BelfryBinary builds cmd/belfry, with the race detector if the caller has it.
func BelfryBinary() (string, error) { return belfryBinary() }

var belfryBinary = sync.OnceValues(func() (string, error) {
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build("./cmd/belfry", "-race")
	}
	return Build("./cmd/belfry")
})

// Build builds a main package, named from the module's root, and returns the
// binary's path. The path is in the user's cache and is the same each time, so
// the go command links again only when the source has changed.
func Build(pkg string, flags ...string) (string, error) {
	module, err := Root()
	if err != nil {
		return "", err
	}
	if err := noteSources(module); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Append(nil, module, pkg, flags))
	dir := filepath.Join(cache, "belfry-rig", fmt.Sprintf("%x", key[:8]))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	// Test packages run side by side: one builds, and the others find it done.
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", dir, err)
	}
	binary := filepath.Join(dir, filepath.Base(strings.TrimSuffix(pkg, "/v2")))
	_, err = goCommand(module, slices.Concat([]string{"build", "-buildvcs=false", "-o", binary}, flags, []string{pkg})...)
	return binary, err
}

// noteSources reads the module's folders. The go command then knows that a
// test depends on them, and does not reuse its result after the source changes.
func noteSources(module string) error {
	return filepath.WalkDir(module, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != module && (entry.Name()[0] == '.' || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
}

func goCommand(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
