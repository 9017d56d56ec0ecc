package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

func open(t *testing.T, url string) (s *Streams) {
	t.Helper()
	nc := rig.Connect(t, url)
	rig.Eventually(t, func() (err error) {
		s, err = Open(t.Context(), nc, schemas.DefaultNamespace, Options{Retention: time.Hour})
		return err
	})
	return s
}

func claim(t *testing.T, s *Streams, replicated bool) (w *Writer) {
	t.Helper()
	rig.Eventually(t, func() error {
		last, err := s.LastFence(t.Context(), 0)
		if err == nil {
			w, err = s.Claim(t.Context(), 0, last, "owner", 1, func() bool { return replicated })
		}
		return err
	})
	return w
}

func batchOf(n int, name string) []progress.Message {
	batch := make([]progress.Message, n)
	for i := range batch {
		batch[i] = progress.Message{Subject: []byte("belfry.trigger.live." + name), Body: []byte(strconv.Itoa(i))}
	}
	return batch
}

var ways = []struct {
	name        string
	nodes, size int
}{
	{"lone message", 1, 1}, {"fast batch", 1, 600}, {"lone message on three nodes", 3, 1}, {"atomic batch on three nodes", 3, 40},
}

func TestNoMessageOfABusyOwnerLandsPastANewFence(t *testing.T) {
	for _, way := range ways {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			url := rig.NewNATS(t, rig.NATSConfig{Nodes: way.nodes}).URL()
			sides, r := []*Streams{open(t, url), open(t, url)}, rand.New(rand.NewPCG(1, 2))
			owner, fences := claim(t, sides[1], way.nodes > 1), make([]uint64, 200)
			for round := range fences {
				busy, stopped := make(chan struct{}), make(chan struct{})
				go func(w *Writer, batch []progress.Message) {
					_, err := w.Publish(context.Background(), batch)
					for close(busy); err == nil; {
						_, err = w.Publish(context.Background(), batch)
					}
					close(stopped)
				}(owner, batchOf(way.size, "r"+strconv.Itoa(round)))
				<-busy
				time.Sleep(time.Duration(r.IntN(1000)) * time.Microsecond) // to land anywhere in a batch
				owner = claim(t, sides[round%2], way.nodes > 1)
				fences[round] = owner.Fence().Seq
				<-stopped
			}
			for round, fence := range fences {
				last, err := sides[0].Events.Last(t.Context(), "belfry.trigger.live.r"+strconv.Itoa(round))
				if err != nil || last.Seq == 0 || last.Seq > fence {
					t.Errorf("round %d: the old owner's last message is %d (%v), and the new fence %d", round, last.Seq, err, fence)
				}
			}
		})
	}
}

// The owner freezes with a fast batch open, and the first successor dies after its first fence.
func TestAnOpenFastBatchIsEndedByAnyLaterOwner(t *testing.T) {
	s := open(t, rig.NewNATS(t, rig.NATSConfig{}).URL())
	frozen := claim(t, s, false)
	awaited := s.acks.expect()
	defer awaited.forget()
	prefix := frozen.fastPrefix(awaited.inbox, frozen.fence.Seq)
	send := func(seq int64, op string) {
		rig.Must(t, s.Conn.PublishRequest("belfry.trigger.live.a", fastReply(prefix, seq, op), []byte(strconv.FormatInt(seq, 10))))
	}
	send(1, opStart)
	dying := &Writer{streams: s, fence: Fence{Seq: frozen.fence.Seq, Open: []uint64{frozen.fence.Seq}}}
	rig.Must(t, dying.Renew(t.Context()))
	send(2, opAppend)
	successor := claim(t, s, false)
	send(3, opAppend)
	rig.Must(t, successor.Renew(t.Context()))
	if last, err := s.Events.Last(t.Context(), "belfry.trigger.live.a"); err != nil || string(last.Body) != "2" {
		t.Fatalf("the last message is %q (%v), want the one from before the successor's claim", last.Body, err)
	}
}

func TestABatchIsStoredInOrderAndAFencedWriterStoresNothing(t *testing.T) {
	s := open(t, rig.NewNATS(t, rig.NATSConfig{}).URL())
	for _, atomic := range []bool{false, true} {
		for _, size := range []int{1, 2, 2001} {
			old, w := claim(t, s, atomic), claim(t, s, atomic)
			if _, err := old.Publish(t.Context(), batchOf(size, "old")); !errors.Is(err, ErrMoved) {
				t.Fatalf("a fenced writer got %v, want ErrMoved", err)
			}
			end, err := w.Publish(t.Context(), batchOf(size, "a"))
			rig.Must(t, err)
			var got []string
			rig.Must(t, s.Events.Read(t.Context(), w.Fence().Seq, end, func(m Message) { got = append(got, m.Subject+" "+string(m.Body)) }))
			for i := range size {
				if want := fmt.Sprint("belfry.trigger.live.a ", i); len(got) != size || got[i] != want {
					t.Fatalf("atomic=%v: %d of %d messages, or %q is out of place", atomic, len(got), size, want)
				}
			}
		}
	}
}
