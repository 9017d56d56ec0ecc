package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

// stub is a NATS server on which a test answers for Belfry, to reach states
// that a real replica passes through too quickly.
type stub struct {
	t      *testing.T
	nc     *nats.Conn
	client *client.Client
}

func newStub(t *testing.T) stub {
	nc := rig.Connect(t, rig.NewNATS(t, rig.NATSConfig{}).URL())
	c, err := client.New(nc)
	rig.Must(t, err)
	return stub{t, nc, c}
}

func answer[Request, Reply any](s stub, verb schemas.Verb, name string, reply func(Request) Reply) {
	_, err := s.nc.Subscribe(schemas.DefaultNamespace.API(verb, name), func(msg *nats.Msg) {
		var req Request
		_ = json.Unmarshal(msg.Data, &req) // Some verbs have no body.
		body, _ := json.Marshal(reply(req))
		_ = msg.Respond(body)
	})
	rig.Must(s.t, err)
}

func TestUnreachable(t *testing.T) {
	api := newStub(t)
	ready := serve(t, "127.0.0.1", Config{Client: api.client})
	unready := serve(t, "127.0.0.1", Config{Client: api.client, Ready: func() error { return errors.New("waiting for Redis") }})
	for _, path := range []string{"/", "/schedules", "/schedules/a"} {
		rig.Must(t, get(t, ready+path).has(http.StatusServiceUnavailable, "Belfry is unreachable No replica answered"))
		rig.Must(t, get(t, unready+path).has(http.StatusServiceUnavailable, "Belfry is unreachable", "waiting for Redis"))
	}
	rig.Must(t, get(t, unready+"/readyz").has(http.StatusServiceUnavailable, "waiting for Redis"))
	rig.Must(t, get(t, unready+"/healthz").has(http.StatusOK))
}

func TestUnattendedShowsNoTimes(t *testing.T) {
	api := newStub(t)
	at := time.Date(2091, 3, 4, 7, 30, 0, 0, time.FixedZone("", -5*3600))
	view := func(name string) schemas.View {
		return schemas.View{Name: name, State: schemas.StateActive, Attended: name == "kept", Next: []time.Time{at}, LastFiredAt: &schemas.Stamp{Time: at}}
	}
	for _, name := range []string{"kept", "left"} {
		answer(api, schemas.VerbGet, name, func(struct{}) schemas.View { return view(name) })
	}
	answer(api, schemas.VerbList, "", func(req schemas.ListRequest) schemas.ListReply {
		return schemas.ListReply{Schedules: []schemas.View{view(req.Search)}}
	})
	answer(api, schemas.VerbStatus, "", func(struct{}) schemas.Status {
		return schemas.Status{Shards: 16, Replicas: []schemas.Replica{{ID: "r1", Shards: []int{3}, Problems: []string{"the clock is ahead"}}}}
	})
	url := serve(t, "127.0.0.1", Config{Client: api.client})

	rig.Must(t, get(t, url+"/schedules/kept").has(http.StatusOK, "Sun 4 Mar 2091 07:30:00 UTC-05:00"))
	rig.Must(t, get(t, url+"/schedules?q=kept").has(http.StatusOK, "from now"))
	for path, want := range map[string]string{"/schedules/left": "Not attended", "/schedules?q=left": "not attended"} {
		resp := get(t, url+path)
		rig.Must(t, resp.has(http.StatusOK, want))
		resp.lacks(t, "2091")
	}
	rig.Must(t, get(t, url).has(http.StatusOK, "Not attended", "1 of 16 shards", "the clock is ahead"))
}

func TestSearchPassesEmptyPages(t *testing.T) {
	api := newStub(t)
	answer(api, schemas.VerbList, "", func(req schemas.ListRequest) (reply schemas.ListReply) {
		n, _ := strconv.Atoi(req.Cursor)
		if req.Search == "rare" && n == 3 {
			return schemas.ListReply{Schedules: []schemas.View{{Name: "a.rare.one"}}}
		}
		return schemas.ListReply{Cursor: fmt.Sprint(n + 1)}
	})
	url := serve(t, "127.0.0.1", Config{Client: api.client})
	rig.Eventually(t, func() error { return get(t, url+"/schedules?q=+rare+").has(http.StatusOK, "a.rare.one") })

	endless := get(t, url+"/schedules?q=never")
	rig.Must(t, endless.has(http.StatusOK, "No match so far", "Keep searching"))
	endless.lacks(t, "No schedule matches")
}
