package spec_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
)

// recipeStep is a request, or a comment with the times that a schedule has next.
var recipeStep = regexp.MustCompile(`(?m)^nats req (\S+) '([^']*)'$|^# ([a-z.]+): (.+)$`)

func TestRecipes(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	steps := recipeStep.FindAllStringSubmatch(string(page), -1)
	if want := strings.Count(string(page), "\nnats ") + strings.Count(string(page), "\n# "); len(steps) != want || want == 0 {
		t.Fatalf("read %d of the page's %d steps", len(steps), want)
	}
	_, nc := rig.Dev(t, "BELFRY_NAMESPACE=belfry")
	c, err := client.New(nc)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range steps {
		subject, body, name, want := step[1], step[2], step[3], step[4]
		if subject != "" {
			reply, err := nc.Request(subject, []byte(body), time.Minute)
			if err != nil || reply.Header.Get("Nats-Service-Error") != "" {
				t.Fatalf("%s: %+v, %v", subject, reply, err)
			}
			continue
		}
		rig.Eventually(t, func() error {
			view, err := c.Get(t.Context(), name)
			if err != nil {
				return err
			}
			var next []string
			for _, at := range view.Next {
				next = append(next, at.Format("Mon 2006-01-02 15:04"))
			}
			if got := strings.Join(next, ", "); !strings.HasPrefix(got, want) {
				return fmt.Errorf("%s fires at %s; the page says %s", name, got, want)
			}
			return nil
		})
	}
}
