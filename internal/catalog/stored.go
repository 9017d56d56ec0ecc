// Package catalog holds every definition in memory: schedules, timetables and
// calendars, compiled, as of a position in the bucket. It does no I/O.
package catalog

import (
	"encoding/json"
	"hash/crc32"
	"strings"
	"time"
	"unsafe"

	"github.com/belfry/belfry/schemas"
)

// Shards is how many parts a namespace has. It is part of the stored format.
const Shards = 16

// ShardOf returns the shard that a name falls in.
func ShardOf(name string) int {
	return int(crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(name), len(name))) % Shards) // a conversion would allocate
}

// Kind is the sort of a definition. It is also the prefix of its key, and the
// slash keeps such keys apart from names.
type Kind string

// The kinds of definition.
const (
	KindSchedule  Kind = ""
	KindTimetable Kind = "timetable/"
	KindCalendar  Kind = "calendar/"
)

func (k Kind) String() string {
	if k == KindSchedule {
		return "schedule"
	}
	return strings.TrimSuffix(string(k), "/")
}

// Key is a definition's key in the bucket.
type Key string

// Key returns the key of the definition of this kind with that name.
func (k Kind) Key(name string) Key { return Key(string(k) + name) }

// Split is the reverse of Kind.Key.
func (k Key) Split() (Kind, string) {
	for _, kind := range []Kind{KindTimetable, KindCalendar} {
		if name, ok := strings.CutPrefix(string(k), string(kind)); ok {
			return kind, name
		}
	}
	return KindSchedule, string(k)
}

// Stored is the value of a bucket entry. A deletion has only SavedAt and Change.
type Stored struct {
	// One of these three holds the definition, in canonical form.
	Schedule  json.RawMessage   `json:"schedule,omitempty"`
	Timetable *schemas.Timing   `json:"timetable,omitempty"`
	Calendar  *schemas.Calendar `json:"calendar,omitempty"`

	Paused      bool      `json:"paused,omitempty"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	// SavedAt is when this revision starts to govern. It rises with each
	// revision of a name, and like the times below it is in whole microseconds.
	SavedAt time.Time `json:"saved_at"`
	// CreatedAt tells this schedule from a deleted one of the same name.
	// TimingSince is when the occurrences last changed. Absent, both are SavedAt.
	CreatedAt   time.Time `json:"created_at,omitzero"`
	TimingSince time.Time `json:"timing_since,omitzero"`
	// StartSince is since when run_on_start has been on and not paused.
	StartSince time.Time `json:"start_since,omitzero"`
	// CancelledAt is the last pause that also cancelled runs.
	CancelledAt time.Time `json:"cancelled_at,omitzero"`
	// Change is the last queued change that this revision takes account of.
	Change Position `json:"change,omitzero"`
}

// Position is a place in the stream of queued changes.
type Position struct {
	Seq uint64 `json:"seq"`
	// Time is in Unix nanoseconds.
	Time int64 `json:"time"`
}

// Covers reports whether the change at q is at or before p. It takes both
// numbers: sequences start again when the stream is re-created, and times can
// step back when its leader changes.
func (p Position) Covers(q Position) bool { return q.Seq <= p.Seq && q.Time <= p.Time }

// Entry is one revision of a key.
type Entry struct {
	Key      Key
	Revision uint64
	Deleted  bool
	// Purged marks a deletion that also removed the earlier revisions.
	Purged bool
	Stored
}
