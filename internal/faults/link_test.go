package faults

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/belfry/belfry/internal/rig"
)

// linked returns the two ends of a connection through a new link.
func linked(t *testing.T) (l *link, client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer listener.Close()
	l = newLink()
	t.Cleanup(l.close)
	addr, err := l.to(listener.Addr().String())
	rig.Must(t, err)
	client, err = net.Dial("tcp", addr)
	rig.Must(t, err)
	server, err = listener.Accept()
	rig.Must(t, err)
	return l, client, server
}

// sendAndClose returns all that arrives at the far end. between runs after the sender has gone.
func sendAndClose(t *testing.T, from, to net.Conn, between func()) string {
	_, err := io.WriteString(from, "message")
	rig.Must(t, err)
	rig.Must(t, from.Close())
	between()
	got, err := io.ReadAll(to)
	rig.Must(t, err)
	return string(got)
}

func TestAStalledLinkDeliversAfterItsSenderHasGone(t *testing.T) {
	l, client, server := linked(t)
	l.set(weather{stalled: true})
	if got := sendAndClose(t, client, server, func() { l.set(weather{}) }); got != "message" {
		t.Errorf("the server got %q", got)
	}
}

func TestAStrandedConnectionEndsForTheClientAndDeliversLater(t *testing.T) {
	l, client, server := linked(t)
	l.set(weather{stalled: true})
	sent := make(chan struct{})
	go func() {
		// A trigger is announced once the link has read it.
		l.awaitBurst(t.Context(), rig.Patience)
		close(sent)
	}()
	rig.Eventually(t, func() error {
		_, err := io.WriteString(client, ".trigger.")
		select {
		case <-sent:
			return err
		default:
			return errors.New("the link has read nothing")
		}
	})
	l.strand()
	_, _ = io.ReadAll(client) // returns once the connection has ended
	l.set(weather{})
	if got, _ := io.ReadAll(server); !bytes.HasPrefix(got, []byte(".trigger.")) {
		t.Errorf("the server got %q", got)
	}
}

func TestADeafLinkLosesOnlyWhatTheServerSends(t *testing.T) {
	l, client, server := linked(t)
	l.set(weather{deaf: true})
	if got := sendAndClose(t, server, client, func() {}); got != "" {
		t.Errorf("the client got %q", got)
	}
	l, client, server = linked(t)
	l.set(weather{deaf: true})
	if got := sendAndClose(t, client, server, func() {}); got != "message" {
		t.Errorf("the server got %q", got)
	}
}
