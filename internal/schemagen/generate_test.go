package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/belfry/belfry/internal/rig"
)

const dir = "../../schemas"

func TestFilesMatchTheTypes(t *testing.T) {
	want, err := generate(dir)
	rig.Must(t, err)
	for name, text := range want {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, text) {
			t.Errorf("%s is out of date: run `go generate ./internal/schemagen`", name)
		}
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*"+suffix))
	rig.Must(t, err)
	for _, path := range paths {
		if want[filepath.Base(path)] == nil {
			t.Errorf("%s describes no body: remove it", path)
		}
	}
}

func TestSchemasTellGoodFromBad(t *testing.T) {
	const trigger = `"id":"x","schedule":"a","scheduled_for":"2027-01-04T07:30:00-05:00","catch_up":false`
	for _, c := range []struct {
		schema string
		valid  bool
		body   string
	}{
		{"schedule", true, `{"every":90,"catch_up":true,"jitter":"5s","payload":[1],"run":{}}`},
		{"schedule", true, `{"cron":"@daily","catch_up":" Latest ","run":{"overlap":"KILL_AND_RUN"},"end_at":null}`},
		{"schedule", true, `{"recurring":{"period":"Month","days":[1,"last"]},"windows":{"sat":[]}}`},
		{"schedule", false, `{"description":"no timing"}`},
		{"schedule", false, `{"cron":"@daily","timezon":"UTC"}`},
		{"schedule", false, `{"cron":"@daily","catch_up":"some"}`},
		{"schedule", false, `{"cron":"@daily","run":{"overlap":true}}`},
		{"schedule", false, `{"every":["1h"]}`},
		{"timetable", false, `{"at":"now"}`},
		{"backfill-request", false, `{"from":"2027-01-01"}`},
		{"trigger", true, `{` + trigger + `,"source":"cron","fired_at":"2027-01-04T07:30:00.002-05:00","added_later":1}`},
		{"trigger", false, `{` + trigger + `,"source":"clock","fired_at":"2027-01-04T07:30:00.002-05:00"}`},
		{"trigger", false, `{` + trigger + `,"source":"cron","fired_at":"2027-01-04T07:30:00-05:00"}`},
		{"trigger", false, `{` + trigger + `,"source":"cron"}`},
		{"error-reply", false, `{"error":null}`},
	} {
		schema, err := jsonschema.NewCompiler().Compile(filepath.Join(dir, c.schema+suffix))
		rig.Must(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(c.body))
		rig.Must(t, err)
		if err := schema.Validate(value); (err == nil) != c.valid {
			t.Errorf("%s %s: want valid %t, got error %v", c.schema, c.body, c.valid, err)
		}
	}
}
