package progress

import "encoding/binary"

// Times is a rising list of Unix seconds, packed as runs of equal steps. The
// longest that Belfry plans fits one NATS message. Pop never writes to shared
// memory, so a copy is independent.
type Times struct {
	Len   int   `json:"len"`
	First int64 `json:"first"`
	// The next Repeat times are each Step later than the one before.
	Step   int64  `json:"step,omitempty"`
	Repeat uint64 `json:"repeat,omitempty"`
	// Rest holds the runs after that: a step and a count, both as uvarints.
	Rest []byte `json:"rest,omitempty"`
}

// Pack packs a rising list.
func Pack(times []int64) Times {
	if len(times) == 0 {
		return Times{}
	}
	t := Times{Len: len(times), First: times[0]}
	for i := 1; i < len(times); {
		step, n := times[i]-times[i-1], 1
		for i+n < len(times) && times[i+n]-times[i+n-1] == step {
			n++
		}
		t.Rest = binary.AppendUvarint(binary.AppendUvarint(t.Rest, uint64(step)), uint64(n))
		i += n
	}
	return t
}

// Pop drops the first time.
func (t *Times) Pop() {
	t.Len--
	if t.Repeat == 0 {
		t.Step, t.Repeat = int64(t.uvarint()), t.uvarint()
	}
	t.First += t.Step
	t.Repeat--
}

func (t *Times) uvarint() uint64 {
	value, size := binary.Uvarint(t.Rest)
	t.Rest = t.Rest[max(size, 0):]
	return value
}
