package e2e

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

var requestSchemas = map[schemas.Verb]string{
	schemas.VerbPut:           "schedule",
	schemas.VerbPause:         "pause-request",
	schemas.VerbRun:           "run-request",
	schemas.VerbBackfill:      "backfill-request",
	schemas.VerbHistory:       "page-request",
	schemas.VerbExplain:       "explain-request",
	schemas.VerbList:          "list-request",
	schemas.VerbPreview:       "preview-request",
	schemas.VerbTimetablePut:  "timetable",
	schemas.VerbTimetableList: "page-request",
	schemas.VerbCalendarPut:   "calendar",
	schemas.VerbCalendarList:  "page-request",
}

// typeSchemas names the schema of each type that the tests decode.
var typeSchemas = map[string]string{
	"Trigger":       "trigger",
	"Missed":        "missed",
	"Skipped":       "skipped",
	"Cancel":        "cancel",
	"Result":        "result",
	"Rejected":      "rejected",
	"Schedule":      "schedule",
	"View":          "view",
	"Deleted":       "delete-reply",
	"RunReply":      "run-reply",
	"BackfillReply": "backfill-reply",
	"HistoryReply":  "history-reply",
	"ExplainReply":  "explain-reply",
	"ListReply":     "list-reply",
	"PreviewReply":  "preview-reply",
	"Status":        "status-reply",
	"TimetableView": "timetable-view",
	"TimetableList": "timetable-list-reply",
	"CalendarView":  "calendar-view",
	"CalendarList":  "calendar-list-reply",
	"ErrorReply":    "error-reply",
}

var compiled = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	paths, err := filepath.Glob("../../schemas/*.schema.json")
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	byName := map[string]*jsonschema.Schema{}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		if byName[name], err = compiler.Compile(path); err != nil {
			return nil, err
		}
	}
	return byName, nil
})

func validate(t *testing.T, schema string, body []byte) {
	t.Helper()
	byName, err := compiled()
	rig.Must(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err == nil {
		err = byName[schema].Validate(value)
	}
	if err != nil {
		t.Fatalf("%.2000s\nis no valid %s: %v", body, schema, err)
	}
}

// decode checks a body against its schema, and that it has no field that the
// schema leaves undescribed.
func decode[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	validate(t, typeSchemas[reflect.TypeFor[T]().Name()], body)
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%.2000s: %v", body, err)
	}
	return value
}
