package manifest

import (
	"errors"

	"github.com/aymanbagabas/go-udiff"
)

// Action is what applying a manifest does to one name.
type Action string

// The actions.
const (
	Create    Action = "create"
	Update    Action = "update"
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
	// Skip leaves out a creation or a deletion, for the reason in the note.
	Skip Action = "skip"
)

// Change is the action for one name.
type Change struct {
	Kind   Kind
	Name   string
	Action Action
	Note   string
	// Revision is the stored one that the change was worked out against; 0 for none.
	Revision uint64
	// Put is the body to send for a creation or an update: a pointer to a
	// schemas.Schedule, schemas.Timing or schemas.Calendar.
	Put any
	// before and after are the definition as it is stored, and will be.
	before, after any
}

// Diff is the change as a unified diff of the definition's YAML.
func (c Change) Diff() (string, error) {
	before, errBefore := yamlOrNothing(c.before)
	after, errAfter := yamlOrNothing(c.after)
	return udiff.Unified("stored", "applied", before, after), errors.Join(errBefore, errAfter)
}

func yamlOrNothing(definition any) (string, error) {
	if definition == nil {
		return "", nil
	}
	return YAML(definition)
}

// saving is the change that saves put, given what is stored. revision is 0 if nothing is.
func saving[T any](kind Kind, name string, revision uint64, same bool, put, before, after *T) Change {
	change := Change{Kind: kind, Name: name, Revision: revision}
	switch {
	case revision == 0:
		change.Action, change.Put, change.after = Create, put, after
	case same:
		change.Action = Unchanged
	default:
		change.Action, change.Put, change.before, change.after = Update, put, before, after
	}
	return change
}
