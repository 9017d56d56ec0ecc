package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/belfry/belfry/schemas"
)

const (
	pageSize = 50
	// searchBudget is how long a search goes on before it shows what it has and
	// offers to continue.
	searchBudget = time.Second
)

// list is one page of schedules.
type list struct {
	Query     string
	State     schemas.State
	Schedules []schemas.View
	// Cursor led to this page, and Next leads to the following one.
	Cursor, Next string
}

func (s site) list(ctx context.Context, r *http.Request) (list, error) {
	l := list{Query: param(r, "q"), State: schemas.State(param(r, "state")), Cursor: param(r, "cursor")}
	req := schemas.ListRequest{State: l.State, Page: schemas.Page{Cursor: l.Cursor}}
	if strings.ContainsAny(l.Query, "*>") {
		req.Match = l.Query
	} else {
		req.Search = l.Query
	}
	// The server scans a bounded number of names for each reply, so a rare match
	// may lie behind several empty ones.
	for began := time.Now(); ; {
		req.Limit = pageSize - len(l.Schedules)
		reply, err := s.Client.ListPage(ctx, "", req)
		if err != nil {
			return l, err
		}
		for _, view := range reply.Schedules {
			view.Schedule.Payload = nil
			l.Schedules = append(l.Schedules, view)
		}
		l.Next, req.Cursor = reply.Cursor, reply.Cursor
		if l.Next == "" || len(l.Schedules) >= pageSize || time.Since(began) > searchBudget {
			return l, nil
		}
	}
}

// Unfinished reports whether the search ran out of time before it filled the page.
func (l list) Unfinished() bool { return l.Next != "" && len(l.Schedules) < pageSize }

// States lists what the list can be narrowed to.
func (list) States() []schemas.State {
	return []schemas.State{schemas.StateActive, schemas.StatePaused, schemas.StateFinished}
}

func param(r *http.Request, key string) string { return strings.TrimSpace(r.URL.Query().Get(key)) }
