package testkit

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// The system gives none of these ports to an outgoing connection, or to a server that asks for any.
const firstPort, lastPort = 20000, 32000

// FreePort returns a loopback port that stays free until the test ends, also while its server restarts.
// Holding the UDP port of that number keeps other tests, in any process, from choosing it.
func FreePort(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := strconv.Itoa(firstPort + rand.IntN(lastPort-firstPort))
		marker, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		t.Cleanup(func() { marker.Close() })
		// Listening would be the plainer test, but a child being forked could keep that socket for a moment.
		if !listens(port) {
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

// WaitForPort waits until the process listens on a loopback port.
func (p *Process) WaitForPort(port string) {
	p.t.Helper()
	WaitFor(p.t, "a server on port "+port, func() bool {
		if p.Ended() {
			p.t.Fatalf("%v exited:\n%s", p.command.Args, p.Output())
		}
		return listens(port)
	})
}

func listens(port string) bool {
	connection, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err == nil {
		connection.Close()
	}
	return err == nil
}
