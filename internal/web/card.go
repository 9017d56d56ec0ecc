package web

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/belfry/belfry/schemas"
)

// timelineEvents is how many events one page of a timeline covers.
const timelineEvents = 40

// card is one schedule's page. Its View has no payload.
type card struct {
	schemas.View
	HasPayload bool

	Timeline        []row
	TimelineTrouble *trouble
	// Cursor led to this part of the timeline, and Older leads on.
	Cursor, Older string

	// At is the time that the reader asked about, as typed.
	At         string
	Why        schemas.ExplainReply
	WhyRows    []row
	WhyTrouble *trouble
}

func (s site) card(ctx context.Context, r *http.Request) (card, error) {
	name, ns := r.PathValue("name"), s.Client.Namespace()
	c := card{At: param(r, "at"), Cursor: param(r, "cursor")}
	view, err := s.Client.Get(ctx, name)
	c.HasPayload = len(view.Schedule.Payload) > 0
	view.Name, view.Schedule.Payload = name, nil
	c.View = view
	if err != nil {
		return c, err
	}

	history, err := s.Client.HistoryPage(ctx, name, schemas.Page{Limit: timelineEvents, Cursor: c.Cursor})
	c.Timeline, c.Older, c.TimelineTrouble = timeline(ns, name, history.Entries), history.Cursor, s.diagnose(err)

	if c.At != "" {
		c.Why, err = s.Client.Explain(ctx, name, schemas.ExplainRequest{At: c.At})
		slices.Reverse(c.Why.Entries)
		c.WhyRows, c.WhyTrouble = timeline(ns, name, c.Why.Entries), s.diagnose(err)
	}
	return c, nil
}

// Definition is the schedule as JSON. The template escapes it.
func (c card) Definition() (string, error) {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(c.Schedule)
	return text.String(), err
}
