package e2e

import (
	"context"
	"flag"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/rig"
)

var background = context.Background()

func TestMain(m *testing.M) {
	// These tests mostly wait for the clock, so more than one a core is the default.
	if err := flag.Set("test.parallel", "10"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func equalList[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// mentions checks that text has each part, in any letter case.
func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !containsFold(text, part) {
			t.Errorf("%q is missing from: %.3000s", part, text)
		}
	}
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

func pluck[T, F any](items []T, field func(T) F) []F {
	fields := make([]F, len(items))
	for i, item := range items {
		fields[i] = field(item)
	}
	return fields
}

// eventually polls check, more gently than the rig does, and ends the test if
// it never holds. check returns what it saw, for the message.
func eventually(t *testing.T, what string, check func() (ok bool, saw any)) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(100 * time.Millisecond) {
		ok, saw := check()
		if ok {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s; last saw %+v", what, saw)
		}
	}
}

func stamp(at time.Time) string { return at.Format(time.RFC3339) }

// soon is the whole second that many seconds from now.
func soon(seconds int) time.Time {
	return time.Now().UTC().Truncate(time.Second).Add(time.Duration(seconds) * time.Second)
}
