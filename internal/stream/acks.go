package stream

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// ack is the server's last word on a publish.
type ack struct {
	Seq   uint64 `json:"seq"`
	Count int    `json:"count"`
	verdict
	err error
}

// acks routes the server's replies to the writers that wait for them. Each try
// has an inbox of its own, so a late reply is never taken for a newer one's.
type acks struct {
	prefix string
	sub    *nats.Subscription

	mu      sync.Mutex
	count   uint64
	waiting map[string]chan ack
}

func listenForAcks(nc *nats.Conn) (*acks, error) {
	a := &acks{prefix: nc.NewInbox() + ".", waiting: map[string]chan ack{}}
	var err error
	if a.sub, err = nc.Subscribe(a.prefix+">", a.receive); err != nil {
		return nil, fmt.Errorf("subscribe to acknowledgements: %w", err)
	}
	return a, nil
}

// awaited is an acknowledgement that is yet to come to an inbox. Whoever
// expects one must forget it in the end.
type awaited struct {
	acks   *acks
	inbox  string
	answer chan ack
}

func (a *acks) expect() awaited {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.count++
	w := awaited{a, a.prefix + strconv.FormatUint(a.count, 36), make(chan ack, 1)}
	a.waiting[w.token()] = w.answer
	return w
}

func (w awaited) token() string { return w.inbox[len(w.acks.prefix):] }

func (w awaited) wait(ctx context.Context) ack {
	select {
	case got := <-w.answer:
		return got
	case <-ctx.Done():
		return ack{err: fmt.Errorf("no acknowledgement: %w", ctx.Err())}
	}
}

func (w awaited) forget() {
	w.acks.mu.Lock()
	defer w.acks.mu.Unlock()
	delete(w.acks.waiting, w.token())
}

func (a *acks) receive(m *nats.Msg) {
	var got ack
	switch {
	case m.Header.Get("Status") != "":
		got.err = fmt.Errorf("no stream took it (status %s)", m.Header.Get("Status"))
	case len(m.Data) == 0, bytes.HasPrefix(m.Data, []byte(`{"type":"ack"`)), bytes.HasPrefix(m.Data, []byte(`{"type":"gap"`)):
		return // progress reports; the last word follows
	default:
		got.err = decodeReply(m.Data, &got)
	}
	token, _, _ := strings.Cut(m.Subject[len(a.prefix):], ".")
	a.mu.Lock()
	defer a.mu.Unlock()
	if ch, ok := a.waiting[token]; ok {
		delete(a.waiting, token)
		ch <- got
	}
}

// Close stops listening for acknowledgements.
func (s *Streams) Close() { _ = s.acks.sub.Unsubscribe() } // it fails only if the connection has closed
