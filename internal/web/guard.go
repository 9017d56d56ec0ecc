package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/time/rate"
)

// The page's rate limit, for all visitors together. It bounds both the load
// that the page can put on the API and the pace of guessing the password.
const (
	requestsPerSecond = 100
	requestBurst      = 1000
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func withHeaders(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}
}

// guard decides who sees the page. It goes by the address that Belfry listens
// on and never by the visitor's, which behind a proxy or a sidecar is loopback.
func guard(addr net.Addr, password string, next http.Handler) http.HandlerFunc {
	loopback := isLocal(addr.String())
	limiter := rate.NewLimiter(requestsPerSecond, requestBurst)
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case loopback && !isLocal(r.Host):
			// A site that points its own name at 127.0.0.1 could otherwise read the page.
			http.Error(w, "The status page answers only to the Host localhost or a loopback address, such as "+addr.String()+".", http.StatusForbidden)
		case !loopback && password == "":
			http.Error(w, "Only /healthz, /readyz and /metrics are served here, since BELFRY_HTTP_ADDR is not a loopback address. "+
				"Set BELFRY_HTTP_PASSWORD to serve the status page.", http.StatusForbidden)
		case !limiter.Allow():
			w.Header().Set("Retry-After", "1")
			http.Error(w, "The status page is getting too many requests. Try again in a second.", http.StatusTooManyRequests)
		case password != "" && !knows(r, password):
			w.Header().Set("WWW-Authenticate", `Basic realm="Belfry", charset="UTF-8"`)
			http.Error(w, "Give any user name, and the password from BELFRY_HTTP_PASSWORD.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// isLocal reports whether a host, with or without a port, can only mean this machine.
func isLocal(hostport string) bool {
	host := (&url.URL{Host: hostport}).Hostname()
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || net.ParseIP(host).IsLoopback()
}

// knows compares digests, so that the time taken gives away not even the length.
func knows(r *http.Request, password string) bool {
	_, given, _ := r.BasicAuth()
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(password))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
