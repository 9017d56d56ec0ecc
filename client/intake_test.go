package client

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// model is an intake before a server that answers each pull at once.
type model struct {
	intake
	now    time.Time
	stored [lanes][]*nats.Msg
}

// exchange serves pulls until there is nothing more to do.
func (m *model) exchange() {
	for busy := true; busy; {
		busy = false
		for l := range lanes {
			_, sent := m.plan(l, m.now)
			busy = busy || sent
			open := &m.queues[l].open
			for ; open.batch > 0 && len(m.stored[l]) > 0; m.stored[l] = m.stored[l][1:] {
				m.arrived(l, m.stored[l][0], m.now)
				busy = true
			}
			if open.batch > 0 && !open.waiting {
				m.ended(l, open.id, true)
			}
		}
	}
}

func TestIntakeKeepsOrderAndPriorityAndHoldsNothingForLong(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		m := model{intake: intake{concurrency: 1 + r.IntN(4)}, now: time.Unix(0, 0)}
		var due [lanes][]*nats.Msg
		for step := range 2000 {
			switch l, took := lane(r.IntN(2)), time.Microsecond; r.IntN(40) {
			case 0:
				for range 1 + r.IntN(1+int(l)*40) {
					msg := &nats.Msg{}
					m.stored[l], due[l] = append(m.stored[l], msg), append(due[l], msg)
				}
			case 1:
				m.now = m.now.Add(maxHold)
				for l := range lanes {
					var back []*nats.Msg
					for _, d := range m.overdue(l, m.now) {
						back = append(back, d.msg)
					}
					m.stored[l] = append(back, m.stored[l]...)
					if held := len(m.queues[l].held); held > 0 {
						t.Fatalf("seed %d, step %d: %d messages held too long", seed, step, held)
					}
				}
				m.now = m.now.Add(maxHold)
			case 2:
				took = time.Duration(r.IntN(50)) * time.Millisecond
				fallthrough
			default:
				if m.running > 0 {
					m.finished(took)
				}
			}
			for m.exchange(); m.running < m.concurrency && len(due[live])+len(due[catchUp]) > 0; m.exchange() {
				l := live
				if len(due[live]) == 0 {
					l = catchUp
				}
				if m.take() != due[l][0] {
					t.Fatalf("seed %d, step %d: a free handler did not get the first message of lane %d", seed, step, l)
				}
				due[l] = due[l][1:]
			}
		}
	}
}

func TestCancelsAreForgottenOnlyThroughTheGivenSequence(t *testing.T) {
	a := newAttempts()
	old, recent := attemptKey{"a", "old", 1}, attemptKey{"a", "recent", 1}
	a.cancel(old, cancellation{&CancelError{}, 5})
	a.cancel(recent, cancellation{&CancelError{}, 6})
	a.forget(5)
	if _, kept := a.cancelled[recent]; !kept || len(a.cancelled) != 1 || a.newestCancel() != 6 {
		t.Errorf("kept %v", a.cancelled)
	}
}
