package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/belfry/belfry/schemas"
)

// Exported is a schedule as a file needs it to give the same occurrences and
// the same pause in another namespace.
func Exported(v schemas.View) schemas.Schedule {
	s := anchored(v)
	if v.State == schemas.StatePaused {
		s.Enabled, s.PausedUntil = new(false), timeText(v.PausedUntil)
	}
	return s
}

// ExportedTimetable is Exported for a timetable.
func ExportedTimetable(v schemas.TimetableView) schemas.Timing {
	v.Timetable.Anchor = timeText(v.Anchor)
	return v.Timetable
}

// anchored is a schedule as the server stores it.
func anchored(v schemas.View) schemas.Schedule {
	v.Schedule.Anchor = timeText(v.Anchor)
	return v.Schedule
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// Writer writes a manifest one definition at a time, holding none of them.
type Writer struct {
	w    io.Writer
	json bool
	kind Kind
}

// NewWriter writes YAML, or else JSON with one definition on each line.
func NewWriter(w io.Writer, asJSON bool) *Writer { return &Writer{w: w, json: asJSON} }

// Write adds a definition. Those of one kind must come together.
func (w *Writer) Write(kind Kind, name string, definition any) error {
	previous := w.kind
	w.kind = kind
	if w.json {
		lead := ",\n"
		if previous == "" {
			lead = fmt.Sprintf("{\n  %q: {\n", kind.section())
		} else if previous != kind {
			lead = fmt.Sprintf("\n  },\n  %q: {\n", kind.section())
		}
		body, err := marshal(definition)
		if err == nil {
			_, err = fmt.Fprintf(w.w, "%s    %q: %s", lead, name, body)
		}
		return err
	}
	text, err := YAML(map[string]any{name: definition})
	if err != nil {
		return err
	}
	var out strings.Builder
	if previous != kind {
		out.WriteString(kind.section() + ":\n")
	}
	for line := range strings.Lines(text) {
		out.WriteString("  " + line)
	}
	_, err = io.WriteString(w.w, out.String())
	return err
}

// Close ends the manifest.
func (w *Writer) Close() error {
	var end string
	switch {
	case w.json && w.kind == "":
		end = "{\"schedules\": {}}\n"
	case w.json:
		end = "\n  }\n}\n"
	case w.kind == "":
		end = "schedules: {}\n"
	}
	_, err := io.WriteString(w.w, end)
	return err
}

// marshal leaves <, > and & as they are, so that a payload keeps its bytes.
func marshal(value any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return bytes.TrimSpace(buf.Bytes()), err
}

// YAML writes a definition so that any YAML reader, old or new, takes each
// value for what it is.
func YAML(definition any) (string, error) {
	body, err := marshal(definition)
	if err != nil {
		return "", err
	}
	root, err := parseJSON(body)
	if err != nil {
		return "", err
	}
	restyle(root)
	text, err := yaml.Dump(root, yaml.WithLineWidth(-1))
	return string(text), err
}

// word matches text that needs no quotes, unless it is a boolean or null.
var word = regexp.MustCompile(`^[A-Za-z][\w./-]+$|^[a-mo-xz]$`)

// restyle drops needless quotes, and puts a list of scalars on one line.
func restyle(node *yaml.Node) {
	if node.Style == yaml.DoubleQuotedStyle && word.MatchString(node.Value) {
		if lower := strings.ToLower(node.Value); lower != "null" && booleans[lower] == "" {
			node.Style = 0
		}
	}
	flat := node.Kind == yaml.SequenceNode
	for _, child := range node.Content {
		restyle(child)
		flat = flat && child.Kind == yaml.ScalarNode
	}
	if flat {
		node.Style = yaml.FlowStyle
	}
}
