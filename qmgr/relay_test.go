package qmgr_test

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// relay stands in front of a member's port. While it is cut the member seems to have died without a word.
type relay struct {
	cut atomic.Bool
	// maxDatagram, unless it is zero, is the size above which a datagram is lost.
	maxDatagram atomic.Int32
	front       *net.UDPConn
	target      *net.UDPAddr
	workers     sync.WaitGroup
}

// behindRelay has n advertise a relay, and waits until the peer knows.
func (n *node) behindRelay(peer *node) *relay {
	n.t.Helper()
	port := freePort(n.t)
	front, err := net.ListenUDP("udp", loopback(port))
	must(n.t, err)
	r := &relay{front: front, target: loopback(n.config.Port)}
	r.workers.Go(r.forward)
	n.t.Cleanup(func() {
		_ = front.Close()
		r.workers.Wait()
	})
	conname := fmt.Sprintf("127.0.0.1(%d)", port)
	n.run(fmt.Sprintf("ALTER CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) CONNAME('%s')", n.Name(), conname))
	eventually(n.t, func() error { return peer.knows(n) })
	return r
}

func (r *relay) passes(size int) bool {
	limit := int(r.maxDatagram.Load())
	return !r.cut.Load() && (limit == 0 || size <= limit)
}

// forward ignores a failure to send, which is one more lost packet.
func (r *relay) forward() {
	backs := map[netip.AddrPort]*net.UDPConn{}
	for packet := make([]byte, 1<<16); ; {
		size, client, err := r.front.ReadFromUDPAddrPort(packet)
		if err != nil {
			break
		}
		back := backs[client]
		if back == nil {
			if back, err = net.ListenUDP("udp", loopback(0)); err != nil {
				continue
			}
			backs[client] = back
			r.workers.Go(func() { r.answer(back, client) })
		}
		if r.passes(size) {
			_, _ = back.WriteToUDP(packet[:size], r.target)
		}
	}
	for _, back := range backs {
		_ = back.Close()
	}
}

func (r *relay) answer(back *net.UDPConn, client netip.AddrPort) {
	for packet := make([]byte, 1<<16); ; {
		size, err := back.Read(packet)
		if err != nil {
			return
		}
		if r.passes(size) {
			_, _ = r.front.WriteToUDPAddrPort(packet[:size], client)
		}
	}
}
