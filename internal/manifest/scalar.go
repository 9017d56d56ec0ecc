package manifest

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/belfry/belfry/schemas"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// booleans holds the words that a field takes for true and false, in lower case.
var booleans = map[string]string{
	"true": "true", "yes": "true", "on": "true",
	"false": "false", "no": "false", "off": "false",
}

// bare reports whether a node is a word without quotes or a tag.
func bare(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

func isNull(node *yaml.Node) bool {
	return bare(node) && (node.Value == "" || node.Value == "~" || strings.EqualFold(node.Value, "null"))
}

// literalOf returns the JSON literal that a scalar stands for in a field of
// type t, or "" where it is a string.
func literalOf(node *yaml.Node, t reflect.Type) (string, error) {
	switch {
	case t == reflect.TypeFor[schemas.Run]() && bare(node) && node.Value == "":
		return "", problemf(node.Line, "run has no value: write run: {} to track runs, or remove the line")
	case isNull(node):
		return "null", nil
	case t == nil:
		return payloadLiteral(node)
	case t.Kind() == reflect.Bool, t == reflect.TypeFor[schemas.Policy]():
		return booleans[strings.ToLower(node.Value)], nil
	case t.Kind() == reflect.Int:
		if n, err := strconv.Atoi(node.Value); err == nil {
			return strconv.Itoa(n), nil
		}
	case t.Kind() == reflect.String:
		return "", nil
	}
	return payloadLiteral(node)
}

// payloadLiteral reads a scalar that has no field to give it a type. Only what
// JSON would call a number or a boolean is one.
func payloadLiteral(node *yaml.Node) (string, error) {
	if !bare(node) {
		return "", nil
	}
	if jsonNumber.MatchString(node.Value) {
		return node.Value, nil
	}
	if lower := strings.ToLower(node.Value); lower == "true" || lower == "false" {
		return lower, nil
	}
	if node.Tag == "!!int" || node.Tag == "!!float" {
		return "", problemf(node.Line, "%s could be a number or text: put it in quotes, or write the number as JSON does, such as 7 or 0.5", schemas.Quote(node.Value))
	}
	return "", nil
}
