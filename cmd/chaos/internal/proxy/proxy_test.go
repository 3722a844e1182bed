package proxy

import (
	"net"
	"net/netip"
	"strconv"
	"testing"
	"time"
)

// A line joins A, which calls, to B through a proxy.
type line struct {
	*testing.T
	*Proxy
	a, b *net.UDPConn
	// aAtB is where B answers A.
	aAtB netip.AddrPort
}

func newLine(t *testing.T) *line {
	l := &line{T: t, Proxy: New(1, func(netip.AddrPort) string { return "A" })}
	t.Cleanup(l.Close)
	loopback := net.IPv4(127, 0, 0, 1)
	var err error
	l.b, err = net.ListenUDP("udp", &net.UDPAddr{IP: loopback})
	l.check(err)
	t.Cleanup(func() { _ = l.b.Close() })
	port, err := l.Front("B", l.b.LocalAddr().(*net.UDPAddr).Port)
	l.check(err)
	l.a, err = net.DialUDP("udp", nil, &net.UDPAddr{IP: loopback, Port: port})
	l.check(err)
	t.Cleanup(func() { _ = l.a.Close() })
	return l
}

func (l *line) check(err error) {
	if l.Helper(); err != nil {
		l.Fatal(err)
	}
}

func (l *line) call(text string) {
	_, err := l.a.Write([]byte(text))
	l.check(err)
}

func (l *line) reply(text string) {
	_, err := l.b.WriteToUDPAddrPort([]byte(text), l.aAtB)
	l.check(err)
}

func (l *line) expect(socket *net.UDPConn, want string) {
	l.Helper()
	l.check(socket.SetReadDeadline(time.Now().Add(time.Minute)))
	datagram := make([]byte, 100)
	n, from, err := socket.ReadFromUDPAddrPort(datagram)
	if l.check(err); string(datagram[:n]) != want {
		l.Fatalf("got %q, want %q", datagram[:n], want)
	}
	if socket == l.b {
		l.aAtB = from
	}
}

func TestAPartitionCutsOneWayUntilItHeals(t *testing.T) {
	l := newLine(t)
	heal := l.Inflict(Harm{Paths: []Path{{"B", "A"}}, Loss: 1})
	l.call("hello")
	l.expect(l.b, "hello")
	l.reply("lost")
	for deadline := time.Now().Add(time.Minute); l.Counts().Lost == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	heal()
	l.reply("healed")
	l.expect(l.a, "healed")
}

func TestDatagramsAreDelayedAndRepeated(t *testing.T) {
	const delay = 20 * time.Millisecond
	l := newLine(t)
	l.Inflict(Harm{Paths: []Path{{"A", "B"}}, Delay: delay, Repeat: 1})
	for i := range 3 {
		began := time.Now()
		l.call(strconv.Itoa(i))
		l.expect(l.b, strconv.Itoa(i))
		if took := time.Since(began); took < delay {
			t.Errorf("a datagram took %v", took)
		}
		l.expect(l.b, strconv.Itoa(i))
	}
}
