package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `schedules:
  payroll:
    recurring:
      period: month
      days: [1, "last"]
      times: ["09:30"]
    start_at: "2027-03-01"
    holidays:
      regions: ["NO"]
    enabled: false
    catch_up: false
    jitter: 30
    run:
      max_retries: 3
    payload: {"id": 12345678901234567890, "rate": 1.10, "country": "NO", "ok": true}
    description: "2027"
calendars:
  closures:
    closed: ["2027-12-24", "12-31"]
`

const cleanAsJSON = `{
  "schedules": {
    "payroll": {"recurring":{"period":"month","days":[1,"last"],"times":["09:30"]},"holidays":{"regions":["NO"]},"start_at":"2027-03-01","enabled":false,"jitter":"30","catch_up":"false","run":{"max_retries":3},"payload":{"id":12345678901234567890,"rate":1.10,"country":"NO","ok":true},"description":"2027"}
  },
  "calendars": {
    "closures": {"closed":["2027-12-24","12-31"]}
  }
}
`

func mustRead(t testing.TB, name, text string) *Manifest {
	t.Helper()
	m, err := Read(File{name, []byte(text)})
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return m
}

func written(t testing.TB, m *Manifest, asJSON bool) string {
	t.Helper()
	var out strings.Builder
	w := NewWriter(&out, asJSON)
	writeAll(t, w, Schedule, m.Schedules)
	writeAll(t, w, Timetable, m.Timetables)
	writeAll(t, w, Calendar, m.Calendars)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func writeAll[T any](t testing.TB, w *Writer, kind Kind, entries []Entry[T]) {
	for _, entry := range entries {
		if err := w.Write(kind, entry.Name, entry.Value); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(text string) string {
		out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return out
	}
	unquoted := strings.NewReplacer(`"`, "").Replace(clean)
	for name, text := range map[string]string{
		"clean.yaml":     clean,
		"bom.yaml":       "\uFEFF" + clean,
		"crlf.yaml":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf16.yaml":     utf16(clean),
		"unquoted.yaml":  unquoted,
		"words.yaml":     strings.NewReplacer("enabled: false", "enabled: No", "catch_up: false", "catch_up: OFF", "true", "True").Replace(clean),
		"quoted.yaml":    strings.NewReplacer("enabled: false", `enabled: "false"`, "retries: 3", `retries: "3"`).Replace(clean),
		"documents.yaml": "---\n" + strings.Replace(clean, "calendars:", "---\n---\ntimetables:\ncalendars:", 1),
		"anchors.yaml": "x-base: &base {jitter: 30, enabled: true}\nx-day: &day 12-31\n" +
			strings.NewReplacer("jitter: 30", "<<: *base", `"12-31"`, "*day").Replace(clean),
		"clean.json": cleanAsJSON,
		"stdin":      cleanAsJSON,
		"tabs.JSON":  "\uFEFF" + strings.NewReplacer("  ", "\t", "\n", "\r\n").Replace(cleanAsJSON),
		"utf16.json": utf16(cleanAsJSON),
	} {
		if got := written(t, mustRead(t, name, text), true); got != cleanAsJSON {
			t.Errorf("%s was read as\n%s", name, got)
		}
	}
}

func TestMistakesNameTheirLineAndCause(t *testing.T) {
	const head = "schedules:\n  a:\n"
	for _, c := range []struct{ name, text, want string }{
		{"f.yaml", head + "    cron: */5 * * * *\n", "f.yaml:3: put the cron in quotes"},
		{"f.yaml", head + "    cron: * * * * *\n", "f.yaml:3: put the cron in quotes"},
		{"f.yaml", head + "    cron: @daily\n", "f.yaml:3: put the cron in quotes"},
		{"f.yaml", head + "\tevery: 1h\n", "f.yaml:3: this line is indented with a tab"},
		{"f.yaml", head + "    every: 1h\n  a:\n    every: 2h\n", "f.yaml:4: schedule a: the name is given twice, first at f.yaml:2"},
		{"f.yaml", head + "    every: 1h\n    every: 2h\n", `f.yaml:4: schedule a: "every" is given twice, first on line 3`},
		{"f.yaml", head + "    every: 1h\n    run:\n      retries: 2\n", "f.yaml:5: schedule a: run.retries"},
		{"f.yaml", head + "    every: 1h\n    enabled: maybe\n", "f.yaml:4: schedule a: enabled"},
		{"f.yaml", head + "    every: 1h\n    run:\n", "f.yaml:4: schedule a: run has no value"},
		{"f.yaml", head + "    payload:\n      zip: 01234\n", `f.yaml:4: schedule a: "01234" could be a number or text`},
		{"f.yaml", head + "    payload: !Ref x\n", `f.yaml:3: schedule a: the tag "!Ref"`},
		{"f.yaml", head + "    payload: {{ x }}\n", "f.yaml:3: schedule a: a key must be text"},
		{"f.yaml", head + "    payload: &p [*p]\n", "f.yaml:3: schedule a: nested more than 128 deep"},
		{"f.yaml", head + "    description: caf\xe9\n", "f.yaml:3: this is not UTF-8"},
		{"f.yaml", head + "  every: 1h\n", "f.yaml:2: schedule a: a definition is a map"},
		{"f.yaml", "schedules:\n  a b: {every: 1h}\n", `f.yaml:2: schedule: name: "a b" is not valid`},
		{"f.yaml", "schedules:\n  - every: 1h\n", "f.yaml:2: schedules is a map from each name"},
		{"f.yaml", "# jobs\nschedule:\n  a: {}\n", `f.yaml:2: unknown key "schedule"`},
		{"f.yaml", head + "    every:\u00a01h\n    timezone: UTC\n", "f.yaml:3: this line holds a no-break space"},
		{"f.yaml", "```yaml\n" + head, "f.yaml:1: remove this line"},
		{"stdin", "", "stdin:1: there is nothing here"},
		{"f.json", "{\"schedules\": {\n\"a\": {},\n\"a\": {}}}", "f.json:3: schedule a: the name is given twice"},
		{"f.json", "{\"schedules\": {\n\"a\": {},}}", "no comma after the last item"},
		{"f.json", "{\"schedules\": {\n\"a\": {", "f.json:2: not valid JSON"},
		{"f.json", "{\"schedules\": {}}\n{}", "f.json:2: not valid JSON: there is more"},
	} {
		_, err := Read(File{c.name, []byte(c.text)})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave\n%v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestAliasesCannotExplode(t *testing.T) {
	tower := func(base, level string) string {
		text := "x-0: &l0 " + base + "\n"
		for i := 1; i <= 30; i++ {
			text += fmt.Sprintf("x-%d: &l%[1]d "+level+"\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
		}
		return text
	}
	wide := "x-big: &big {every: 1h, payload: " + strings.Repeat("x", 60_000) + "}\nschedules:\n"
	for i := range 1000 {
		wide += fmt.Sprintf("  n%d: *big\n", i)
	}
	for text, want := range map[string]string{
		tower("ha", "[%[2]s]") + "schedules: {a: {payload: *l30}}":  "over 256 KiB",
		tower("{}", "{<<: [%[2]s]}") + "schedules: {a: {<<: *l30}}": "aliases expand this file too far",
		wide: "aliases expand this file too far",
	} {
		if _, err := Read(File{"f.yaml", []byte(text)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %s", text, err, want)
		}
	}
}

func TestLoadWalksAFolderAndLimitsSize(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "team/b.YML", "team/c.json", "notes.md", ".hidden.yaml", ".github/ci.yml"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	files, err := Load(strings.NewReader("piped"), dir, "-")
	var got []string
	for _, f := range files {
		got = append(got, string(f.Data))
	}
	if want := "a.yaml team/b.YML team/c.json piped"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("loaded %q, %v; want %s", got, err, want)
	}
	if _, err := Load(nil, t.TempDir()); err == nil {
		t.Error("an empty folder was accepted")
	}
	if err := (&loader{room: 10}).path(dir, nil); err == nil || !strings.Contains(err.Error(), "at most 256 MiB") {
		t.Errorf("files over the limit gave %v", err)
	}
}

// FuzzRead checks that a refusal has a place, and that whatever is read comes
// back the same from both of the forms that it can be written in.
func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add(cleanAsJSON)
	f.Add("x-a: &a {every: 1h}\ntimetables:\n  t: {<<: [*a], windows: {sat: []}}\nschedules:\n  007: {payload: !!str 1, description: |\n      two\n      lines\n  }")
	f.Add(`{"schedules": {"no": {"payload": {"<<": ["1e999", 1e999, -0, "null", null, "y", "~", "", "\ud83d\ude00\u0085\u2028\u007f\ufeff", "a: b #c", {}, []]}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Read(File{"f", []byte(text)})
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") || strings.HasPrefix(err.Error(), "f:0") {
				t.Fatalf("no file and line in %q", err)
			}
			return
		}
		want := written(t, m, true)
		for _, asJSON := range []bool{false, true} {
			if got := written(t, mustRead(t, "f", written(t, m, asJSON)), true); got != want {
				t.Fatalf("read back as\n%s\nwant\n%s", got, want)
			}
		}
	})
}
