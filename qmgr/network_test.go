package qmgr_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"
)

func TestMessagesCrossALinkWithAnMTUOf1280(t *testing.T) {
	const udpHeader = 8
	for family, ipHeader := range map[string]int32{"IPv4": 20, "IPv6": 40} {
		t.Run(family, func(t *testing.T) {
			c := start(t, 2)
			c[1].run(queueQ)
			link := c[1].behindRelay(c[0])
			link.maxDatagram.Store(1280 - ipHeader - udpHeader)
			c.settle()
			c[0].stop()
			c[0].start()
			c[0].run("PING CHANNEL(TO.N1)")
			c[1].attach("Q", "").receives(c[0].put("Q", 200, plain))
		})
	}
}

// namedLoopback is the operating system's sockets, with host names of its own.
type namedLoopback map[string][]netip.Addr

func (namedLoopback) ListenPacket(address *net.UDPAddr) (net.PacketConn, error) {
	return net.ListenPacket("udp", address.String())
}

func (names namedLoopback) LookupHost(_ context.Context, host string) ([]netip.Addr, error) {
	return names[host], nil
}

func TestAQueueManagerListensAndDialsByTheNamesOfItsSockets(t *testing.T) {
	c := start(t, 2)
	c[1].run(queueQ, fmt.Sprintf("ALTER CHANNEL(TO.N1) CHLTYPE(CLUSRCVR) CONNAME('n1.test(%d),n1.test(%d)')", freePort(t), c[1].config.Port))
	c.settle()
	for _, n := range c {
		n.stop()
		n.config.Sockets, n.config.Bind = namedLoopback{"n1.test": {netip.MustParseAddr("127.0.0.1")}}, "n1.test"
		n.start()
	}
	c[1].attach("Q", "").receives(c[0].put("Q", 3, plain))
}
