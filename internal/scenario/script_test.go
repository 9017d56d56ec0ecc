package scenario

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/schemas"
)

var update = flag.Bool("update", false, "rewrite what the scripts expect; read the difference before you keep it")

// A script has one command a line, each followed by what it puts in the stream,
// indented. "== title" starts afresh, on Monday 2027-01-04 at 00:00:00 UTC.
//
//	put, pause, run, timetable.put … NAME [BODY]   a change; queued while down
//	wait D           time passes
//	jump D           the clock jumps, or the host sleeps, with the process alive
//	crash [N]        kill -9, now or once N more messages are stored
//	start            a new process
//	checkpoint       Redis gets the present progress
//	wipe             Redis is emptied
//	limit N          the limit of a pass, from the next start
//	lane hold|go     catch-ups wait, as behind a long backlog
//	result NAME RUN ATTEMPT STATUS   RUN is the number after # in a trigger's line
//	junk TOPIC NAME BODY             anyone's message in the stream
//	show NAME        what a view would say
//
// In a body, $missed is the id of the last missed record and $trigger the last trigger.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(text))
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
				return
			}
			want := strings.Split(string(text), "\n")
			for i, line := range strings.Split(got, "\n") {
				if expected := want[min(i, len(want)-1)]; line != expected {
					t.Fatalf("%s:%d:\n got %q\nwant %q", path, i+1, line, expected)
				}
			}
		})
	}
}

type player struct {
	*world
	out strings.Builder
	// ids numbers the triggers' ids in the order that they appear.
	ids                     []string
	printed                 int
	lastMissed, lastTrigger string
}

func play(t *testing.T, script string) string {
	var p player
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		p.out.WriteString(line)
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "=="):
			p.world, p.ids, p.printed = newWorld(t, time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)), nil, 0
			p.refused = func(err error) { p.say("refused: %v", err) }
		default:
			p.command(strings.NewReplacer("$missed", p.lastMissed, "$trigger", p.lastTrigger).Replace(line))
			p.printEvents()
			p.checkReplay()
		}
	}
	return p.out.String()
}

func (p *player) say(format string, args ...any) { fmt.Fprintf(&p.out, "  "+format+"\n", args...) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (p *player) command(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	name, body, _ := strings.Cut(rest, " ")
	switch verb {
	case "wait":
		p.wait(must(time.ParseDuration(rest)))
	case "jump":
		p.now = p.now.Add(must(time.ParseDuration(rest)))
		p.resume()
	case "crash":
		if rest == "" {
			p.replica = nil
		} else {
			p.crashAfter = must(strconv.Atoi(rest))
		}
	case "start":
		p.start()
	case "checkpoint":
		p.saveCheckpoint()
	case "wipe":
		p.checkpoint, p.checkpointed = nil, 0
	case "limit":
		p.limit = must(strconv.Atoi(rest))
	case "lane":
		p.laneHeld = rest == "hold"
		p.settle()
	case "result":
		words := strings.Fields(body)
		result := schemas.Result{ID: p.ids[must(strconv.Atoi(words[0]))-1], Attempt: must(strconv.Atoi(words[1])), Status: schemas.RunStatus(words[2]), Error: strings.Join(words[3:], " ")}
		p.publish(schemas.TopicResult, name, must(schemas.Marshal(result)))
	case "junk":
		subject, junk, _ := strings.Cut(body, " ")
		p.publish(schemas.Topic(name), subject, []byte(junk))
	case "show":
		p.show(name)
	default:
		p.change(schemas.Verb(verb), name, body)
	}
}

func (p *player) publish(topic schemas.Topic, name string, body []byte) {
	e := event{topic, name, body, p.now}
	p.events, p.printed = append(p.events, e), p.printed+1
	if topic == schemas.TopicResult {
		p.hear(e)
		p.settle()
	}
}

func (p *player) show(name string) {
	d, row := p.rules.Catalog.Schedule(name), p.shard.Peek(name)
	if d == nil {
		p.say("gone")
		return
	}
	m := row.Extra()
	p.say("%s revision=%d open=%d queued=%d backlog=%d failures=%d last=%s %q", d.State(p.now.UnixMicro()), d.Revision,
		len(m.Runs), len(m.Queue), row.Backlog(), m.Failures, cmp.Or(m.LastResult, "none"), m.LastError)
}

// printEvents orders the events of one instant by name, since schedules have no order among them.
func (p *player) printEvents() {
	events := slices.Clone(p.events[p.printed:])
	p.printed = len(p.events)
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.name, b.name)) })
	for _, e := range events {
		r, ok := progress.Decode(e.topic, e.name, e.body, e.at)
		if !ok {
			p.t.Fatalf("replay would ignore %s", e.body)
		}
		if text := p.describe(r, e); text != "" {
			p.say("%s %s %s", clock(e.at), e.name, text)
		}
	}
}

func clock(t time.Time) string { return t.UTC().Format("Mon 15:04:05") }

func (p *player) number(id string) int {
	if !slices.Contains(p.ids, id) {
		p.ids = append(p.ids, id)
	}
	return slices.Index(p.ids, id) + 1
}

func when(ok bool, format string, args ...any) string {
	if !ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (p *player) describe(r progress.Record, e event) string {
	switch t, m, s, c, n := r.Trigger, r.Missed, r.Skipped, r.Cancel, r.Note; {
	case t != nil:
		p.lastTrigger = string(e.body)
		return fmt.Sprintf("%s #%d for %s", strings.TrimPrefix(string(e.topic), "trigger."), p.number(t.ID), clock(t.ScheduledFor)) +
			when(t.Source != schemas.SourceCron, " %s", t.Source) + when(t.Attempt > 0, " attempt %d", t.Attempt) +
			when(!t.ShiftedFrom.IsZero(), " shifted from %s", clock(t.ShiftedFrom)) + when(t.Payload != nil, " %s", t.Payload)
	case m != nil:
		p.lastMissed = m.ID
		return fmt.Sprintf("missed %d from %s to %s, %d to catch up", m.Count, clock(m.From), clock(m.To), m.CatchUps) + when(m.Reason != "", ": %s", m.Reason)
	case s != nil:
		return fmt.Sprintf("skipped #%d for %s: %s", p.number(s.ID), clock(s.ScheduledFor), s.Reason)
	case c != nil:
		return fmt.Sprintf("cancel #%d attempt %d: %s", p.number(c.ID), c.Attempt, c.Reason)
	case n.Op == progress.OpQueue:
		return fmt.Sprintf("queued #%d", p.number(n.ID))
	case n.Op == progress.OpResult:
		return fmt.Sprintf("result #%d attempt %d %s", p.number(n.ID), n.Attempt, n.Status)
	}
	return ""
}
