package channel

import (
	"net"
	"runtime"

	"golang.org/x/net/ipv4"
)

// yieldEvery is well below the 256 packets that quic-go queues for a connection.
const yieldEvery = 32

// yieldingSocket keeps quic-go's reader from outrunning its connections. On busy processors
// it would empty the kernel's large buffer into their small queues, and drop the rest.
// The sender takes that for congestion, which over a long round trip halves the rate
// for many seconds. The "distance" workload of cmd/bench shows it.
type yieldingSocket struct {
	*net.UDPConn
	batches *ipv4.PacketConn
	read    int
}

func newYieldingSocket(conn *net.UDPConn) *yieldingSocket {
	return &yieldingSocket{UDPConn: conn, batches: ipv4.NewPacketConn(conn)}
}

// ReadBatch is what quic-go reads with, from one goroutine.
func (s *yieldingSocket) ReadBatch(messages []ipv4.Message, flags int) (int, error) {
	if s.read >= yieldEvery {
		s.read = 0
		runtime.Gosched()
	}
	n, err := s.batches.ReadBatch(messages, flags)
	s.read += max(0, n)
	return n, err
}
