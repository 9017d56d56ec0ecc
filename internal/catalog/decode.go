package catalog

import (
	"sync"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/belfry/belfry/schemas"
)

// decoder reads stored values of one type. What is decoded into must be on the
// heap, so it is used again: loading would leave a million for the collector.
type decoder[T any] struct{ spare sync.Pool }

var (
	storedValues decoder[Stored]
	schedules    decoder[schemas.Schedule]
)

func (d *decoder[T]) decode(text []byte) (value T, err error) {
	into, ok := d.spare.Get().(*T)
	if !ok {
		into = new(T)
	}
	defer d.spare.Put(into)
	err = jsonv2.Unmarshal(text, into, Verbatim)
	value, *into = *into, value
	return value, err
}

// DecodeStored reads the value of a bucket entry.
func DecodeStored(text []byte) (Stored, error) { return storedValues.decode(text) }

// Spec decodes the schedule that s holds.
func (s Stored) Spec() (schemas.Schedule, error) { return schedules.decode(s.Schedule) }
