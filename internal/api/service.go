// Package api answers the verbs, as a NATS service.
package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/belfry/belfry/internal/control"
	"github.com/belfry/belfry/internal/loop"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

const (
	// patience is a little less than the nats CLI waits for a reply.
	patience = 4500 * time.Millisecond
	// requestsAtOnce is how many are worked on; more wait their turn.
	requestsAtOnce = 1024
)

// API holds what the verbs need.
type API struct {
	Control *control.Control
	Status  func(context.Context) schemas.Status
	// Version is a semantic version.
	Version string
}

// request is a call of a verb. name is what follows the verb in the subject.
type request = control.Change

// endpoint is a verb with its figures. The library's own would be wrong, since
// it calls one handler at a time and Belfry answers after that has returned.
type endpoint struct {
	verb   schemas.Verb
	named  bool
	handle func(context.Context, request) (any, error)

	answered, refused, took atomic.Int64
}

type endpointStats struct {
	Answered    int64         `json:"answered"`
	Refused     int64         `json:"refused"`
	AverageTime time.Duration `json:"average_time"`
}

func (a *API) endpoints() []*endpoint {
	return []*endpoint{
		{verb: schemas.VerbPut, named: true, handle: a.save},
		{verb: schemas.VerbGet, named: true, handle: a.get},
		{verb: schemas.VerbDelete, named: true, handle: a.save},
		{verb: schemas.VerbPause, named: true, handle: a.save},
		{verb: schemas.VerbResume, named: true, handle: a.save},
		{verb: schemas.VerbRun, named: true, handle: a.run},
		{verb: schemas.VerbBackfill, named: true, handle: a.backfill},
		{verb: schemas.VerbHistory, named: true, handle: a.history},
		{verb: schemas.VerbExplain, named: true, handle: a.explain},
		{verb: schemas.VerbList, handle: a.list},
		{verb: schemas.VerbList, named: true, handle: a.list},
		{verb: schemas.VerbPreview, handle: a.preview},
		{verb: schemas.VerbStatus, handle: a.status},
		{verb: schemas.VerbTimetablePut, named: true, handle: a.save},
		{verb: schemas.VerbTimetableGet, named: true, handle: a.get},
		{verb: schemas.VerbTimetableDelete, named: true, handle: a.save},
		{verb: schemas.VerbTimetableList, handle: a.listTimetables},
		{verb: schemas.VerbCalendarPut, named: true, handle: a.save},
		{verb: schemas.VerbCalendarGet, named: true, handle: a.get},
		{verb: schemas.VerbCalendarDelete, named: true, handle: a.save},
		{verb: schemas.VerbCalendarList, handle: a.listCalendars},
	}
}

// Run answers until ctx ends, and then finishes the requests that it has taken.
// They are worked on with the context working.
func (a *API) Run(ctx, working context.Context) error {
	nc, ns := a.Control.Streams.Conn, a.Control.Streams.Namespace
	byName := map[string]*endpoint{}
	for _, e := range a.endpoints() {
		name := strings.ReplaceAll(string(e.verb), ".", "-")
		if e.verb == schemas.VerbList && e.named {
			name += "-prefix"
		}
		byName[name] = e
	}
	service, err := micro.AddService(nc, micro.Config{
		Name: "belfry", Version: a.Version, Description: "Schedules triggers", Metadata: map[string]string{"namespace": string(ns)},
		StatsHandler: func(e *micro.Endpoint) any { return byName[e.Name].stats() },
	})
	if err != nil {
		return fmt.Errorf("start the service: %w", err)
	}
	var open sync.RWMutex // read-locked by each request
	slots := make(chan struct{}, requestsAtOnce)
	for name, e := range byName {
		subject := ns.API(e.verb, "")
		prefix := subject + "."
		if e.named {
			subject = prefix + ">"
		}
		err = errors.Join(err, service.AddEndpoint(name, micro.HandlerFunc(func(r micro.Request) {
			// What NATS can be made to send here on someone's behalf has no inbox.
			if !stream.IsInbox(r.Reply()) || r.Headers().Get("Status") != "" {
				return
			}
			slots <- struct{}{}
			open.RLock()
			go func() {
				defer func() { <-slots; open.RUnlock() }()
				req := request{Verb: e.verb, Body: r.Data(), IfRevision: r.Headers().Get(schemas.HeaderRevision)}
				if e.named {
					req.Name = strings.TrimPrefix(r.Subject(), prefix)
				}
				a.respond(r.Reply(), e.call(working, req))
			}()
		}), micro.WithEndpointSubject(subject), micro.WithEndpointPendingLimits(-1, 256<<20)))
	}
	for err == nil && !service.Stopped() && loop.Sleep(ctx, loop.Beat(time.Second)) {
	}
	err = errors.Join(err, service.Stop())
	_ = nc.FlushTimeout(time.Second) // so that what was on its way has been taken
	open.Lock()
	defer open.Unlock()
	return err
}

func (e *endpoint) call(ctx context.Context, req request) *nats.Msg {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var reply any
	var err error
	if e.named {
		err = schemas.CheckName("name", req.Name)
	}
	if err == nil {
		err = control.Contain(func() (err error) {
			reply, err = e.handle(ctx, req)
			return err
		})
	}
	m := &nats.Msg{}
	if err == nil {
		m.Data, err = schemas.Marshal(reply)
	}
	if err != nil {
		e.refused.Add(1)
		m = refuse(e.verb, err)
	}
	e.answered.Add(1)
	e.took.Add(int64(time.Since(began)))
	return m
}

var statusCodes = map[schemas.Code]int{
	schemas.CodeInvalid: 400, schemas.CodeNotFound: 404, schemas.CodeConflict: 409, schemas.CodeTooLarge: 413, schemas.CodeUnavailable: 503,
}

func refuse(verb schemas.Verb, err error) *nats.Msg {
	refusal, ok := errors.AsType[*schemas.Error](err)
	if !ok {
		doubt := ""
		if slices.Contains(control.Verbs, verb) {
			doubt = ", so the change may or may not have been saved"
		}
		refusal = schemas.CodeUnavailable.Errorf("", "NATS did not answer in time%s; try again: %v", doubt, err)
	}
	body, _ := schemas.Marshal(schemas.ErrorReply{Error: refusal}) // strings only
	return &nats.Msg{Data: body, Header: nats.Header{
		micro.ErrorCodeHeader: {strconv.Itoa(statusCodes[refusal.Code])},
		micro.ErrorHeader:     {strings.Join(strings.Fields(refusal.Message), " ")},
	}}
}

func (a *API) respond(inbox string, m *nats.Msg) {
	m.Subject = inbox
	_ = a.Control.Streams.Conn.PublishMsg(m) // the caller's time-out covers a lost reply
}

func (e *endpoint) stats() endpointStats {
	answered := e.answered.Load()
	return endpointStats{answered, e.refused.Load(), time.Duration(e.took.Load() / max(answered, 1))}
}
