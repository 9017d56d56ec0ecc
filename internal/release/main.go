// Release builds the archives of a release, and their checksums, into dist/.
// It needs only Go. From the root of the repository:
//
//	go run ./internal/release v0.1.0
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const outDir = "dist"

var (
	systems       = []string{"linux", "darwin", "windows"}
	architectures = []string{"amd64", "arm64"}
	versionForm   = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 || !versionForm.MatchString(args[0]) {
		return errors.New("give the version, as in: go run ./internal/release v0.1.0")
	}
	version := args[0]
	if err := os.MkdirAll(outDir, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, system := range systems {
		for _, architecture := range architectures {
			name, data, err := build(version, system, architecture)
			if err != nil {
				return fmt.Errorf("%s/%s: %w", system, architecture, err)
			}
			if err := save(name, data); err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), name)
		}
	}
	return save("checksums.txt", sums.Bytes())
}

func save(name string, data []byte) error {
	path := filepath.Join(outDir, name)
	fmt.Println(path)
	return os.WriteFile(path, data, 0o644)
}

// build returns the name and the content of one target's archive, which holds
// one folder with the binary and the manual.
func build(version, system, architecture string) (string, []byte, error) {
	stage, err := os.MkdirTemp("", "belfry-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	name := strings.Join([]string{"belfry", version[1:], system, architecture}, "_")
	folder := filepath.Join(stage, name)
	if err := copyManual(folder); err != nil {
		return "", nil, err
	}
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", folder, "./cmd/belfry")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, fmt.Errorf("go build: %w", err)
	}
	var archive bytes.Buffer
	pack, extension := packTar, ".tar.gz"
	if system == "windows" {
		pack, extension = packZip, ".zip"
	}
	err = pack(&archive, os.DirFS(stage))
	return name + extension, archive.Bytes(), err
}

func copyManual(folder string) error {
	if err := os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs")); err != nil {
		return fmt.Errorf("copy docs (run this from the root of the repository): %w", err)
	}
	for _, name := range []string{"README.md", "CHANGELOG.md"} {
		data, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), data, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
