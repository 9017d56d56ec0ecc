package manifest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxBytes bounds the files of one run, together. An export of a million
// schedules without payloads takes about a third of it.
const MaxBytes = 256 << 20

// File is the content of a file, with the name that problems call it by.
type File struct {
	Name string
	Data []byte
}

// Load reads files, folders and, for the path "-", stdin. A folder gives the
// .yaml, .yml and .json files at any depth below it, except hidden ones.
func Load(stdin io.Reader, paths ...string) ([]File, error) {
	l := loader{room: MaxBytes}
	for _, path := range paths {
		if err := l.path(path, stdin); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

type loader struct {
	files []File
	room  int64
}

func (l *loader) path(path string, stdin io.Reader) error {
	if path == "-" {
		return l.read("stdin", stdin)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return l.file(path)
	}
	before := len(l.files)
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), !slices.Contains([]string{".yaml", ".yml", ".json"}, extension(name)):
			return nil
		}
		return l.file(filepath.Join(path, name))
	})
	if err == nil && len(l.files) == before {
		return fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
	}
	return err
}

func (l *loader) file(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return l.read(path, f)
}

func (l *loader) read(name string, r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(r, l.room+1))
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	if l.room -= int64(len(data)); l.room < 0 {
		return fmt.Errorf("%s: one run reads at most %d MiB: apply the files in parts", name, MaxBytes>>20)
	}
	l.files = append(l.files, File{Name: name, Data: data})
	return nil
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }
