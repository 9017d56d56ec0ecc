package emitter

import (
	"testing"
	"time"
	"unsafe"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/progress"
	"github.com/belfry/belfry/internal/stream"
)

func TestAlign(t *testing.T) {
	// The stream was created at 100, and its oldest message is from 900.
	const created, oldest = 100, 900
	dirty := progress.Header{Term: 5, Stream: created, Seq: 50, Heard: 50, Until: 600}
	clean, foreign := dirty, dirty
	clean.Until, foreign.Stream = 0, 1
	for _, c := range []struct {
		name            string
		at              progress.Header
		lastTerm        int64
		first, own, seq uint64
		doubt           Doubt
	}{
		{"a new namespace", progress.Header{}, 0, 1, 1, 0, Doubt{Blind: created}},
		{"everything since the checkpoint is there", dirty, 5, 51, 70, 50, Doubt{}},
		{"no checkpoint, and the stream is whole", progress.Header{}, 5, 1, 70, 0, Doubt{Blind: created}},
		{"no checkpoint, and the stream has aged", progress.Header{}, 5, 20, 70, 0, Doubt{Blind: oldest}},
		{"purged after a clean stop", clean, 0, 70, 70, 50, Doubt{}},
		{"purged after a crash", dirty, 0, 70, 70, 50, Doubt{Blind: 600}},
		{"aged, and a later owner left no checkpoint", clean, 6, 60, 70, 50, Doubt{Blind: oldest}},
		{"created again", foreign, 0, 1, 1, 0, Doubt{Blind: created}},
		{"restored to before the checkpoint", dirty, 5, 1, 40, 39, Doubt{Restored: true}},
		{"restored, and grown past the checkpoint again", dirty, 4, 1, 70, 69, Doubt{Restored: true}},
	} {
		info := &jetstream.StreamInfo{Created: time.UnixMicro(created), State: jetstream.StreamState{FirstSeq: c.first, FirstTime: time.UnixMicro(oldest)}}
		at, doubt := align(c.at, stream.Fence{Term: c.lastTerm}, stream.Fence{Seq: c.own}, info)
		if at.Seq != c.seq || at.Heard != c.seq || at.Stream != created || doubt != c.doubt {
			t.Errorf("%s: replay from %d with %+v, want from %d with %+v", c.name, at.Seq, doubt, c.seq, c.doubt)
		}
	}
}

func TestWhatIsHeldForEachScheduleStaysSmall(t *testing.T) {
	if entry, def := unsafe.Sizeof(entry{}), unsafe.Sizeof(catalog.Def{}); entry > 64 || def > 112 {
		t.Fatalf("an entry takes %d bytes and a Def %d", entry, def)
	}
}
