package history

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/internal/stream"
	"github.com/belfry/belfry/schemas"
)

// BenchmarkScale reads a real stream of ten events a name, among which are those
// of a per-second schedule, of one that fired twice near the start, and of one
// that fired 30 times all through it, at times that its timing does not give.
func BenchmarkScale(b *testing.B) {
	for _, names := range []int{1000, 200_000} {
		b.Run(strconv.Itoa(names), func(b *testing.B) {
			server := rig.NewNATS(b, rig.NATSConfig{})
			nc := rig.Connect(b, server.URL())
			streams, err := stream.Open(b.Context(), nc, schemas.DefaultNamespace, stream.Options{Retention: time.Hour})
			rig.Must(b, err)
			js, err := jetstream.New(nc, jetstream.WithPublishAsyncMaxPending(1<<20))
			rig.Must(b, err)
			w, events := newWorld(b, `{"every":"1s"}`), 10*names
			w.Now = time.Now().UnixMicro()
			defOf := func(name string) *catalog.Def {
				d := *w.Def
				d.Name, d.From = name, 1
				return &d
			}
			// The occurrences are in the past, so explain must search where it would seek by time.
			start, last := w.Now/1e6-int64(events), map[string]int64{}
			for i := range events {
				name := "other." + strconv.Itoa(i%names)
				switch {
				case i == 1 || i == events/10+1:
					name = "twice"
				case i%(events/30) == 2:
					name = "spread"
				case i%50 == 0:
					name = "dense"
				}
				w.Fire(defOf(name), progress.Order{ID: progress.ID{At: start + int64(i), Created: w.Def.Created}}, progress.Attempt{})
				_, err := js.PublishAsync(string(w.Batch.Messages[0].Subject), w.Batch.Messages[0].Body)
				rig.Must(b, err)
				if w.Batch.Reset(); i%2000 == 0 || i == events-1 {
					<-js.PublishAsyncComplete()
				}
				if i < events/2 && name[0] != 'o' {
					last[name] = start + int64(i)
				}
			}
			for _, name := range []string{"dense", "twice", "spread"} {
				o := Of{Name: name, Def: defOf(name), Namespace: streams.Namespace, Events: streams.Events, Revisions: streams.Revisions}
				measure := func(verb string, call func() error) {
					b.Run(verb+"/"+name, func(b *testing.B) {
						// A restart makes NATS forget its files' indexes, as two idle minutes do.
						rig.Must(b, server.Nodes[0].Restart())
						rig.Eventually(b, func() error { _, err := streams.Events.Info(b.Context()); return err })
						began := time.Now()
						rig.Must(b, call())
						cold := time.Since(began)
						for b.Loop() {
							rig.Must(b, call())
						}
						b.ReportMetric(cold.Seconds()*1000, "cold-ms")
					})
				}
				measure("history", func() error {
					_, err := o.Page(b.Context(), schemas.Page{Limit: schemas.DefaultLimit}, 1<<20)
					return err
				})
				measure("explain", func() error {
					reply, err := o.Explain(b.Context(), time.Unix(last[name], 0).Format(time.RFC3339), time.Now())
					if err == nil && reply.Outcome != schemas.OutcomeFired {
						return errors.New(reply.Why)
					}
					return err
				})
			}
		})
	}
}
