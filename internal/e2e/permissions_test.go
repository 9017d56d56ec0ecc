package e2e

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func (s site) team(name string) site {
	s.Helper()
	return s.as(nats.UserInfo(name, name+"-pw"), nats.CustomInboxPrefix("_INBOX_"+name), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}

// denied checks that NATS refused the last use of a subject.
func (s site) denied(subject string) {
	s.Helper()
	s.must(s.nc.Flush())
	if err := s.nc.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
		s.Errorf("%s is allowed; the last error is %v", subject, err)
	}
}

func TestPermissionsExample(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../../deploy/nats-permissions.conf")
	rig.Must(t, err)
	r := rig.NewRedis(t, rig.RedisConfig{})
	n := rig.NewNATS(t, rig.NATSConfig{Config: "BELFRY_PASSWORD: belfry-pw\nBILLING_PASSWORD: billing-pw\nSHOP_PASSWORD: shop-pw\n" + string(example)})
	operator := attach(t, rig.Serve(t, n.URL(), r.URL(), "BELFRY_NATS_USER=belfry", "BELFRY_NATS_PASSWORD=belfry-pw", "BELFRY_GRACE=1s", "BELFRY_STRICT_CHANGES=true"), nats.UserInfo("belfry", "belfry-pw"))

	// An outage gives the shop a missed record.
	shop := operator.team("shop")
	shop.put("shop.sync", `{"every":"1s","catch_up":"none"}`)
	shop.put("shop.export", rarely)
	shop.put("shop.held", `{"cron":"0 0 29 2 *","enabled":false}`)
	operator.belfry.Kill()
	time.Sleep(3 * time.Second)
	operator.restart()

	operator.also("NATS's answer to an ack is no change", answeredAck)
	operator.also("a team manages and receives its own", teamManagesItsOwn)
	operator.also("other subjects are denied", teamIsDeniedOthers)
	operator.also("names in bodies stay within the subject's", namesInBodies)
	operator.also("replies cannot be sent into Belfry's subjects", replySubjects)
}

// teamManagesItsOwn uses the Go subscriber, which needs the most of NATS.
func teamManagesItsOwn(operator site) {
	const name = "billing.tracked"
	billing := operator.team("billing")
	c, err := client.New(billing.nc)
	operator.must(err)
	ctx, stop := context.WithCancel(background)
	defer stop()
	subscriber, err := c.Subscribe(ctx, "billing", "billing.>", func(context.Context, schemas.Trigger) error { return nil })
	operator.must(err)
	stopped := make(chan error, 1)
	go func() { stopped <- subscriber.Run(ctx) }()

	billing.queue(schemas.VerbPut, name, `{"at":"now","run":{}}`)
	view := billing.awaitView(name, "to have its result", func(v schemas.View) bool { return v.LastResult != nil })
	equal(operator.T, "result", *view.LastResult, schemas.RunOK)
	equal(operator.T, "entries", len(billing.history(name, schemas.Page{})), 2)
	call[schemas.PreviewReply](billing, schemas.VerbPreview, "", `{"schedule":`+rarely+`}`)
	billing.delete(schemas.VerbDelete, name)
	stop()
	operator.must(<-stopped)
	operator.must(billing.nc.Flush())
	operator.must(billing.nc.LastError())
}

func teamIsDeniedOthers(operator site) {
	billing := operator.team("billing")
	for _, subject := range []string{
		"belfry.api.get.shop.export", "belfry.api.list", "belfry.api.list.shop", "belfry.api.status",
		"belfry.api.timetable.put.billing.x", "belfry.change.delete.shop.export", "belfry.result.shop.export",
		"belfry.trigger.live.billing.x", "belfry.internal.x", "belfry.peer.x", "$KV.belfry_schedules.billing.x",
		"$JS.API.STREAM.MSG.GET.BELFRY", "$JS.API.CONSUMER.MSG.NEXT.BELFRY.shop-live", "$JS.API.CONSUMER.CREATE.BELFRY.billing-live",
		"$JS.API.CONSUMER.CREATE.BELFRY.billing-live.belfry.trigger.live.>", "$JS.API.CONSUMER.CREATE.BELFRY.shop-live.belfry.cancel.billing.x",
	} {
		operator.must(billing.nc.Publish(subject, nil))
		billing.denied(subject)
	}
	for _, subject := range []string{"belfry.trigger.>", "belfry.missed.shop.>", "belfry.peer.>", "_INBOX.>", "_INBOX_shop.>"} {
		_, err := billing.nc.SubscribeSync(subject)
		operator.must(err)
		billing.denied(subject)
	}
}

func namesInBodies(operator site) {
	billing := operator.team("billing")
	billing.put("billing.own.a", rarely)
	cursor := call[schemas.ListReply](operator, schemas.VerbList, "shop", `{"limit":1}`).Cursor
	for _, req := range []schemas.ListRequest{{Match: ">"}, {Match: "shop.>"}, {Match: "*.export"}, {Search: "shop"}, {Page: schemas.Page{Cursor: cursor}}} {
		reply, _ := billing.ask(schemas.VerbList, "billing", operator.json(req))
		showsNone(operator.T, string(reply), "shop.export", "shop.sync", "shop.held")
	}
	for _, prefix := range []string{"billing.*", "billing.>"} {
		billing.refused(schemas.CodeInvalid, schemas.VerbList, prefix, "")
	}
	names, _ := billing.names("billing.own", schemas.ListRequest{})
	equalList(operator.T, "its own", names, "billing.own.a")

	theirs := operator.missed("shop.sync").first().ID
	billing.refused(schemas.CodeNotFound, schemas.VerbRun, "billing.own.a", operator.json(schemas.RunRequest{Missed: theirs}))
	operator.live("billing.own.a").has(0)
}

// replySubjects matters because NATS does not hold a reply subject to the
// sender's permissions.
func replySubjects(operator site) {
	billing := operator.team("billing")
	billing.put("billing.reply", rarely)
	before := operator.get("shop.export").Revision
	changes := []string{"belfry.change.delete.shop.export", "belfry.change.pause.shop.export", "belfry.change.run.shop.export", "belfry.change.resume.shop.held", "belfry.api.delete.shop.export"}
	guarded := append([]string{"belfry.trigger.live.shop.export", "belfry.missed.shop.export", "belfry.result.shop.export", "$KV.belfry_schedules.shop.export"}, changes...)

	var watchers []*nats.Subscription
	for _, subject := range guarded {
		watcher, err := operator.nc.SubscribeSync(subject)
		operator.must(err)
		operator.must(operator.nc.Flush())
		watchers = append(watchers, watcher)
		for _, request := range []string{"belfry.api.get.billing.reply", "belfry.api.get.billing.absent", "belfry.api.preview"} {
			operator.must(billing.nc.PublishRequest(request, subject, nil))
		}
	}
	operator.settle("billing.reply", 2)
	for _, watcher := range watchers {
		if msg, err := watcher.NextMsg(time.Millisecond); err == nil {
			operator.Errorf("Belfry replied on %s: %s", msg.Subject, msg.Data)
		}
	}

	// What NATS itself sends there, an acknowledgement or a status, is no change.
	for _, subject := range changes {
		operator.must(billing.nc.PublishRequest("belfry.change.resume.billing.reply", subject, nil))
		operator.must(operator.nc.PublishMsg(message(subject, "", header{"Status", "404"})))
	}
	operator.rejected("shop.export").atLeast(6)
	operator.rejected("shop.held").atLeast(2)
	equal(operator.T, "revision", operator.get("shop.export").Revision, before)
	equal(operator.T, "state", operator.get("shop.held").State, schemas.StatePaused)
	operator.live("shop.export").has(0)
}

// NATS answers a consumer's ack with an empty message, on any subject that the acker names.
func answeredAck(operator site) {
	const name = "billing.acked"
	consumer, err := operator.js.CreateConsumer(background, "BELFRY", jetstream.ConsumerConfig{Durable: "shop-live", FilterSubject: "belfry.trigger.live.shop.>"})
	operator.must(err)
	msg, err := consumer.Next(jetstream.FetchMaxWait(rig.Patience))
	operator.must(err)
	ack := msg.Reply()
	operator.put(name, rarely)
	shop := operator.team("shop")
	operator.must(shop.nc.PublishRequest(ack, operator.ns.Change(schemas.VerbDelete, name), nil))
	operator.rejected(name).atLeast(1)
	equal(operator.T, "state", operator.get(name).State, schemas.StateActive)
}
