package progress

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/schemas"
)

// Checkpoint is what a shard's records add up to, as of a stream sequence.
type Checkpoint struct {
	Header
	Rows []Row
	// Partial means that Rows holds only what changed since the last checkpoint.
	Partial bool
}

// Header says where a checkpoint stands. Its zero value is before everything.
type Header struct {
	Format int `json:"format"`
	// Term is that of the owner's fence. It rises with each takeover, also
	// when the stream is re-created.
	Term int64 `json:"term"`
	// Stream is when the event stream was created.
	Stream int64 `json:"stream"`
	// Seq is the last of the shard's records that the rows include, and Heard
	// the sequence up to which every result has been dealt with.
	Seq   uint64 `json:"seq"`
	Heard uint64 `json:"heard"`
	// Until bounds the due times of whatever the owner fired after Seq and put
	// in no newer checkpoint. It matters only if the stream has lost those records.
	Until int64 `json:"until"`
	// Blind is the instant up to which the stream has lost such records.
	Blind int64 `json:"blind,omitzero"`
	// Bucket is when the bucket was created. Revisions that were replaced at or
	// before its sequence Settled have nothing left to fire.
	Bucket  int64  `json:"bucket"`
	Settled uint64 `json:"settled"`
}

// After reports whether h is further on than other.
func (h Header) After(other Header) bool {
	return cmp.Or(cmp.Compare(h.Term, other.Term), cmp.Compare(h.Seq, other.Seq)) > 0
}

// Encode writes the header, marked with the present format.
func (h Header) Encode() string {
	h.Format = catalog.Format
	text, _ := jsonv2.Marshal(h) // numbers only
	return string(text)
}

// DecodeHeader reads what Encode wrote. Anything unreadable is the zero
// Header, which makes its reader look elsewhere; only a newer format is an error.
func DecodeHeader(text string) (Header, error) {
	var h Header
	err := jsonv2.Unmarshal([]byte(text), &h)
	if newer := catalog.CheckFormat("a checkpoint", h.Format); newer != nil || err != nil {
		return Header{}, newer
	}
	h.Format = 0
	return h, nil
}

// Row is one schedule's progress. Created is 0 if the schedule is gone.
type Row struct {
	Name    string
	Created int64
	State
}

// UsualRowBytes is room for the value of a row without More.
const UsualRowBytes = 56

// AppendValue writes the row, less its name, with the last-fired time first
// for people to read:
//
//	<last fired, or -> <created> <cursor> <once> [<more, as JSON>]
func (r Row) AppendValue(b []byte) []byte {
	if r.LastFired == 0 {
		b = append(b, '-')
	} else {
		b = time.UnixMicro(r.LastFired).UTC().AppendFormat(b, schemas.StampLayout)
	}
	for _, n := range [...]int64{r.Created, r.Cursor, r.Once} {
		b = strconv.AppendInt(append(b, ' '), n, 10)
	}
	if r.More != nil {
		more, _ := schemas.Marshal(r.More) // every part of it has been in a record
		b = append(append(b, ' '), more...)
	}
	return b
}

// ErrCorrupt marks a checkpoint that cannot be read.
var ErrCorrupt = errors.New("the checkpoint is damaged")

// DecodeRow reads what AppendValue wrote.
func DecodeRow(name, value string) (Row, error) {
	r := Row{Name: name}
	var err error
	fired, rest, _ := strings.Cut(value, " ")
	if fired != "-" {
		var t time.Time
		t, err = time.Parse(time.RFC3339, fired)
		r.LastFired = t.UnixMicro()
	}
	for _, n := range [...]*int64{&r.Created, &r.Cursor, &r.Once} {
		var text string
		if text, rest, _ = strings.Cut(rest, " "); err == nil {
			*n, err = strconv.ParseInt(text, 10, 64)
		}
	}
	if rest != "" && err == nil {
		var more *More // or every row would be moved to the heap
		err = jsonv2.Unmarshal([]byte(rest), &more, catalog.Verbatim)
		r.More = more
	}
	if slices.Contains(r.Extra().Runs, nil) {
		err = errors.New("a run is null")
	}
	if err != nil {
		return r, fmt.Errorf("%w at %s: %w", ErrCorrupt, schemas.Quote(name), err)
	}
	return r, nil
}

// EncodeRows writes one line for each row.
func EncodeRows(rows []Row) []byte {
	size := 0
	for _, r := range rows {
		size += len(r.Name) + UsualRowBytes + len(" \n")
	}
	b := make([]byte, 0, size)
	for _, r := range rows {
		b = append(r.AppendValue(append(append(b, r.Name...), ' ')), '\n')
	}
	return b
}

// DecodeRows reads what EncodeRows wrote.
func DecodeRows(data []byte) ([]Row, error) {
	rows := make([]Row, 0, bytes.Count(data, []byte{'\n'}))
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		row, err := DecodeRow(name, value)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}
