// Command subscriber prints each trigger of the schedules under "report".
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	nc, err := nats.Connect(cmp.Or(os.Getenv("NATS_URL"), nats.DefaultURL), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer nc.Close()

	c, err := client.New(nc)
	if err != nil {
		return err
	}
	sub, err := c.Subscribe(ctx, "reports", "report.>", func(_ context.Context, t schemas.Trigger) error {
		fmt.Println(t.Schedule, "is due for", t.ScheduledFor, "with", string(t.Payload))
		return nil
	})
	if err != nil {
		return err
	}
	log.Print("waiting for triggers")
	return sub.Run(ctx)
}
