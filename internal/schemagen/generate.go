package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/invopop/jsonschema"

	"github.com/belfry/belfry/schemas"
)

const suffix = ".schema.json"

// generate returns each schema file by name. dir holds the schemas package.
func generate(dir string) (map[string][]byte, error) {
	src, err := readSource(dir)
	if err != nil {
		return nil, fmt.Errorf("read the schemas package: %w", err)
	}
	files := map[string][]byte{}
	for _, b := range bodies {
		text, err := json.MarshalIndent(b.schema(src), "", "  ")
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", b.name, err)
		}
		files[b.name+suffix] = append(text, '\n')
	}
	return files, nil
}

// schema refers to no other file, so that any one can be used alone.
func (b body) schema(src source) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		Anonymous:                 true,
		DoNotReference:            true,
		AllowAdditionalProperties: b.direction == sent,
		LookupComment:             src.comment,
		Mapper:                    func(t reflect.Type) *jsonschema.Schema { return b.scalar(t, src.values[t.Name()]) },
	}
	s := reflector.ReflectFromType(b.typ)
	s.Title = "Belfry " + strings.ReplaceAll(b.name, "-", " ")
	s.Comments = "Generated from schemas." + b.typ.Name() + " by `go generate ./internal/schemagen`."
	for _, field := range b.oneNeeded {
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Required: []string{field}})
	}
	b.allowNulls(s, b.typ)
	return s
}

// scalar describes the types whose JSON differs from their Go kind, and those
// with a fixed set of values. It returns nil for the others.
func (b body) scalar(t reflect.Type, values []string) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[schemas.Stamp]():
		return &jsonschema.Schema{Type: "string", Format: "date-time", Pattern: `\.[0-9]{3}(Z|[+-])`}
	case reflect.TypeFor[schemas.Day]():
		return types("string", "integer")
	case reflect.TypeFor[schemas.Duration]():
		return types("string", "number")
	case reflect.TypeFor[schemas.Namespace]():
		return nil // its constant is only a default
	}
	if len(values) == 0 {
		return nil
	}
	s := &jsonschema.Schema{Type: "string"}
	if b.direction == sent {
		s.Enum = anys(values)
		return s
	}
	if t == reflect.TypeFor[schemas.Policy]() {
		s = types("string", "boolean")
		s.Examples = anys(values)
		s.Pattern = anySpelling(slices.Concat(values, []string{"true", "false"}))
		return s
	}
	s.Examples, s.Pattern = anys(values), anySpelling(values)
	return s
}

func types(names ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Extras: map[string]any{"type": names}}
}

func anys(values []string) []any {
	list := make([]any, len(values))
	for i, value := range values {
		list[i] = value
	}
	return list
}

// anySpelling matches nothing or one of the words, in any letter case and with
// spaces around it. JSON Schema's patterns have no flag for case.
func anySpelling(words []string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		if unicode.IsLetter(r) {
			fmt.Fprintf(&pattern, "[%c%c]", r, unicode.ToUpper(r))
		} else {
			pattern.WriteRune(r)
		}
	}
	return `^\s*(` + pattern.String() + `)?\s*$`
}

// allowNulls lets null stand for an optional field of a request, and for a
// scalar that Belfry always writes but may not have yet.
func (b body) allowNulls(s *jsonschema.Schema, t reflect.Type) {
	switch {
	case t.Kind() == reflect.Pointer:
		b.allowNulls(s, t.Elem())
	case s.Items != nil:
		b.allowNulls(s.Items, t.Elem())
	case s.Properties != nil:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property, ok := s.Properties.Get(name)
			if !ok {
				continue
			}
			b.allowNulls(property, field.Type)
			required := slices.Contains(s.Required, name)
			if b.direction == requested && !required || required && field.Type.Kind() == reflect.Pointer && property.Properties == nil {
				addNull(property)
			}
		}
	}
}

func addNull(s *jsonschema.Schema) {
	names, _ := s.Extras["type"].([]string)
	if s.Type != "" {
		names = []string{s.Type}
	}
	if names == nil {
		return // any JSON
	}
	s.Type, s.Extras = "", types(append(names, "null")...).Extras
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
}
