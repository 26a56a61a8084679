package plant

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// The system gives none of these ports to an outgoing connection, or to a server that asks for any.
const firstPort, lastPort = 20000, 32000

// ReservePort returns a loopback port that stays free until the test ends, also while its server restarts.
// Holding the UDP port of that number keeps other tests, in any process, from choosing it.
func ReservePort(t testing.TB) string {
	t.Helper()
	for range 1000 {
		port := strconv.Itoa(firstPort + rand.IntN(lastPort-firstPort))
		marker, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		t.Cleanup(func() { marker.Close() })
		// Listening would be no safe trial: a child that is being started could keep the socket for a moment.
		connection, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			return port
		}
		connection.Close()
	}
	t.Fatal("no port is free")
	return ""
}
