package web

import (
	"fmt"
	"slices"
	"testing"

	"github.com/belfry/belfry/schemas"
)

func TestTimelineJoinsEndingsToTheirAttempts(t *testing.T) {
	rows := timeline(schemas.DefaultNamespace, "a", []schemas.Entry{
		{Kind: schemas.KindRejected, Error: "payload: secret"},
		{Kind: schemas.KindResult, ID: "z", Attempt: 1, Status: schemas.RunOK},
		{Kind: schemas.KindCancel, ID: "z", Attempt: 1, Reason: schemas.ReasonTimeout},
		{Kind: schemas.KindTrigger, ID: "z", Attempt: 1, CatchUp: new(true)},
		{Kind: schemas.KindMissed, ID: "m"},
		{Kind: schemas.KindCancel, ID: "y", Attempt: 2, Reason: schemas.ReasonReplaced},
		{Kind: schemas.KindTrigger, ID: "y", Attempt: 2},
		{Kind: schemas.KindResult, ID: "y", Attempt: 1, Status: schemas.RunFailed},
		{Kind: schemas.KindSkipped, ID: "s"},
		{Kind: schemas.KindTrigger, ID: "y", Attempt: 1, CatchUp: new(false)},
		{Kind: schemas.KindResult, ID: "on an older page", Attempt: 1, Status: schemas.RunFailed},
	})
	var got []string
	for _, r := range rows {
		got = append(got, fmt.Sprint(r.Label, ", ", r.Tone(), ", ", len(r.Endings), r.Error))
	}
	want := []string{"rejected, bad, 0", "caught up, info, 2", "missed, warn, 0", "retried, quiet, 1", "skipped, quiet, 0", "fired, bad, 1", "result, bad, 1"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRunCommand(t *testing.T) {
	for _, c := range []struct{ namespace, name, id, want string }{
		{"belfry", "a.b", "a.b@2027-01-04T12:30:00Z", "belfry run a.b --missed a.b@2027-01-04T12:30:00Z"},
		{"shop", "a", "1", "belfry run a --missed 1 --namespace shop"},
		{"belfry", "-a", "1", "belfry run --missed 1 -- -a"},
		{"belfry", "a", "x y;$z", "belfry run a --missed 'x y;$z'"},
	} {
		if got := runCommand(schemas.Namespace(c.namespace), c.name, c.id); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
