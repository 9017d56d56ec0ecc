// Package spec turns what users send into what Belfry stores and runs: it
// decodes, checks, normalises and compiles schedules, timetables and calendars.
// It is pure, so the server and the offline commands judge alike. Every error
// is a *schemas.Error.
package spec

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/belfry/belfry/internal/prose"
	"github.com/belfry/belfry/schemas"
)

// MaxDepth limits the nesting of a payload.
const MaxDepth = 100

// Decode reads a request body strictly: one JSON value, with no unknown or
// repeated field. An empty body leaves into alone.
func Decode(body []byte, into any) error {
	if len(body) > schemas.MaxBodyBytes {
		return schemas.CodeTooLarge.Errorf("", "the body is %d bytes: at most %d, of which a payload may take %d", len(body), schemas.MaxBodyBytes, schemas.MaxPayloadBytes)
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	// A preview holds its payload two levels down.
	if field, deep := deeperThan(body, MaxDepth+2); deep {
		return tooDeep(field)
	}
	if err := json.Unmarshal(body, into, json.RejectUnknownMembers(true)); err != nil {
		return explainJSON(body, err)
	}
	return nil
}

// CheckPayload enforces the limits on a payload and removes its insignificant
// white space. Numbers and strings stay as they were written.
func CheckPayload(field string, raw stdjson.RawMessage) (stdjson.RawMessage, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	if _, deep := deeperThan(raw, MaxDepth); deep {
		return nil, tooDeep(field)
	}
	compact := jsontext.Value(bytes.Clone(raw))
	if err := compact.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return nil, schemas.CodeInvalid.Errorf(field, "%s: %v", field, explainJSON(raw, err))
	}
	if len(compact) > schemas.MaxPayloadBytes {
		return nil, schemas.CodeTooLarge.Errorf(field, "%s: %d bytes is too large: at most %d (64 KiB)", field, len(compact), schemas.MaxPayloadBytes)
	}
	return stdjson.RawMessage(bytes.Clone(compact)), nil
}

func tooDeep(field string) error {
	return schemas.CodeInvalid.Errorf(field, "%s is nested too deeply: at most %d levels", subject(field), MaxDepth)
}

// deeperThan reports whether the JSON nests further than limit, and where.
func deeperThan(body []byte, limit int) (field string, deep bool) {
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= limit {
		return "", false
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(body))
	for d.StackDepth() <= limit {
		if _, err := d.ReadToken(); err != nil {
			return "", false // the end, or an error that decoding will report
		}
	}
	return fieldOf(d.StackPointer()), true
}

// fieldOf turns a JSON pointer into a path such as "run.timeout". It leaves
// out places in lists, and stops at a payload, which is not Belfry's to name.
func fieldOf(pointer jsontext.Pointer) string {
	var path []string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			continue
		}
		// The names are the user's own text, and end up in headers and logs.
		quoted := strconv.Quote(token[:min(len(token), 64)])
		if path = append(path, quoted[1:len(quoted)-1]); token == "payload" || len(path) == 4 {
			break
		}
	}
	return strings.Join(path, ".")
}

func subject(field string) string {
	if field == "" {
		return "the body"
	}
	return field
}

func explainJSON(body []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := fieldOf(syntax.JSONPointer)
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return schemas.CodeInvalid.Errorf(field, "%s: the name %s is given twice", subject(field), schemas.Quote(syntax.JSONPointer.LastToken()))
		}
		before := body[:min(int(syntax.ByteOffset), len(body))]
		line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
		return schemas.CodeInvalid.Errorf(field, "not valid JSON in UTF-8, at line %d, column %d: %v", line, column, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.GoType == nil {
		return schemas.CodeInvalid.Errorf("", "not valid JSON: %v", err)
	}
	field := fieldOf(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		name, known := semantic.JSONPointer.LastToken(), fieldNames(semantic.GoType)
		if len(known) == 0 {
			return schemas.CodeInvalid.Errorf(field, "%s: unknown field %s: this verb takes no body", subject(field), schemas.Quote(name))
		}
		return schemas.CodeInvalid.Errorf(field, "%s: unknown field %s: the fields are %s%s",
			subject(field), schemas.Quote(name), prose.List(known, "and"), prose.Suggest(prose.Nearest(name, known, 2)))
	}
	found := kindNames[semantic.JSONKind]
	if len(semantic.JSONValue) > 0 {
		found = schemas.Quote(strings.Trim(string(semantic.JSONValue), `"`))
	}
	return schemas.CodeInvalid.Errorf(field, "%s: expected %s, not %s", subject(field), expected(semantic.GoType), found)
}

var kindNames = map[jsontext.Kind]string{'"': "a string", '0': "a number", 't': "true", 'f': "false", '{': "an object", '[': "a list"}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string in double quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list in square brackets"
	case reflect.Struct, reflect.Map:
		return "a JSON object"
	}
	return "a whole number"
}

func fieldNames(t reflect.Type) []string {
	var names []string
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}
