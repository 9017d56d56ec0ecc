package progress

import (
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
)

// Origin is what an id stands for.
type Origin byte

// The origins, with what each keeps in ID.Tag.
const (
	FromClock    Origin = 0   // nothing
	FromOnce     Origin = 'o' // the Def's TimingSince, so that each change of `at` fires
	FromManual   Origin = 'm' // a random number
	FromChange   Origin = 'q' // a queued run: its time in the stream of changes
	FromStart    Origin = 's' // when the schedule was created or Belfry started
	FromBackfill Origin = 'b' // a number unique to the backfill
	FromSpan     Origin = 'x' // a missed record: as FromOnce if it is of an `at`, else 0
)

// ID is the parts of a trigger's or a missed record's id, other than the name:
//
//	<name>@<time>~<created>[.<origin><tag>[.<seq>]]
//
// To users it is opaque. It carries what replay needs and the body does not say.
type ID struct {
	// At is the occurrence, in Unix seconds.
	At int64 `json:"at"`
	// Created is the Def's, so that a re-created schedule gets fresh ids.
	Created int64  `json:"created"`
	Tag     int64  `json:"tag,omitempty"`
	Seq     int64  `json:"seq,omitempty"`
	Origin  Origin `json:"origin,omitempty"`
}

// Source is what a trigger with this id gives as its source.
func (id ID) Source() schemas.Source {
	switch id.Origin {
	case FromManual, FromChange:
		return schemas.SourceManual
	case FromStart:
		return schemas.SourceStart
	case FromBackfill:
		return schemas.SourceBackfill
	default:
		return schemas.SourceCron
	}
}

// Text writes the id of the named schedule's record.
func (id ID) Text(name string) string { return string(id.append(make([]byte, 0, 96), name)) }

func (id ID) append(b []byte, name string) []byte {
	return id.appendRest(id.time().AppendFormat(append(append(b, name...), '@'), time.RFC3339))
}

func (id ID) time() time.Time { return time.Unix(id.At, 0).UTC() }

// appendRest writes what follows the time.
func (id ID) appendRest(b []byte) []byte {
	b = strconv.AppendInt(append(b, '~'), id.Created, 36)
	if id.Origin != FromClock {
		b = strconv.AppendInt(append(b, '.', byte(id.Origin)), id.Tag, 36)
	}
	if id.Seq != 0 {
		b = strconv.AppendInt(append(b, '.'), id.Seq, 36)
	}
	return b
}

// ParseID reads what Text wrote for that name, and nothing else.
func ParseID(name, text string) (id ID, ok bool) {
	// Whatever fails to parse here also fails the comparison at the end.
	_, rest, _ := strings.Cut(text, "@")
	at, rest, _ := strings.Cut(rest, "~")
	created, rest, _ := strings.Cut(rest, ".")
	tag, seq, _ := strings.Cut(rest, ".")
	t, _ := time.Parse(time.RFC3339, at)
	id.At = t.Unix()
	id.Created, _ = strconv.ParseInt(created, 36, 64)
	if tag != "" {
		id.Origin = Origin(tag[0])
		id.Tag, _ = strconv.ParseInt(tag[1:], 36, 64)
	}
	if seq != "" {
		id.Seq, _ = strconv.ParseInt(seq, 36, 64)
	}
	return id, string(id.append(make([]byte, 0, 96), name)) == text
}

// Last returns the id of the last occurrence of the span that id names.
func (id ID) Last() ID {
	id.Origin = FromClock
	if id.Tag != 0 {
		id.Origin = FromOnce
	}
	return id
}
