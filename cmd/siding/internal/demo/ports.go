package demo

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
)

// The demo's ports lie below the range that the kernel hands out, so that no other
// program is given one by chance while its queue manager is down.
const (
	lowestPort = 15000
	blockPorts = 16
	blockCount = 180
)

// A portBlock is a run of loopback ports. Its first stays bound, which keeps other demos off the rest.
type portBlock struct {
	claim io.Closer
	// last is the port that was last taken.
	last int
}

// claimPorts finds a block whose ports are all free for both UDP and TCP.
func claimPorts() (_ *portBlock, err error) {
	for _, i := range rand.Perm(blockCount) {
		first := lowestPort + i*blockPorts
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", loopback(first)); err != nil {
			continue
		}
		for port := first + 1; port < first+blockPorts && err == nil; port++ {
			err = probe(port)
		}
		if err == nil {
			return &portBlock{claim: claim, last: first}, nil
		}
		_ = claim.Close()
	}
	return nil, fmt.Errorf("the demo found no free ports on loopback: %w", err)
}

// take returns the block's next port.
func (b *portBlock) take() int {
	b.last++
	return b.last
}

func (b *portBlock) release() error { return b.claim.Close() }

func probe(port int) error {
	udp, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", loopback(port))
	if err == nil {
		err = tcp.Close()
	}
	return errors.Join(err, udp.Close())
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }
