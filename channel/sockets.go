package channel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const (
	// maxHostAddresses is how many of one host name's addresses are dialled.
	maxHostAddresses = 16
	// listenLookupLimit is how long the look-up of a host name to listen on may take.
	listenLookupLimit = 10 * time.Second
)

// Sockets is where channels get their sockets and look up names. Wherever one is
// asked for, nil means the operating system. Its methods are called concurrently.
//
// Channels fall back to TCP only if it also has these, whose sockets' addresses are *net.TCPAddr:
//
//	ListenTCP(netip.AddrPort) (net.Listener, error)
//	DialTCP(context.Context, netip.AddrPort) (net.Conn, error)
type Sockets interface {
	// ListenPacket opens a UDP socket. An address with no IP means any of this host's, and
	// port 0 any free port. The socket's addresses are *net.UDPAddr, and its read deadline must work.
	ListenPacket(address *net.UDPAddr) (net.PacketConn, error)
	// LookupHost returns the addresses of a host name, and gives up when the context ends.
	// It is not asked about a host that is written as an IP address.
	LookupHost(ctx context.Context, host string) ([]netip.Addr, error)
}

type tcpSockets interface {
	ListenTCP(netip.AddrPort) (net.Listener, error)
	DialTCP(context.Context, netip.AddrPort) (net.Conn, error)
}

type systemSockets struct{}

func (systemSockets) ListenTCP(address netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", net.TCPAddrFromAddrPort(address).String())
}

func (systemSockets) DialTCP(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}

func (systemSockets) ListenPacket(address *net.UDPAddr) (net.PacketConn, error) {
	return net.ListenPacket("udp", address.String())
}

func (systemSockets) LookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func orSystem(sockets Sockets) Sockets {
	if sockets == nil {
		return systemSockets{}
	}
	return sockets
}

// ListenAddress returns the address at which to listen for a host and port.
// Of a name's addresses, that is the one that senders dial first.
func ListenAddress(sockets Sockets, host string, port int) (netip.AddrPort, error) {
	addresses, err := lookUp(context.Background(), orSystem(sockets), host, listenLookupLimit)
	if err != nil {
		return netip.AddrPort{}, err
	}
	return netip.AddrPortFrom(addresses[0], uint16(port)), nil
}

// lookUp returns at least one address of a host, in the order in which to dial them.
func lookUp(ctx context.Context, sockets Sockets, host string, limit time.Duration) ([]netip.Addr, error) {
	if host == "" {
		return []netip.Addr{netip.IPv4Unspecified()}, nil
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	addresses, err := sockets.LookupHost(ctx, host)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("the look-up of %s got no answer in %v; check this host's name servers", host, limit)
	case err != nil:
		return nil, err
	case len(addresses) == 0:
		return nil, fmt.Errorf("%s has no address", host)
	}
	return alternateFamilies(addresses), nil
}

// alternateFamilies takes IPv4 and IPv6 addresses in turn, so that a family with no
// route delays the other by one step at most. IPv4 leads, so that a peer that both
// reach always sees the same source address, which its CHLAUTH rules may name.
func alternateFamilies(addresses []netip.Addr) []netip.Addr {
	var v4, v6, ordered []netip.Addr
	for _, address := range addresses {
		if address.Unmap().Is4() {
			v4 = append(v4, address.Unmap())
		} else {
			v6 = append(v6, address)
		}
	}
	for i := range max(len(v4), len(v6)) {
		if i < len(v4) {
			ordered = append(ordered, v4[i])
		}
		if i < len(v6) {
			ordered = append(ordered, v6[i])
		}
	}
	return ordered[:min(len(ordered), maxHostAddresses)]
}
