package stream

import (
	"errors"
	"slices"
	"testing"

	"github.com/belfry/belfry/internal/catalog"
	"github.com/belfry/belfry/internal/rig"
)

func TestEachWriteOfALotStandsAlone(t *testing.T) {
	s := open(t, rig.NewNATS(t, rig.NATSConfig{}).URL())
	write := func(key catalog.Key, after uint64, deleted bool) Write {
		return Write{Entry: catalog.Entry{Key: key, Deleted: deleted}, After: after}
	}
	rig.Must(t, s.SaveAll(t.Context(), []Write{write("a", 0, false), write("b", 0, false)}))

	writes := []Write{write("a", 1, true), write("b", 0, false), write("c", 0, false)}
	rig.Must(t, s.SaveAll(t.Context(), writes))
	if got := []uint64{writes[0].Revision, writes[1].Revision, writes[2].Revision}; !slices.Equal(got, []uint64{3, 0, 4}) {
		t.Errorf("the revisions are %v", got)
	}
	for key, deleted := range map[catalog.Key]bool{"a": true, "b": false, "c": false} {
		m, err := s.LastEntry(t.Context(), key)
		rig.Must(t, err)
		if e, err := s.Decode(m); err != nil || e.Deleted != deleted {
			t.Errorf("%s reads as %+v, %v", key, e, err)
		}
	}
	if _, err := s.Save(t.Context(), write("b", 0, false)); !errors.Is(err, ErrMoved) {
		t.Errorf("a lone write that comes second gives %v", err)
	}
	if len(s.acks.waiting) != 0 {
		t.Errorf("%d acknowledgements are still awaited", len(s.acks.waiting))
	}
}
