package web

import (
	"cmp"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func TestWhoSeesThePage(t *testing.T) {
	api := newStub(t)
	answer(api, schemas.VerbStatus, "", func(struct{}) schemas.Status { return schemas.Status{} })
	answer(api, schemas.VerbList, "", func(schemas.ListRequest) schemas.ListReply { return schemas.ListReply{} })
	for _, c := range []struct {
		listen, password, host, given string
		want                          int
	}{
		{listen: "127.0.0.1", want: 200},
		{listen: "127.0.0.1", host: "localhost:9000", want: 200},
		{listen: "127.0.0.1", host: "LocalHost.", want: 200},
		{listen: "::1", host: "[::1]:8377", want: 200},
		{listen: "::1", host: "[::1]", want: 200},
		{listen: "::1", host: "belfry.example", want: 403},
		{listen: "127.0.0.1", host: "belfry.example:8377", want: 403},
		{listen: "127.0.0.1", host: "localhost.belfry.example", want: 403},
		{listen: "127.0.0.1", host: "127.0.0.1.belfry.example", want: 403},
		{listen: "127.0.0.1", host: "0.0.0.0:8377", want: 403},
		{listen: "127.0.0.1", password: "pw", want: 401},
		{listen: "127.0.0.1", password: "pw", given: "pw", want: 200},
		{listen: "127.0.0.1", password: "pw", given: "pw", host: "belfry.example", want: 403},
		{listen: "0.0.0.0", want: 403},
		{listen: "::", host: "localhost", want: 403},
		{listen: "192.0.2.7", given: "pw", want: 403},
		{listen: "0.0.0.0", password: "pw", want: 401},
		{listen: "0.0.0.0", password: "pw", given: "pwx", want: 401},
		{listen: "0.0.0.0", password: "pä:ss", given: "pä:ss", host: "belfry.example", want: 200},
	} {
		url := serve(t, c.listen, Config{Client: api.client, Password: c.password})
		as := func(r *http.Request) {
			r.Host = cmp.Or(c.host, r.Host)
			if c.given != "" {
				r.SetBasicAuth("anyone", c.given)
			}
		}
		page, open := c.want, http.StatusOK
		for path, want := range map[string]int{"/": page, "/schedules": page, "/assets/style.css": page, "/healthz": open, "/readyz": open, "/metrics": open} {
			resp := get(t, url+path, as)
			if err := resp.has(want); err != nil {
				t.Errorf("%+v: %v", c, err)
			}
			if asks := resp.header.Get("WWW-Authenticate") != ""; asks != (want == http.StatusUnauthorized) {
				t.Errorf("%+v: %s: asks for a password: %v", c, path, asks)
			}
			if policy := resp.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s has the policy %q", path, policy)
			}
		}
	}
}

func TestOnlyReadsAndOnlyKnownPaths(t *testing.T) {
	url := serve(t, "127.0.0.1", Config{})
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		rig.Must(t, get(t, url+"/schedules/a", func(r *http.Request) { r.Method = method }).has(http.StatusMethodNotAllowed))
	}
	for _, path := range []string{"/nothing", "/assets/", "/assets/nothing.css", "/debug/pprof/"} {
		rig.Must(t, get(t, url+path).has(http.StatusNotFound))
	}
}

func TestRateLimitSparesHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := routes(&net.TCPAddr{IP: net.IPv4zero}, Config{Password: "pw", Metrics: http.NotFoundHandler()})
		expect := func(times int, path string, want int) {
			t.Helper()
			for i := range times {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
				if w.Code != want {
					t.Fatalf("request %d for %s: status %d, want %d", i, path, w.Code, want)
				}
			}
		}
		expect(requestBurst, "/", http.StatusUnauthorized)
		expect(1, "/", http.StatusTooManyRequests)
		expect(1, "/healthz", http.StatusOK)
		time.Sleep(time.Second)
		expect(requestsPerSecond, "/", http.StatusUnauthorized)
		expect(1, "/", http.StatusTooManyRequests)
	})
}
