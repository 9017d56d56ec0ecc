package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const (
	secret = "payload-secret-7391"
	markup = `"></p><script>document.title='ran'</script><img src=x> {{.}} &amp;`
	// bulk is how many schedules are there only to fill pages.
	bulk = 2*pageSize + 7
)

// story is a real Belfry that has been through an outage.
type story struct {
	*rig.Belfry
	nc     *nats.Conn
	client *client.Client
}

func TestRealBelfry(t *testing.T) {
	s := newStory(t)
	t.Run("overview", s.testOverview)
	t.Run("cards", s.testCards)
	t.Run("list", s.testList)
	t.Run("bad input", s.testBadInput)
	t.Run("every link", s.testEveryLink)
	t.Run("missed command", s.testMissedCommand)
	t.Run("metrics", s.testMetrics)
	t.Run("browser", s.testBrowser)
}

func newStory(t *testing.T) story {
	b, nc := rig.Dev(t, "BELFRY_GRACE=1s", "BELFRY_NAMESPACE=shop")
	c, err := client.New(nc, client.WithNamespace(b.Namespace))
	rig.Must(t, err)
	s := story{b, nc, c}
	_, err = nc.Subscribe(b.Namespace.Subject(schemas.TopicLive, "failing"), func(msg *nats.Msg) {
		var trigger schemas.Trigger
		_ = json.Unmarshal(msg.Data, &trigger)
		result, _ := json.Marshal(schemas.Result{ID: trigger.ID, Attempt: trigger.Attempt, Status: schemas.RunFailed, Error: markup})
		_ = nc.Publish(trigger.ReportTo, result)
	})
	rig.Must(t, err)

	payload := json.RawMessage(`{"token":"` + secret + `"}`)
	second := schemas.Timing{Every: "1s", Timezone: "Asia/Kolkata"}
	schedules := map[string]schemas.Schedule{
		"caught":  {Timing: second, CatchUp: schemas.PolicyAll},
		"dropped": {Timing: second, CatchUp: schemas.PolicyNone},
		"stuck":   {Timing: second, CatchUp: schemas.PolicyAll, Run: &schemas.Run{}},
		"failing": {At: "now", Run: &schemas.Run{}, Description: markup},
		"payroll": {Timing: schemas.Timing{Cron: "0 9 L * *", Timezone: "America/New_York"}, Description: strings.Repeat("long", 100)},
	}
	for i := range bulk {
		schedules[fmt.Sprintf("bulk.n%03d", i)] = schemas.Schedule{Timing: schemas.Timing{Cron: "@yearly"}}
	}
	for name, schedule := range schedules {
		schedule.Payload = payload
		_, err := c.Put(t.Context(), name, schedule)
		rig.Must(t, err)
	}
	rig.Must(t, nc.Publish(b.Namespace.Change(schemas.VerbPut, "payroll"), []byte(`{"every":`+string(payload)+`}`)))
	for name, want := range map[string]string{"payroll": "rejected", "failing": "Result: failed", "caught": "Sent at", "dropped": "Sent at", "stuck": "Withheld"} {
		s.await(t, "/schedules/"+name, want)
	}

	rig.Must(t, b.Stop())
	time.Sleep(3 * time.Second) // The outage: well past the grace.
	rig.Must(t, b.Start())
	rig.Must(t, b.WaitAttended())
	rig.Must(t, nc.FlushTimeout(rig.Patience))
	s.await(t, "/schedules/caught", "Served.")
	s.await(t, "/schedules/dropped", "Not served.")
	return s
}

// await returns a page, with all of its timeline, once it shows every text.
func (s story) await(t *testing.T, path string, texts ...string) (resp response) {
	t.Helper()
	rig.Eventually(t, func() error {
		if _, err := rig.Get(s.HTTPURL + "/readyz"); err != nil {
			return err
		}
		resp = get(t, s.HTTPURL+path)
		// A slow run pushes a row onto an older page of a timeline.
		for page := resp; strings.HasPrefix(path, "/schedules/") && len(page.links(next)) > 0; {
			card, _, _ := strings.Cut(path, "?")
			page = get(t, s.HTTPURL+card+page.links(next)[0])
			resp.body += page.body
		}
		return resp.has(http.StatusOK, texts...)
	})
	return resp
}

func (s story) testOverview(t *testing.T) {
	s.await(t, "/", "Attended Every schedule", fmt.Sprint("Schedules ", bulk+5), "Open runs 1", "16 of 16 shards", "dropped", "catch_up is none", "15 min ago")
	rig.Must(t, get(t, s.HTTPURL, func(r *http.Request) { r.Host = "belfry.example" }).has(http.StatusForbidden))
}

func (s story) testCards(t *testing.T) {
	s.await(t, "/schedules/caught", "fired", "caught up", "missed", "catch-ups planned", "UTC+05:30")
	s.await(t, "/schedules/stuck", "skipped", "an earlier run was still open", "1 open")
	s.await(t, "/schedules/failing", "finished", "Last result failed", "Failed runs 1", "Last error "+markup)
	view, err := s.client.Get(t.Context(), "payroll")
	rig.Must(t, err)
	want := []string{view.Summary, `"cron": "0 9 L * *"`, "Its payload is left out"}
	for _, at := range view.Next {
		want = append(want, at.Format("2 Jan 2006")+" 09:00:00")
	}
	s.await(t, "/schedules/payroll", want...)
	s.await(t, "/schedules/payroll?at=2091-03-31+09:00", "still ahead")
	s.await(t, "/schedules/payroll?at=2091-03-30+09:00", "not an occurrence")
}

func (s story) testList(t *testing.T) {
	names := regexp.MustCompile(`<td><a href="/schedules/([^"]*)"`)
	for query, want := range map[string]int{"": bulk + 5, "q=bulk.%3E": bulk, "q=BULK.N": bulk, "q=roll": 1, "state=finished": 1, "q=absent": 0} {
		var got []string
		for paths := []string{"/schedules?" + query}; len(paths) > 0; {
			resp := s.await(t, paths[0])
			got, paths = append(got, resp.links(names)...), resp.links(next)
		}
		if !slices.IsSorted(got) || len(got) != want || len(slices.Compact(got)) != want {
			t.Errorf("%q lists %v, want %d names in order", query, got, want)
		}
	}
}

func (s story) testBadInput(t *testing.T) {
	typed := url.QueryEscape(markup)
	for _, c := range []struct {
		path   string
		status int
		text   string
	}{
		{"/schedules/absent", http.StatusNotFound, "No such schedule"},
		{"/schedules/" + url.PathEscape(markup), http.StatusBadRequest, "a name is"},
		{"/schedules/%3E", http.StatusBadRequest, "a name is"},
		{"/schedules?q=" + typed, http.StatusBadRequest, "a pattern is"},
		{"/schedules?state=" + typed, http.StatusBadRequest, "state"},
		{"/schedules/payroll?at=" + typed, http.StatusOK, "That could not be read"},
		{"/schedules/payroll?cursor=" + typed, http.StatusOK, "That could not be read"},
	} {
		resp := get(t, s.HTTPURL+c.path)
		if err := resp.has(c.status, c.text); err != nil {
			t.Error(err)
		}
		resp.lacks(t, "<script>", "<img src=x")
	}
}

// testEveryLink follows the links of each page, which takes in every "why?".
func (s story) testEveryLink(t *testing.T) {
	seen := map[string]bool{}
	var visit func(address *url.URL, depth int)
	visit = func(address *url.URL, depth int) {
		if address.Fragment = ""; seen[address.String()] {
			return
		}
		seen[address.String()] = true
		if !strings.HasPrefix(address.String(), s.HTTPURL+"/") {
			t.Fatalf("a page refers to %s", address)
		}
		resp := get(t, address.String())
		rig.Must(t, resp.has(http.StatusOK))
		resp.lacks(t, secret, "<script>", "<img src=x", "ZgotmplZ", "could not be read", "not an occurrence")
		for _, link := range resp.links(hrefs) {
			target, err := address.Parse(link)
			rig.Must(t, err)
			if depth > 0 {
				visit(target, depth-1)
			}
		}
	}
	for _, path := range []string{"/schedules/caught", "/schedules/dropped", "/schedules/stuck", "/schedules/failing", "/schedules/payroll", "/?", "/schedules?q=o", "/metrics"} {
		address, err := url.Parse(s.HTTPURL + path)
		rig.Must(t, err)
		delete(seen, address.String())
		visit(address, 1)
	}
}

func (s story) testMissedCommand(t *testing.T) {
	rig.Program(t, "sh")
	commands := s.await(t, "/schedules/dropped", "Not served.").links(regexp.MustCompile(`class="command">belfry ([^<]*)<`))
	if len(commands) == 0 {
		t.Fatal("no missed row has a command")
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `"$0" `+commands[0], rig.Binary(t))
	cmd.Env = append(rig.Environ(), "BELFRY_NATS_URL="+s.NATSURL)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", commands[0], err, out)
	}
	s.await(t, "/schedules/dropped", "Served.", "Run by hand for a missed span")
}

func TestNATSDownAndBack(t *testing.T) {
	t.Parallel()
	server := rig.NewNATS(t, rig.NATSConfig{})
	s := story{Belfry: rig.Serve(t, server.URL(), rig.NewRedis(t, rig.RedisConfig{}).URL())}
	s.await(t, "/", "Attended Every schedule")
	s.await(t, "/schedules", "There are no schedules yet")

	server.Kill()
	rig.Eventually(t, func() error { return get(t, s.HTTPURL+"/readyz").has(http.StatusServiceUnavailable, "NATS") })
	rig.Must(t, get(t, s.HTTPURL+"/healthz").has(http.StatusOK))
	rig.Must(t, get(t, s.HTTPURL+"/schedules/a").has(http.StatusServiceUnavailable, "Belfry is unreachable", "NATS"))
	s.awaitMetrics(t, `belfry_errors_total{system="nats"}`)

	rig.Must(t, server.Start())
	s.await(t, "/", "Attended")
}
