package manifest

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/belfry/belfry/internal/spec"
	"github.com/belfry/belfry/schemas"
)

const expectedSections = "the top level is a map with the keys schedules, timetables and calendars"

// Read reads files of YAML or JSON. Its error holds a Problem for each mistake.
func Read(files ...File) (*Manifest, error) {
	r := reader{seen: map[identity]place{}}
	for _, f := range files {
		r.file(f)
	}
	// An empty pipe is far more often a generator that failed than a wish to prune everything.
	if r.count == 0 && !r.anySection && len(files) > 0 {
		r.add(&Problem{File: files[0].Name, Line: 1, Message: "there is nothing here: " + expectedSections})
	}
	return &r.manifest, r.err()
}

// ReadOne reads a file that holds one definition, without a name.
func ReadOne[T any](f File) (T, error) {
	entry := Entry[T]{place: place{file: f.Name, line: 1}}
	roots, err := parse(f)
	if err == nil && len(roots) != 1 {
		err = fmt.Errorf("expected one definition, and found %d", len(roots))
	}
	if err == nil {
		err = entry.decode(newConverter(f), roots[0])
	}
	if err != nil {
		return entry.Value, entry.blame("", err)
	}
	return entry.Value, nil
}

func (e *Entry[T]) decode(c *converter, node *yaml.Node) error {
	body, fields, err := c.convert(node, reflect.TypeFor[T]())
	if e.fields = fields; err != nil {
		return err
	}
	return spec.Decode(body, &e.Value)
}

type identity struct {
	kind Kind
	name string
}

type reader struct {
	problems
	manifest   Manifest
	seen       map[identity]place
	anySection bool
	// The file being read.
	name string
	*converter
}

func (r *reader) fail(err error) { r.add(place{file: r.name, line: 1}.blame("", err)) }

func (r *reader) file(f File) {
	r.name, r.converter = f.Name, newConverter(f)
	roots, err := parse(f)
	if err != nil {
		r.fail(err)
		return
	}
	for _, root := range roots {
		for _, p := range r.members(root, expectedSections) {
			r.section(p)
		}
	}
}

// members lists the pairs of a map that may also be left empty.
func (r *reader) members(node *yaml.Node, expected string) []pair {
	if node = resolve(node); isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.fail(problemf(node.Line, "%s", expected))
		return nil
	}
	pairs, err := r.pairs(node, 0)
	if err != nil {
		r.fail(err)
	}
	return pairs
}

func (r *reader) section(p pair) {
	switch key := p.key.Value; {
	case key == Schedule.section():
		readEntries(r, Schedule, p.value, &r.manifest.Schedules)
	case key == Timetable.section():
		readEntries(r, Timetable, p.value, &r.manifest.Timetables)
	case key == Calendar.section():
		readEntries(r, Calendar, p.value, &r.manifest.Calendars)
	case strings.HasPrefix(key, "x-"), key == "$schema":
	default:
		r.fail(problemf(p.key.Line, "unknown key %s: %s, and any that start with x-", schemas.Quote(key), expectedSections))
	}
}

func readEntries[T any](r *reader, kind Kind, node *yaml.Node, into *[]Entry[T]) {
	r.anySection = true
	for _, p := range r.members(node, kind.section()+" is a map from each name to its definition") {
		entry := Entry[T]{Name: p.key.Value, place: place{file: r.name, line: p.key.Line}}
		if err := schemas.CheckName("name", entry.Name); err != nil {
			r.add(entry.blame(string(kind), err))
			continue
		}
		id := identity{kind, entry.Name}
		if first, twice := r.seen[id]; twice {
			r.add(entry.blame(label(kind, entry.Name), fmt.Errorf("the name is given twice, first at %s:%d", first.file, first.line)))
			continue
		}
		r.seen[id] = entry.place
		if err := entry.decode(r.converter, p.value); err != nil {
			r.add(entry.blame(label(kind, entry.Name), err))
			if r.budget < 0 {
				return
			}
			continue
		}
		*into = append(*into, entry)
	}
}
