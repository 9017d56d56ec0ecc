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

// conn is one connection through a link.
type conn struct {
	client, server net.Conn
	// stranded holds its traffic back after the client has been cut off. The link's lock guards it.
	stranded bool
}

// link is a loopback proxy between one replica and some servers.
type link struct {
	// firing gets a value, if someone waits for one, when a trigger is on its way to the server.
	firing chan struct{}

	mu        sync.Mutex
	changed   *sync.Cond
	weather   weather
	listeners []net.Listener
	conns     map[*conn]bool
}

func newLink() *link {
	l := &link{firing: make(chan struct{}), conns: map[*conn]bool{}}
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
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, server)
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
	defer server.Close()
	c := &conn{client: client, server: server}
	l.mu.Lock()
	l.conns[c] = true
	l.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() { l.carry(c, client, server) })
	both.Go(func() { l.carry(c, server, client) })
	both.Wait()

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, c)
}

// carry copies one direction of a connection, in order, and then ends it.
func (l *link) carry(c *conn, from, to net.Conn) {
	towardsServer := to == c.server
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
	// A full close would reset the connection, and the far end could drop what it had not yet read.
	defer func() { _ = to.(*net.TCPConn).CloseWrite() }()
	for next := range chunks {
		time.Sleep(time.Until(next.due))
		l.mu.Lock()
		for l.weather.stalled || c.stranded {
			l.changed.Wait()
		}
		l.mu.Unlock()
		_, _ = to.Write(next.data) // if that end has gone, the other direction closes this one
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
	for c := range l.conns {
		c.stranded = false
	}
	l.changed.Broadcast()
}

// drop closes every connection, with whatever is in flight.
func (l *link) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		_, _ = c.client.Close(), c.server.Close()
	}
}

// strand cuts the clients off, and lets them connect again. What a stall has
// held back stays so until the next set, and then arrives behind newer traffic.
func (l *link) strand() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		c.stranded = true
		_ = c.client.Close()
	}
	l.weather = weather{}
	l.changed.Broadcast()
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
