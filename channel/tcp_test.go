package channel

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// firewalled is the operating system's sockets, with UDP dropped while blocked is set, or refused if rejects is too.
type firewalled struct {
	systemSockets
	blocked, rejects atomic.Bool
	// tcpDialled, if not nil, is called before each dial by TCP.
	tcpDialled func()
}

type firewalledSocket struct {
	net.PacketConn
	wall *firewalled
}

func (f *firewalled) ListenPacket(address *net.UDPAddr) (net.PacketConn, error) {
	socket, err := f.systemSockets.ListenPacket(address)
	return firewalledSocket{socket, f}, err
}

func (f *firewalled) DialTCP(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	if f.tcpDialled != nil {
		f.tcpDialled()
	}
	return f.systemSockets.DialTCP(ctx, address)
}

func (s firewalledSocket) WriteTo(packet []byte, to net.Addr) (int, error) {
	switch {
	case !s.wall.blocked.Load():
		return s.PacketConn.WriteTo(packet, to)
	case s.wall.rejects.Load():
		return 0, errors.New("operation not permitted")
	}
	return len(packet), nil
}

// linkNoter admits everyone, and passes on each link.
type linkNoter chan *Link

func (links linkNoter) Admit(_ Hello, link *Link) (ReceiverSession, string, error) {
	links <- link
	return idleSession{}, "", nil
}

// tcpTest is a caller A, behind a firewall that drops UDP, and a listener B that takes TCP too.
type tcpTest struct {
	*testing.T
	wall             firewalled
	caller, receiver *Network
	listener         *Listener
	target           Target
	admitted         linkNoter
}

func behindFirewall(t *testing.T) *tcpTest {
	t.Parallel()
	key := filepath.Join(t.TempDir(), "key")
	c := &tcpTest{T: t, caller: network(t, key, "A", "A"), receiver: network(t, key, "B", "B"), admitted: make(linkNoter, 10)}
	c.caller.sockets = &c.wall
	c.wall.blocked.Store(true)
	// The TCP twin of a free UDP port may be in use.
	for c.listener == nil || c.listener.OpenTCP() != nil {
		var err error
		c.listener, err = c.receiver.Listen(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}, c.admitted)
		check(t, err)
	}
	c.target = Target{Addresses: []string{c.listener.address.String()}}
	return c
}

func (c *tcpTest) dial() (*Link, error) {
	link, _, err := (&dialing{network: c.caller, target: c.target}).run(c.Context())
	return link, err
}

func (c *tcpTest) dialsBy(want string) *Link {
	c.Helper()
	link, err := c.dial()
	check(c.T, err)
	if far := <-c.admitted; link.Transport() != want || far.Transport() != want {
		c.Errorf("the two ends have %s and %s, want %s", link.Transport(), far.Transport(), want)
	}
	return link
}

func TestADialUsesTCPOnlyWhileUDPGetsNoAnswer(t *testing.T) {
	c := behindFirewall(t)
	c.dialsBy("TCP")
	c.wall.rejects.Store(true)
	c.dialsBy("TCP")
	c.wall.blocked.Store(false)
	c.dialsBy("UDP")
}

// As when the listener opens just after a UDP packet was lost on its closed port.
func TestUDPIsTriedAgainOnceTCPIsAnswered(t *testing.T) {
	c := behindFirewall(t)
	c.wall.rejects.Store(true) // which ends the first handshake, so that only a new one can succeed
	c.wall.tcpDialled = func() { c.wall.blocked.Store(false) }
	c.dialsBy("UDP")
}

func TestTCPHasTheSameTrust(t *testing.T) {
	c := behindFirewall(t)
	c.caller = network(t, filepath.Join(t.TempDir(), "key"), "A", "A")
	c.caller.sockets = &c.wall
	if _, err := c.dial(); !IsDistrust(err) || !strings.Contains(err.Error(), "do not share a cluster.key") {
		t.Errorf("got %v", err)
	}
}

func TestASenderByTCPIsToldWhyItsChannelEnds(t *testing.T) {
	c := behindFirewall(t)
	link := c.dialsBy("TCP")
	ended := make(chan error)
	go func() { ended <- link.run(idleSession{}) }()
	check(t, link.Ping(t.Context()))
	check(t, c.listener.Close())
	if cause := <-ended; !strings.Contains(cause.Error(), "the listener was stopped") {
		t.Errorf("it ended with %v", cause)
	}
}

func TestRubbishByTCPEndsOnlyItsOwnConnection(t *testing.T) {
	c := behindFirewall(t)
	for _, rubbish := range []string{"GET / HTTP/1.1\r\n", tunnelPreface + "\xff\xff"} {
		conn, err := net.Dial("tcp", c.target.Addresses[0])
		check(t, err)
		_, err = io.WriteString(conn, rubbish)
		check(t, errors.Join(err, conn.SetDeadline(time.Now().Add(helloWait/2))))
		if _, err := io.ReadAll(conn); err != nil && strings.Contains(err.Error(), "timeout") {
			t.Errorf("the connection that sent %q stays open", rubbish)
		}
		check(t, conn.Close())
	}
	c.dialsBy("TCP")
}

func TestTCPConnectionsBeyondTheLimitAreClosed(t *testing.T) {
	c := behindFirewall(t)
	c.receiver.tcpOpen.Add(maxConnections - 1)
	c.dialsBy("TCP")
	c.wall.rejects.Store(true) // so that the dial does not wait for UDP
	if _, err := c.dial(); !errors.Is(err, errNoTunnel) {
		t.Errorf("got %v", err)
	}
}

func TestASharedPortLeadsOnlyToAListenerOnThatAddress(t *testing.T) {
	c := behindFirewall(t)
	shared, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer func() { check(t, shared.Close()) }()
	elsewhere := &Listener{address: &net.UDPAddr{IP: net.IPv4(192, 0, 2, 1)}}
	for first, listener := range map[string]*Listener{"AMQP": c.listener, tunnelPreface: elsewhere} {
		client, err := net.Dial("tcp", shared.Addr().String())
		check(t, err)
		_, err = io.WriteString(client, first)
		check(t, errors.Join(err, client.Close()))
		conn, err := shared.AcceptTCP()
		check(t, err)
		if listener.Divert(t.Context(), conn) {
			t.Fatalf("a connection that began with %q was taken", first)
		}
		if rest, _ := io.ReadAll(conn); string(rest) != first {
			t.Errorf("%q is left of %q", rest, first)
		}
		check(t, conn.Close())
	}
}
