package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/belfry/belfry/schemas"
)

// printer writes a command's output. Nothing that passes through it can steer
// a terminal. A failure to write is reported by flush.
type printer struct {
	out    *bufio.Writer
	table  *tabwriter.Writer
	asJSON bool
}

func newPrinter(w io.Writer, asJSON bool) *printer {
	p := &printer{out: bufio.NewWriterSize(w, 64<<10), asJSON: asJSON}
	p.table = tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	return p
}

// Write takes whole lines of JSON or YAML.
func (p *printer) Write(text []byte) (int, error) {
	_, err := p.out.WriteString(defuse(string(text)))
	return len(text), err
}

// row prints a line whose cells align with those of the rows around it.
func (p *printer) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = oneLine(cell)
	}
	_, _ = io.WriteString(p.table, strings.Join(cells, "\t")+"\n")
}

func (p *printer) linef(format string, args ...any) { p.row(fmt.Sprintf(format, args...)) }

// field prints a label and its values, one below the other. With none it prints nothing.
func (p *printer) field(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			p.row(label, value)
			label = ""
		}
	}
}

func (p *printer) flush() error {
	if err := p.table.Flush(); err != nil {
		return err
	}
	return p.out.Flush()
}

// show prints a reply as JSON, or else for people.
func (p *printer) show(reply any, forPeople func()) error {
	if !p.asJSON {
		forPeople()
		return nil
	}
	_, err := p.Write([]byte(jsonText(reply, "  ") + "\n"))
	return err
}

// jsonText writes a value of one of Belfry's own types, which cannot fail.
func jsonText(value any, indent string) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	_ = enc.Encode(value)
	return strings.TrimSuffix(buf.String(), "\n")
}

// listing describes how a sequence of T is printed.
type listing[T any] struct {
	// key holds the items in JSON, as in the API's reply.
	key    string
	header []string
	cells  func(T) []string
	// none is told to a person when there are no items.
	none string
	// limit is the most items to print; 0 for all.
	limit int
}

// print holds no more than a page of items at a time.
func (l listing[T]) print(c *call, items iter.Seq2[T, error]) error {
	count := 0
	for item, err := range items {
		if err != nil {
			return err
		}
		l.item(c, item, count == 0)
		if count++; count == l.limit {
			break
		}
		if count%schemas.MaxLimit == 0 {
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
	switch {
	case c.asJSON && count == 0:
		_, _ = fmt.Fprintf(c, "{%q: []}\n", l.key)
	case c.asJSON:
		_, _ = fmt.Fprint(c, "\n]}\n")
	case count == 0:
		c.tell("%s", l.none)
	}
	return nil
}

func (l listing[T]) item(c *call, item T, first bool) {
	switch {
	case c.asJSON && first:
		_, _ = fmt.Fprintf(c, "{%q: [\n%s", l.key, jsonText(item, ""))
	case c.asJSON:
		_, _ = fmt.Fprint(c, ",\n", jsonText(item, ""))
	case first:
		c.row(l.header...)
		fallthrough
	default:
		c.row(l.cells(item)...)
	}
}

// steers reports whether a character could move the cursor, start an escape
// sequence or reorder the text around it.
func steers(r rune) bool {
	return r != '\n' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// defuse writes those characters as \u escapes, which inside a JSON or YAML
// string still mean the same. Line ends stay.
func defuse(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if steers(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// oneLine is defuse for text that must not pass for a line of its own.
func oneLine(text string) string { return strings.ReplaceAll(defuse(text), "\n", `\n`) }
