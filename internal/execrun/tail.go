package execrun

import (
	"strings"

	"github.com/belfry/belfry/schemas"
)

// tail keeps as much of the end of what is written as fits in a result.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if extra := len(t.kept) - schemas.MaxErrorBytes; extra > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[extra:])]
	}
	return len(p), nil
}

func (t *tail) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
}
