//go:build unix

package qmgr_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"
)

// onlyTCP is the operating system's sockets, on a host whose senders may not use UDP.
type onlyTCP struct{ namedLoopback }

func (s onlyTCP) ListenPacket(address *net.UDPAddr) (net.PacketConn, error) {
	if address.Port == 0 {
		return nil, errors.New("UDP is blocked")
	}
	return s.namedLoopback.ListenPacket(address)
}

func (onlyTCP) ListenTCP(address netip.AddrPort) (net.Listener, error) {
	return net.Listen("tcp", address.String())
}

func (onlyTCP) DialTCP(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}

// BenchmarkTransports sends a backlog of persistent messages over a channel by UDP, and over another by TCP, in turns.
func BenchmarkTransports(b *testing.B) {
	for name, load := range map[string]struct{ count, size int }{"1KiB": {20_000, 1 << 10}, "64KiB": {500, 64 << 10}} {
		b.Run(name, func(b *testing.B) {
			c := start(b, 3, queueQ)
			senders, far := map[string]*node{"UDP": c[1], "TCP": c[2]}, c[0].attach("Q", "")
			c[2].stop()
			c[2].config.Sockets = onlyTCP{}
			c[2].start()
			for transport, n := range senders {
				far.receives(n.put("Q@N0", 1, plain))
				for _, status := range n.Channels() {
					if status.Name == "TO.N0" {
						must(b, differs("the transport", status.Link.Transport, transport))
					}
				}
			}
			took := map[string]time.Duration{}
			for b.Loop() {
				for transport, n := range senders {
					n.run("STOP CHANNEL(TO.N0)")
					n.put("Q@N0", load.count, parcel{padding: load.size})
					took[transport] += far.drain(load.count, func() { n.run("START CHANNEL(TO.N0)") })
				}
			}
			b.ReportMetric(0, "ns/op")
			for transport, total := range took {
				b.ReportMetric(float64(b.N*load.count)/total.Seconds(), transport+"-msgs/s")
			}
			b.ReportMetric(100*took["UDP"].Seconds()/took["TCP"].Seconds(), "TCP-%-of-UDP")
		})
	}
}
