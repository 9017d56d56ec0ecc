package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

func (connect Connector) watch() *cobra.Command {
	var count uint
	cmd := &cobra.Command{
		Use:   "watch [PATTERN]",
		Short: "Print triggers, misses and results as they happen",
		Long: `Print triggers, misses, skips, cancels, results and rejected changes as they happen.
It is for looking on: it shows nothing from before it started or while it was
disconnected. With --json each event is one line.

` + patternHelp,
		Example:           "  belfry watch\n  belfry watch 'billing.>' --json\n  belfry watch report.daily --count 1",
		Args:              takes(0, 1),
		ValidArgsFunction: connect.complete(scheduleNames),
		RunE: connect.online(func(c *call, args []string) error {
			return c.watch(patternIn(args), count)
		}),
	}
	cmd.Flags().UintVarP(&count, "count", "n", 0, "stop after `N` events")
	return cmd
}

func (c *call) watch(pattern string, count uint) error {
	closed := c.conn.StatusChanged(nats.CLOSED)
	c.reportTrouble()
	events, err := c.client.Watch(c.ctx, pattern)
	if err != nil {
		return err
	}
	c.warnIfNoServer(pattern)
	c.tell("Watching %s in namespace %s. Ctrl-C stops.", pattern, c.client.Namespace())
	for seen := uint(0); count == 0 || seen < count; seen++ {
		select {
		case <-closed:
			return errors.Join(nats.ErrConnectionClosed, c.conn.LastError())
		case event, open := <-events:
			if !open {
				return nil
			}
			c.printEvent(event)
		}
		if err := c.flush(); err != nil {
			return err
		}
	}
	return nil
}

// warnIfNoServer asks for a list, which a user held to a team's names may do.
// The watch goes on either way, since a server may yet start.
func (c *call) warnIfNoServer(pattern string) {
	ctx, cancel := context.WithTimeout(c.ctx, briefPatience)
	defer cancel()
	_, err := c.client.ListPage(ctx, prefixOf(pattern), schemas.ListRequest{Page: schemas.Page{Limit: 1}})
	if errors.Is(err, client.ErrNoServer) {
		c.tell("%v", err)
	}
}

// reportTrouble says when events may have been lost.
func (c *call) reportTrouble() {
	c.conn.SetDisconnectErrHandler(func(_ *nats.Conn, err error) {
		if err != nil {
			c.tell("Disconnected from NATS. Events are not shown until it is back.")
		}
	})
	c.conn.SetReconnectHandler(func(*nats.Conn) { c.tell("Connected again.") })
	c.conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		c.tell("Some events are not shown: %v", err)
	})
}

// watched is the JSON line for an event. Anyone may publish on a topic, so a
// body that is not JSON is given as a string.
type watched struct {
	Topic schemas.Topic   `json:"topic"`
	Name  string          `json:"name"`
	Event json.RawMessage `json:"event"`
}

func (c *call) printEvent(event client.Event) {
	if !c.asJSON {
		name, detail := describeEvent(event)
		c.linef("%s  %-14s %s  %s", time.Now().Format("15:04:05.000"), name, event.Name, detail)
		return
	}
	line := watched{Topic: event.Topic, Name: event.Name, Event: event.Data}
	if !json.Valid(line.Event) {
		line.Event = json.RawMessage(jsonText(string(event.Data), ""))
	}
	_, _ = fmt.Fprintln(c, jsonText(line, ""))
}

// describeEvent words an event as history does, whose entries have the events' fields.
func describeEvent(event client.Event) (name, detail string) {
	kind, _, _ := strings.Cut(string(event.Topic), ".")
	var entry schemas.Entry
	var err error
	if event.Topic == schemas.TopicRejected {
		var rejected schemas.Rejected
		if err = json.Unmarshal(event.Data, &rejected); rejected.Error != nil {
			entry.Error = rejected.Error.Message
		}
	} else {
		err = json.Unmarshal(event.Data, &entry)
	}
	if err != nil {
		return kind, "unreadable: " + schemas.Quote(string(event.Data))
	}
	entry.Kind = schemas.Kind(kind)
	detail = eventDetail(entry)
	if entry.Kind == schemas.KindMissed {
		detail += ", id " + entry.ID
	}
	return eventName(entry), detail
}
