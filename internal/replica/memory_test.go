package replica

import "testing"

func TestTheCollectorsHeadroom(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		name                    string
		live, awaited, settling uint64
		want                    int
	}{
		{"a small heap", 16 * mb, 0, 0, 200},
		{"a large heap", 400 * mb, 0, 0, 20},
		{"early in a load", 42 * mb, mb, 0, 900},
		{"late in a load", 400 * mb, mb, 0, 20},
		{"a large recovery", 400 * mb, 0, mb, 200},
	} {
		if got := collectorPercent(c.live, c.awaited, c.settling); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", c.name, got, c.want)
		}
	}
}
