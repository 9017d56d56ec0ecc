package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const (
	everySecond = `{"every":"1s"}`
	// rarely fires within no test, unless one runs at midnight on a leap day.
	rarely = `{"cron":"0 0 29 2 *"}`
)

// site is one user's connection to a namespace. Bodies are raw text, as a user
// in any language would send them.
type site struct {
	*testing.T
	belfry *rig.Belfry
	nc     *nats.Conn
	js     jetstream.JetStream
	ns     schemas.Namespace
}

// attach waits until b is attended, and connects to it.
func attach(t *testing.T, b *rig.Belfry, opts ...nats.Option) site {
	t.Helper()
	rig.Must(t, b.WaitAttended(opts...))
	return site{T: t, belfry: b, ns: b.Namespace}.as(opts...)
}

// as is the same namespace through a connection of its own.
func (s site) as(opts ...nats.Option) site {
	s.Helper()
	s.nc = rig.Connect(s.T, s.belfry.NATSURL, opts...)
	var err error
	s.js, err = jetstream.New(s.nc, jetstream.WithDefaultTimeout(rig.Patience))
	s.must(err)
	return s
}

func dev(t *testing.T, env ...string) site {
	t.Helper()
	b, _ := rig.Dev(t, env...)
	return attach(t, b)
}

// deployment is `belfry serve` with a NATS and a Redis of its own.
type deployment struct {
	site
	nats  *rig.NATS
	redis *rig.Redis
}

func deploy(t *testing.T, env ...string) deployment {
	t.Helper()
	r := rig.NewRedis(t, rig.RedisConfig{})
	n := rig.NewNATS(t, rig.NATSConfig{})
	return deployment{attach(t, rig.Serve(t, n.URL(), r.URL(), env...)), n, r}
}

// also runs a subtest beside the others, on the same Belfry.
func (s site) also(name string, test func(site)) {
	s.Run(name, func(t *testing.T) {
		t.Parallel()
		sub := s
		sub.T = t
		test(sub)
	})
}

func (s site) must(err error) {
	s.Helper()
	rig.Must(s.T, err)
}

// restart starts Belfry, which must have ended, and waits until it is attended.
func (s site) restart() {
	s.Helper()
	s.must(s.belfry.Start())
	s.attended()
}

func (s site) attended() (status schemas.Status) {
	s.Helper()
	eventually(s.T, "every schedule to be attended", func() (bool, any) {
		var err error
		status, err = rig.Attended(s.nc, s.ns)
		return err == nil, err
	})
	return status
}

type header struct{ key, value string }

func ifRevision(n uint64) header { return header{schemas.HeaderRevision, strconv.FormatUint(n, 10)} }

func message(subject, body string, headers ...header) *nats.Msg {
	msg := nats.NewMsg(subject)
	msg.Data = []byte(body)
	for _, h := range headers {
		msg.Header.Set(h.key, h.value)
	}
	return msg
}

// ask sends a request, and sends it again while Belfry says that it is
// unavailable, as it may on a busy machine. The error is a refusal, or nil.
func (s site) ask(verb schemas.Verb, name, body string, headers ...header) (reply []byte, refusal *schemas.Error) {
	s.Helper()
	subject := s.ns.API(verb, name)
	eventually(s.T, "an answer to "+subject, func() (bool, any) {
		answer, err := s.nc.RequestMsg(message(subject, body, headers...), rig.Patience)
		if errors.Is(err, nats.ErrNoResponders) {
			return false, err
		}
		if err != nil {
			s.Fatalf("%s: %v", subject, err)
		}
		reply, refusal = answer.Data, nil
		if answer.Header.Get(micro.ErrorCodeHeader) == "" {
			return true, nil
		}
		refusal = decode[schemas.ErrorReply](s.T, reply).Error
		if answer.Header.Get(micro.ErrorHeader) == "" {
			s.Errorf("%s: a refusal without the %s header", subject, micro.ErrorHeader)
		}
		return refusal.Code != schemas.CodeUnavailable, refusal
	})
	return reply, refusal
}

// call sends a request that must succeed.
func call[Reply any](s site, verb schemas.Verb, name, body string, headers ...header) Reply {
	s.Helper()
	reply, refusal := s.ask(verb, name, body, headers...)
	if refusal != nil {
		s.Fatalf("%s %s %.200s: %s: %v", verb, name, body, refusal.Code, refusal)
	}
	if schema := requestSchemas[verb]; schema != "" && body != "" {
		validate(s.T, schema, []byte(body))
	}
	return decode[Reply](s.T, reply)
}

// refused sends a request that must fail with code.
func (s site) refused(code schemas.Code, verb schemas.Verb, name, body string, headers ...header) schemas.Error {
	s.Helper()
	reply, refusal := s.ask(verb, name, body, headers...)
	if refusal == nil {
		s.Fatalf("%s %s %.200s: want %s, got %.500s", verb, name, body, code, reply)
	}
	if refusal.Code != code {
		s.Errorf("%s %s %.200s: want %s, got %s: %v", verb, name, body, code, refusal.Code, refusal)
	}
	return *refusal
}

// put saves the schedule that format and args make.
func (s site) put(name, format string, args ...any) schemas.View {
	s.Helper()
	return s.view(schemas.VerbPut, name, fmt.Sprintf(format, args...))
}

func (s site) view(verb schemas.Verb, name, body string, headers ...header) schemas.View {
	s.Helper()
	return call[schemas.View](s, verb, name, body, headers...)
}

func (s site) get(name string) schemas.View {
	s.Helper()
	return s.view(schemas.VerbGet, name, "")
}

func (s site) delete(verb schemas.Verb, name string) {
	s.Helper()
	equal(s.T, "deleted", call[schemas.Deleted](s, verb, name, "").Name, name)
}

func (s site) run(name, body string) string {
	s.Helper()
	return call[schemas.RunReply](s, schemas.VerbRun, name, body).ID
}

func (s site) status() schemas.Status {
	s.Helper()
	return call[schemas.Status](s, schemas.VerbStatus, "", "")
}

// awaitView waits until the name exists and its view is as wanted.
func (s site) awaitView(name, what string, wanted func(schemas.View) bool) (view schemas.View) {
	s.Helper()
	eventually(s.T, name+" "+what, func() (bool, any) {
		reply, refusal := s.ask(schemas.VerbGet, name, "")
		if refusal != nil {
			return false, refusal
		}
		view = decode[schemas.View](s.T, reply)
		return wanted(view), string(reply)
	})
	return view
}

func (s site) awaitState(name string, state schemas.State) schemas.View {
	s.Helper()
	return s.awaitView(name, "to be "+string(state), func(v schemas.View) bool { return v.State == state })
}

// awaitGone waits until get, of any kind, no longer finds the name.
func (s site) awaitGone(get schemas.Verb, name string) {
	s.Helper()
	eventually(s.T, name+" to be deleted", func() (bool, any) {
		reply, refusal := s.ask(get, name, "")
		return refusal != nil && refusal.Code == schemas.CodeNotFound, string(reply)
	})
}

// publish stores a message in whichever stream takes its subject.
func (s site) publish(subject, body string, headers ...header) {
	s.Helper()
	_, err := s.js.PublishMsg(background, message(subject, body, headers...))
	s.must(err)
}

func (s site) queue(verb schemas.Verb, name, body string, headers ...header) {
	s.Helper()
	s.publish(s.ns.Change(verb, name), body, headers...)
}

func (s site) json(value any) string {
	s.Helper()
	text, err := json.Marshal(value)
	s.must(err)
	return string(text)
}
