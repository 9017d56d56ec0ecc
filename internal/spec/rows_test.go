package spec

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/schemas"
)

func TestOccurrences(t *testing.T) {
	for _, row := range readRows(t, "occurrences.txt") {
		count := len(strings.Fields(row[2]))
		reply, err := Preview(schemas.PreviewRequest{Schedule: decode[schemas.Schedule](t, row[0]), After: row[1], Count: count}, testEnv(t))
		var got []string
		for _, next := range reply.Next {
			got = append(got, next.Format(time.RFC3339))
		}
		if len(got) < count {
			got = append(got, ".")
		}
		if err != nil || strings.Join(got, " ") != row[2] {
			t.Errorf("%s\n got %s, %v\nwant %s", row[0], got, err, row[2])
		}
	}
}

func TestRefused(t *testing.T) {
	for _, row := range readRows(t, "refused.txt") {
		var s schemas.Schedule
		err := Decode([]byte(row[0]), &s)
		if err == nil {
			_, err = CheckSchedule(s, nil, testEnv(t))
		}
		refusal, ok := errors.AsType[*schemas.Error](err)
		if !ok || refusal.Code != schemas.CodeInvalid || cmp.Or(refusal.Field, "-") != row[1] || !strings.Contains(refusal.Message, row[2]) {
			t.Errorf("%s\n got %#v\nwant field %s and a message with %s", row[0], err, row[1], row[2])
		}
	}
}

func TestSpellings(t *testing.T) {
	env := testEnv(t)
	for _, row := range readRows(t, "spellings.txt") {
		if got := encode(t, save(t, row[0], env)); got != row[1] {
			t.Errorf("%s\n got %s\nwant %s", row[0], got, row[1])
		}
	}
}
