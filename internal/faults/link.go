package faults

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// weather is how a link treats traffic. The zero value passes it on at once.
type weather struct {
	// delay is added in each direction.
	delay time.Duration
	// stalled holds traffic back. It is delivered later, even if its sender has gone.
	stalled bool
	// deaf throws away what the server sends, so its acknowledgements are lost.
	deaf bool
	// refusing closes new connections.
	refusing bool
}

// link is a loopback proxy between one replica and some servers.
type link struct {
	// firing gets a value, if someone waits for one, when a trigger is on its way to the server.
	firing chan struct{}

	mu        sync.Mutex
	changed   *sync.Cond
	weather   weather
	listeners []net.Listener
	conns     map[net.Conn]bool
}

func newLink() *link {
	l := &link{firing: make(chan struct{}), conns: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	return l
}

// to returns an address that leads to server.
func (l *link) to(server string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	l.listeners = append(l.listeners, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(conn, server)
		}
	}()
	return listener.Addr().String(), nil
}

func (l *link) serve(client net.Conn, addr string) {
	defer client.Close()
	if l.now().refusing {
		return
	}
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	l.mu.Lock()
	l.conns[client], l.conns[server] = true, true
	l.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() { l.carry(client, server, true) })
	both.Go(func() { l.carry(server, client, false) })
	both.Wait()

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, client)
	delete(l.conns, server)
}

// carry copies one direction of a connection, in order, and then closes its far end.
func (l *link) carry(from, to net.Conn, towardsServer bool) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 256)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if towardsServer && bytes.Contains(buffer[:n], []byte(".trigger.")) {
				select {
				case l.firing <- struct{}{}:
				default:
				}
			}
			if w := l.now(); towardsServer || !w.deaf {
				chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(w.delay)}
			}
		}
	}()
	defer to.Close()
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		l.mu.Lock()
		for l.weather.stalled {
			l.changed.Wait()
		}
		l.mu.Unlock()
		_, _ = to.Write(c.data) // if that end has gone, the other direction closes this one
	}
}

func (l *link) now() weather {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.weather
}

func (l *link) set(w weather) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.weather = w
	l.changed.Broadcast()
}

// drop closes every connection, with whatever is in flight.
func (l *link) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		_ = conn.Close()
	}
}

// awaitBurst returns when the replica next sends a trigger, or after limit.
func (l *link) awaitBurst(ctx context.Context, limit time.Duration) {
	select {
	case <-l.firing:
	case <-time.After(limit):
	case <-ctx.Done():
	}
}

func (l *link) close() {
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
	l.drop()
	l.set(weather{})
}
