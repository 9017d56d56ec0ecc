package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parse returns the root of each document in a file. JSON has a parser of its
// own, because YAML refuses or changes some strings that JSON allows.
func parse(f File) ([]*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.Data)
	if err != nil {
		return nil, err
	}
	line := 0
	for row := range bytes.Lines(text) {
		if line++; !utf8.Valid(row) || bytes.IndexByte(row, 0) >= 0 {
			return nil, problemf(line, "this is not UTF-8 text: save the file as UTF-8")
		}
	}
	if extension(f.Name) != ".json" && !json.Valid(text) {
		return parseYAML(text)
	}
	root, err := parseJSON(text)
	return []*yaml.Node{root}, err
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var roots []*yaml.Node
	for {
		var doc yaml.Node
		switch err := loader.Load(&doc); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, explainYAML(text, err)
		}
		roots = append(roots, doc.Content...)
	}
}

var (
	bareCron  = regexp.MustCompile(`cron["']?:\s+[*@]|^\s*[*@]\S*\s+[*\d]`)
	tabIndent = regexp.MustCompile(`^ *\t`)
	notJSON   = regexp.MustCompile(`^(/|#|,\s*[]}])`)
)

// explainYAML names the usual causes of a syntax error.
func explainYAML(text []byte, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	line := syntax.Mark.Line
	if line == 0 {
		line = lineAt(text, syntax.Mark.Index)
	}
	switch row := nthLine(text, line); {
	case bareCron.Match(row):
		return problemf(line, `put the cron in quotes, as in cron: "*/5 * * * *": YAML takes a bare * for an alias, and reserves @`)
	case tabIndent.Match(row):
		return problemf(line, "this line is indented with a tab: YAML needs spaces")
	case bytes.HasPrefix(row, []byte("```")):
		return problemf(line, "remove this line: it is Markdown, not YAML")
	}
	for _, n := range []int{line, line - 1} {
		if bytes.ContainsRune(nthLine(text, n), '\u00a0') {
			return problemf(n, "this line holds a no-break space, as text copied from a web page does: type a plain space")
		}
	}
	message := syntax.Message
	if syntax.ContextMsg != "" && syntax.ContextMark.Line != line {
		message += fmt.Sprintf(" (%s that starts on line %d)", syntax.ContextMsg, syntax.ContextMark.Line)
	}
	return problemf(line, "not valid YAML: %s", message)
}

func nthLine(text []byte, n int) []byte {
	for row := range bytes.Lines(text) {
		if n--; n == 0 {
			return row
		}
	}
	return nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// parseJSON gives JSON the tree that YAML would, so that the rest of the
// package knows one form.
func parseJSON(text []byte) (*yaml.Node, error) {
	p := jsonParser{text: text, line: 1, dec: jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))}
	root, err := p.value()
	if errors.Is(err, io.EOF) {
		return nil, problemf(1, "the file is empty")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		var hint string
		if notJSON.Match(text[syntax.ByteOffset:]) {
			hint = "; JSON allows no comments and no comma after the last item"
		}
		return nil, problemf(lineAt(text, int(syntax.ByteOffset)), "not valid JSON: %v%s", syntax.Err, hint)
	}
	if err != nil {
		return nil, err
	}
	if rest := bytes.TrimLeft(text[p.offset:], " \t\r\n"); len(rest) > 0 {
		return nil, problemf(lineAt(text, len(text)-len(rest)), "not valid JSON: there is more after the closing bracket")
	}
	return root, nil
}

type jsonParser struct {
	dec          *jsontext.Decoder
	text         []byte
	offset, line int
}

// value reads the next value. At the end of a list or an object it returns nil.
func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.dec.ReadToken()
	if err != nil {
		return nil, err
	}
	end := int(p.dec.InputOffset())
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token.Kind() {
	case '}', ']':
		return nil, nil
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
		node.Kind = yaml.SequenceNode
	case '"':
		node.Style = yaml.DoubleQuotedStyle
		fallthrough
	default:
		node.Value = token.String()
		return node, nil
	}
	for {
		child, err := p.value()
		if child == nil {
			return node, err
		}
		node.Content = append(node.Content, child)
	}
}
