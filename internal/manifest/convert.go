package manifest

import (
	"reflect"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/belfry/belfry/schemas"
)

// Limits on what aliases can make of a file.
const (
	maxDepth = 128
	// Aliases may expand a file to expansionBase plus expansionRatio times its size.
	expansionBase  = 8 << 20
	expansionRatio = 50
)

// converter turns a definition into the JSON that the API would be sent. The
// type of each field decides how a bare word is read, so that the region NO is
// not false, and a date or 09:30 stays as it was written.
type converter struct {
	// budget is how many more bytes the file may expand to.
	budget int
	out    []byte
	fields []fieldLine
}

func newConverter(f File) *converter {
	return &converter{budget: expansionBase + expansionRatio*len(f.Data)}
}

func (c *converter) convert(node *yaml.Node, t reflect.Type) ([]byte, []fieldLine, error) {
	c.out, c.fields = nil, nil
	if resolve(node).Kind != yaml.MappingNode {
		return nil, nil, problemf(node.Line, "a definition is a map of fields, indented under its name")
	}
	err := c.value(node, t, "", 0)
	return c.out, c.fields, err
}

func (c *converter) spend(node *yaml.Node, depth int) error {
	c.budget -= len(node.Value) + 4
	switch {
	case c.budget < 0:
		return problemf(node.Line, "aliases expand this file too far: the limit is %d MiB plus %d times its size", expansionBase>>20, expansionRatio)
	case depth > maxDepth:
		return problemf(node.Line, "nested more than %d deep, or an alias is inside its own anchor", maxDepth)
	}
	return nil
}

// value writes a node. t is nil inside a payload or an unknown field.
func (c *converter) value(node *yaml.Node, t reflect.Type, path string, depth int) error {
	node = resolve(node)
	if err := c.spend(node, depth); err != nil {
		return err
	}
	if len(c.out) > schemas.MaxBodyBytes {
		return problemf(node.Line, "the definition is over %d KiB once its aliases are expanded", schemas.MaxBodyBytes>>10)
	}
	if node.Style&yaml.TaggedStyle != 0 && node.ShortTag() != "!!str" {
		return problemf(node.Line, "the tag %s has no meaning here: remove it, or put the value in quotes", schemas.Quote(node.Tag))
	}
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch node.Kind {
	case yaml.MappingNode:
		return c.mapping(node, t, path, depth)
	case yaml.SequenceNode:
		return c.sequence(node, t, path, depth)
	}
	literal, err := literalOf(node, t)
	if literal == "" {
		c.quote(node.Value)
	}
	c.out = append(c.out, literal...)
	return err
}

func (c *converter) quote(text string) {
	// The only error is invalid UTF-8, which parse has refused.
	c.out, _ = jsontext.AppendQuote(c.out, text)
}

func (c *converter) mapping(node *yaml.Node, t reflect.Type, path string, depth int) error {
	pairs, err := c.pairs(node, depth)
	if err != nil {
		return err
	}
	c.out = append(c.out, '{')
	lines := make(map[string]int, len(pairs))
	for i, p := range pairs {
		key := p.key.Value
		if first, twice := lines[key]; twice {
			return problemf(p.key.Line, "%s is given twice, first on line %d", schemas.Quote(key), first)
		}
		lines[key] = p.key.Line
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.quote(key)
		c.out = append(c.out, ':')
		inner := key
		if t != nil {
			if path != "" {
				inner = path + "." + key
			}
			c.fields = append(c.fields, fieldLine{inner, p.key.Line})
		}
		if err := c.value(p.value, memberType(t, key), inner, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

func (c *converter) sequence(node *yaml.Node, t reflect.Type, path string, depth int) error {
	var item reflect.Type
	if t != nil && t.Kind() == reflect.Slice {
		item = t.Elem()
	}
	c.out = append(c.out, '[')
	for i, child := range node.Content {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.value(child, item, path, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, ']')
	return nil
}

type pair struct{ key, value *yaml.Node }

// pairs lists a map's own pairs, then those that its merge keys (<<) bring in
// and that it lacks.
func (c *converter) pairs(node *yaml.Node, depth int) ([]pair, error) {
	pairs := make([]pair, 0, len(node.Content)/2)
	var sources []*yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := resolve(node.Content[i]), node.Content[i+1]
		switch err := c.spend(key, depth); {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, problemf(key.Line, "a key must be text: put a value that starts with {{ in quotes")
		case key.Value != "<<" || !bare(key):
			pairs = append(pairs, pair{key, value})
		case resolve(value).Kind == yaml.SequenceNode:
			sources = append(sources, resolve(value).Content...)
		default:
			sources = append(sources, value)
		}
	}
	if len(sources) == 0 {
		return pairs, nil
	}
	return c.merge(pairs, sources, depth+1)
}

func (c *converter) merge(pairs []pair, sources []*yaml.Node, depth int) ([]pair, error) {
	taken := map[string]bool{}
	for _, p := range pairs {
		taken[p.key.Value] = true
	}
	for _, source := range sources {
		if err := c.spend(source, depth); err != nil {
			return nil, err
		}
		if resolve(source).Kind != yaml.MappingNode {
			return nil, problemf(source.Line, "<< takes a map, or a list of maps")
		}
		more, err := c.pairs(resolve(source), depth)
		if err != nil {
			return nil, err
		}
		for _, p := range more {
			if !taken[p.key.Value] {
				taken[p.key.Value] = true
				pairs = append(pairs, p)
			}
		}
	}
	return pairs, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// structFields holds, for each struct type, the types of its fields by JSON name.
var structFields sync.Map

// memberType is the type of the value under a key, or nil if it has none.
func memberType(t reflect.Type, key string) reflect.Type {
	if t != nil && t.Kind() == reflect.Map {
		return t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct || key == "payload" {
		return nil
	}
	known, ok := structFields.Load(t)
	if !ok {
		types := map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			types[name] = field.Type
		}
		known, _ = structFields.LoadOrStore(t, types)
	}
	return known.(map[string]reflect.Type)[key]
}
