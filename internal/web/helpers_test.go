package web

import (
	"context"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/rig"
)

// claiming is a loopback listener that gives another address as its own, so
// that the rules for other addresses are tested with no port open on them.
type claiming struct {
	net.Listener
	ip net.IP
}

func (l claiming) Addr() net.Addr { return &net.TCPAddr{IP: l.ip, Port: 8377} }

// serve runs Serve for the length of a test as if it listened on ip, and returns its URL.
func serve(t *testing.T, ip string, cfg Config) string {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	cfg.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	cfg.Metrics = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "up 1") })
	if cfg.Ready == nil {
		cfg.Ready = func() error { return nil }
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- Serve(ctx, claiming{ln, net.ParseIP(ip)}, cfg) }()
	t.Cleanup(func() {
		cancel()
		rig.Must(t, <-done)
	})
	return "http://" + ln.Addr().String()
}

type response struct {
	url    string
	status int
	header http.Header
	body   string
}

func get(t *testing.T, url string, edits ...func(*http.Request)) response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	rig.Must(t, err)
	for _, edit := range edits {
		edit(req)
	}
	resp, err := http.DefaultClient.Do(req)
	rig.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	rig.Must(t, err)
	return response{url, resp.StatusCode, resp.Header, string(body)}
}

var (
	tags  = regexp.MustCompile(`<[^>]*>`)
	hrefs = regexp.MustCompile(`(?:href|src)="([^"]*)"`)
	next  = regexp.MustCompile(`rel="next" href="([^"]*)"`)
)

// text is what a reader sees, with single spaces.
func (r response) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(r.body, " "))), " ")
}

// links returns the addresses that a pattern finds.
func (r response) links(pattern *regexp.Regexp) (links []string) {
	for _, match := range pattern.FindAllStringSubmatch(r.body, -1) {
		links = append(links, html.UnescapeString(match[1]))
	}
	return links
}

// has returns an error unless the response has this status and shows every text.
func (r response) has(status int, texts ...string) error {
	if r.status != status {
		return fmt.Errorf("%s: status %d, want %d: %s", r.url, r.status, status, r.text())
	}
	for _, text := range texts {
		if !strings.Contains(r.text(), text) {
			return fmt.Errorf("%s lacks %q: %s", r.url, text, r.text())
		}
	}
	return nil
}

func (r response) lacks(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			t.Errorf("%s holds %q: %s", r.url, text, r.text())
		}
	}
}
