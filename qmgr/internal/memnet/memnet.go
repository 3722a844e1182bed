// Package memnet is a UDP network in memory, for tests that run real channels under testing/synctest.
// A path between two hosts keeps its packets in order, and the test decides which are lost or late.
package memnet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/quic-go/quic-go/testutils/simnet"
)

const (
	// pathPackets is how many packets a path holds. Like a router, it drops the rest.
	pathPackets = 128
	// firstFreePort is the first that is given to a socket that asks for none.
	firstFreePort = 50000
)

// Fate says how long a packet takes from one host to another, or that it is lost. It is called for one packet at a time.
type Fate func(from, to netip.Addr) (delay time.Duration, lost bool)

// Network carries packets between its hosts.
type Network struct {
	fate     Fate
	carriers sync.WaitGroup
	closed   chan struct{}

	mu       sync.Mutex
	sockets  map[netip.AddrPort]*socket
	paths    map[path]chan packet
	nextPort uint16
}

type path struct{ from, to netip.Addr }

type packet struct {
	simnet.Packet
	due time.Time
}

// New returns a network with no hosts.
func New(fate Fate) *Network {
	return &Network{fate: fate, closed: make(chan struct{}), sockets: map[netip.AddrPort]*socket{}, paths: map[path]chan packet{}, nextPort: firstFreePort}
}

// Close drops the packets that are under way. Close the sockets first.
func (n *Network) Close() {
	close(n.closed)
	n.carriers.Wait()
}

// carry delivers a path's packets to whichever socket has the address when they arrive.
func (n *Network) carry(packets <-chan packet) {
	for {
		select {
		case <-n.closed:
			return
		case p := <-packets:
			time.Sleep(time.Until(p.due))
			n.mu.Lock()
			to := n.sockets[addressOf(p.To)]
			n.mu.Unlock()
			if to != nil {
				to.RecvPacket(p.Packet)
			}
		}
	}
}

func addressOf(a net.Addr) netip.AddrPort {
	udp := a.(*net.UDPAddr).AddrPort()
	return netip.AddrPortFrom(udp.Addr().Unmap(), udp.Port())
}

// Host is the network as one run of a queue manager sees it. It is a channel.Sockets.
type Host struct {
	network *Network
	address netip.Addr
	// unplugged is under the network's lock.
	unplugged bool
}

// Host returns a host that has one address.
func (n *Network) Host(address netip.Addr) *Host { return &Host{network: n, address: address} }

// Unplug is the host's crash. What it has sent may still arrive, but it sends and hears no more, and its ports are free.
func (h *Host) Unplug() {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	h.unplugged = true
	for address, s := range n.sockets {
		if s.host == h {
			delete(n.sockets, address)
		}
	}
}

// ListenPacket opens a socket at the host's own address, whichever is asked for.
func (h *Host) ListenPacket(wanted *net.UDPAddr) (net.PacketConn, error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	address := netip.AddrPortFrom(h.address, uint16(wanted.Port))
	if wanted.Port == 0 {
		address = netip.AddrPortFrom(h.address, n.nextPort)
		n.nextPort++
	}
	if n.sockets[address] != nil {
		return nil, fmt.Errorf("listen on %v: %w", address, syscall.EADDRINUSE)
	}
	s := &socket{simnet.NewBlockingSimConn(net.UDPAddrFromAddrPort(address), router{h}), h}
	if !h.unplugged {
		n.sockets[address] = s
	}
	return s, nil
}

// LookupHost fails, since hosts have no names.
func (h *Host) LookupHost(_ context.Context, name string) ([]netip.Addr, error) {
	return nil, fmt.Errorf("there is no host %s", name)
}

type socket struct {
	*simnet.SimConn
	host *Host
}

// Close frees the port.
func (s *socket) Close() error {
	n, address := s.host.network, addressOf(s.LocalAddr())
	n.mu.Lock()
	if n.sockets[address] == s {
		delete(n.sockets, address)
	}
	n.mu.Unlock()
	return s.SimConn.Close()
}

// router takes the packets that a host's sockets send.
type router struct{ host *Host }

func (router) AddNode(net.Addr, simnet.PacketReceiver) {}

// SendPacket reports no loss, since an error would end the connection.
func (r router) SendPacket(sent simnet.Packet) error {
	n, way := r.host.network, path{r.host.address, addressOf(sent.To).Addr()}
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.host.unplugged {
		return nil
	}
	delay, lost := n.fate(way.from, way.to)
	if lost {
		return nil
	}
	packets := n.paths[way]
	if packets == nil {
		packets = make(chan packet, pathPackets)
		n.paths[way] = packets
		n.carriers.Go(func() { n.carry(packets) })
	}
	select {
	case packets <- packet{sent, time.Now().Add(delay)}:
	default:
	}
	return nil
}
