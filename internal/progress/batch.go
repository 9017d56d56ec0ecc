package progress

import (
	"github.com/belfry/belfry/schemas"
)

// A batch takes no further schedule once it holds this much.
const (
	fullRecords = 1000
	fullBytes   = 2 << 20
)

// Message is a record as it is published.
type Message struct {
	Subject, Body []byte
}

// Batch collects the records that a shard's owner publishes together, and what
// the metrics say of them.
type Batch struct {
	Namespace schemas.Namespace
	Messages  []Message

	Triggers map[Sent]int
	// Due holds the due times of the occurrences that fired live.
	Due     []int64
	Missed  []schemas.Missed
	Skipped []schemas.Reason

	bodies  []byte
	encoder encoder
}

// Sent is the sort of a trigger.
type Sent struct {
	Source  schemas.Source
	CatchUp bool
}

// Full reports whether the batch should be sent before more is added.
func (b *Batch) Full() bool { return len(b.Messages) >= fullRecords || len(b.bodies) >= fullBytes }

// Reset empties the batch. Its messages are then overwritten.
func (b *Batch) Reset() {
	clear(b.Messages)
	clear(b.Missed)
	clear(b.Triggers)
	b.Messages, b.Due, b.Missed, b.Skipped, b.bodies = b.Messages[:0], b.Due[:0], b.Missed[:0], b.Skipped[:0], b.bodies[:0]
}

func (b *Batch) add(topic schemas.Topic, name string, body any) {
	encoded, err := schemas.Marshal(body)
	if err != nil {
		panic("progress: a record cannot be encoded: " + err.Error()) // every field was checked when it was saved
	}
	b.keep(topic, name, append(b.bodies, encoded...))
}

func (b *Batch) addTrigger(id ID, t *schemas.Trigger) {
	topic := schemas.TopicLive
	if t.CatchUp {
		topic = schemas.TopicCatchUp
	}
	if b.Triggers == nil {
		b.Triggers = map[Sent]int{}
	}
	b.Triggers[Sent{t.Source, t.CatchUp}]++
	b.keep(topic, t.Schedule, b.encoder.trigger(b.bodies, id, t))
}

// addMissed fills in the id. What it returns is valid until the next call.
func (b *Batch) addMissed(id ID, m schemas.Missed) *schemas.Missed {
	m.ID = string(b.encoder.id(make([]byte, 0, 96), id, m.Schedule))
	b.keep(schemas.TopicMissed, m.Schedule, b.encoder.missed(b.bodies, &m))
	b.Missed = append(b.Missed, m)
	return &b.Missed[len(b.Missed)-1]
}

// keep makes a message of what was appended to the bodies.
func (b *Batch) keep(topic schemas.Topic, name string, bodies []byte) {
	body := bodies[len(b.bodies):]
	b.bodies = b.Namespace.AppendSubject(bodies, topic, name)
	b.Messages = append(b.Messages, Message{b.bodies[len(bodies):], body})
}
