// Command importer imports the files that are waiting in a folder, each time a
// schedule under "import" fires. The schedule's payload says which:
//
//	{"every": "5m", "run": {}, "payload": {"pattern": "orders-*.csv"}}
//
// With none waiting, the run is reported as skipped. Usage: importer FOLDER
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"path"
	"slices"
	"syscall"

	"github.com/nats-io/nats.go"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/schemas"
)

// doneFolder receives imported files, so that a redelivered trigger imports nothing twice.
const doneFolder = "done"

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: importer FOLDER")
	}
	folder, err := os.OpenRoot(args[0]) // no pattern can lead outside it
	if err != nil {
		return err
	}
	if err := folder.MkdirAll(doneFolder, 0o750); err != nil {
		return err
	}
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
	sub, err := c.Subscribe(ctx, "importer", "import.>", importer{folder}.handle)
	if err != nil {
		return err
	}
	log.Print("waiting for triggers")
	return sub.Run(ctx)
}

type importer struct{ folder *os.Root }

func (im importer) handle(ctx context.Context, t schemas.Trigger) error {
	var payload struct{ Pattern string }
	if json.Unmarshal(t.Payload, &payload) != nil || payload.Pattern == "" {
		return errors.New(`the payload needs a pattern, such as {"pattern": "*.csv"}`)
	}
	names, err := fs.Glob(im.folder.FS(), payload.Pattern)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == doneFolder })
	if len(names) == 0 {
		return client.ErrSkip
	}
	// A bad file fails the run, and does not hold up the others.
	var failures error
	for _, name := range names {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := im.importFile(name, t); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	return failures
}

// importFile counts the rows. Real work goes here.
func (im importer) importFile(name string, t schemas.Trigger) error {
	data, err := im.folder.ReadFile(name)
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return err
	}
	fmt.Printf("imported %d rows from %q\n", len(rows), name)
	return im.folder.Rename(name, path.Join(doneFolder, t.FiredAt.UTC().Format("20060102T150405.000-")+path.Base(name)))
}
