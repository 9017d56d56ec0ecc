package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// claims keeps the sockets that reserve ports from being collected.
var claims struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreePort returns a loopback TCP port that stays free while its server
// restarts: it lies below the range that outgoing connections take theirs from,
// and this process holds the UDP port of the same number, which keeps other
// users of this package off it.
func FreePort() (int, error) {
	var last error
	for range 200 {
		port := 12000 + rand.IntN(20000)
		claim, err := net.ListenPacket("udp", Addr(port))
		if err != nil {
			last = err
			continue
		}
		probe, err := net.Listen("tcp", Addr(port))
		if err != nil {
			last = err
			_ = claim.Close()
			continue
		}
		claims.Lock()
		claims.sockets = append(claims.sockets, claim)
		claims.Unlock()
		return port, probe.Close()
	}
	return 0, fmt.Errorf("find a free port: %w", last)
}

// Addr is the loopback address of a port.
func Addr(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// fillPorts gives a free port to each that is zero.
func fillPorts(ports ...*int) (err error) {
	for _, port := range ports {
		if *port == 0 {
			if *port, err = FreePort(); err != nil {
				return err
			}
		}
	}
	return nil
}

// listening reports whether something accepts connections on a port.
func listening(port int) error {
	conn, err := net.Dial("tcp", Addr(port))
	if err != nil {
		return err
	}
	return conn.Close()
}
