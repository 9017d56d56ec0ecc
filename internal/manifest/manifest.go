// Package manifest reads and writes the files that keep schedules, timetables
// and calendars in git, and works out what applying them would change. It
// talks to no server, and leaves every rule about a definition to package spec.
package manifest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/belfry/belfry/schemas"
)

// Kind is the sort of a definition.
type Kind string

// The kinds of definition.
const (
	Schedule  Kind = "schedule"
	Timetable Kind = "timetable"
	Calendar  Kind = "calendar"
)

// section is the top-level key that holds definitions of this kind.
func (k Kind) section() string { return string(k) + "s" }

// Manifest holds the definitions of some files, in the order they were read.
// Their shape has been checked, and their meaning has not.
type Manifest struct {
	Schedules  []Entry[schemas.Schedule]
	Timetables []Entry[schemas.Timing]
	Calendars  []Entry[schemas.Calendar]
}

// Entry is one definition, and where it was written.
type Entry[T any] struct {
	Name  string
	Value T
	place
}

// place knows the line of a definition's name, and of each of its fields.
type place struct {
	file   string
	line   int
	fields []fieldLine
}

type fieldLine struct {
	path string
	line int
}

// blame puts an error on the line of the field that it names, or else of the
// nearest field around that one.
func (p place) blame(what string, err error) *Problem {
	problem := &Problem{File: p.file, Line: p.line, Message: err.Error()}
	if at, ok := errors.AsType[*Problem](err); ok {
		problem.Line, problem.Message = at.Line, at.Message
	} else if refusal, ok := errors.AsType[*schemas.Error](err); ok {
		longest := 0
		for _, field := range p.fields {
			rest, inside := strings.CutPrefix(refusal.Field, field.path)
			if inside && len(field.path) > longest && (rest == "" || rest[0] == '.') {
				longest, problem.Line = len(field.path), field.line
			}
		}
	}
	if what != "" {
		problem.Message = what + ": " + problem.Message
	}
	return problem
}

// Problem is a mistake in a file.
type Problem struct {
	File string
	// Line counts from 1.
	Line    int
	Message string
}

func (p *Problem) Error() string { return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message) }

func problemf(line int, format string, args ...any) *Problem {
	return &Problem{Line: max(line, 1), Message: fmt.Sprintf(format, args...)}
}

// maxProblems is how many problems are worth reading at a time.
const maxProblems = 50

// problems gathers mistakes, so that one run reports them all.
type problems struct {
	first []error
	count int
}

func (p *problems) add(problem *Problem) {
	if p.count++; p.count <= maxProblems {
		p.first = append(p.first, problem)
	}
}

func (p *problems) err() error {
	if more := p.count - len(p.first); more > 0 {
		return fmt.Errorf("%w\nand %d more", errors.Join(p.first...), more)
	}
	return errors.Join(p.first...)
}

func label(kind Kind, name string) string { return string(kind) + " " + name }
