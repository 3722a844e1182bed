package channel

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/quic-go/quic-go"
)

// udpHeadStart is how long UDP has before TCP is dialled, and again once TCP has shown that the listener is there.
const udpHeadStart = 250 * time.Millisecond

// handshake connects to one address: by UDP or, if that gets no answer, by TCP.
func (n *Network) handshake(ctx context.Context, remote netip.AddrPort, limit time.Duration) (*quic.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	byUDP := func() (*quic.Conn, error) { return n.handshakeByUDP(ctx, remote, limit) }
	sockets, hasTCP := n.sockets.(tcpSockets)
	if !hasTCP {
		return byUDP()
	}
	race := handshakeRace{endOthers: cancel}
	headStart := min(udpHeadStart, limit/8)
	race.enter(&race.udpErr, byUDP)
	race.enter(&race.tcpErr, func() (*quic.Conn, error) {
		conn, err := dialTCP(ctx, sockets, remote, headStart)
		if err != nil {
			return nil, err
		}
		// The listener may have opened since the last UDP packet went, and that is no reason to settle for TCP.
		race.enter(&race.udpErr, byUDP)
		if err := pause(ctx, headStart); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return n.handshakeByTCP(ctx, conn, limit)
	})
	return race.outcome()
}

// handshakeRace runs handshakes with one listener until one is answered, even with a refusal.
type handshakeRace struct {
	endOthers func()
	running   sync.WaitGroup

	mu sync.Mutex
	// conn or refusal is the answer, once there is one.
	conn    *quic.Conn
	refusal error
	// udpErr and tcpErr are the first failure by each.
	udpErr, tcpErr error
}

func (r *handshakeRace) enter(failure *error, handshake func() (*quic.Conn, error)) {
	r.running.Go(func() {
		conn, err := handshake()
		if late := r.note(failure, conn, err); late && conn != nil {
			hangUp(conn, errNotNeeded)
		}
	})
}

func (r *handshakeRace) note(failure *error, conn *quic.Conn, err error) (late bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.conn != nil || r.refusal != nil:
		return true
	case err == nil || IsDistrust(err):
		r.conn, r.refusal = conn, err
		r.endOthers()
	case *failure == nil:
		*failure = err
	}
	return false
}

func (r *handshakeRace) outcome() (*quic.Conn, error) {
	r.running.Wait()
	switch {
	case r.conn != nil || r.refusal != nil:
		return r.conn, r.refusal
	case errors.Is(r.tcpErr, errNoTunnel):
		return nil, r.tcpErr
	}
	return nil, r.udpErr
}

func (n *Network) handshakeByUDP(ctx context.Context, remote netip.AddrPort, limit time.Duration) (*quic.Conn, error) {
	transport, err := n.senderSocket(remote.Addr())
	if err != nil {
		return nil, err
	}
	return transport.Dial(ctx, net.UDPAddrFromAddrPort(remote), n.trust.config(), quicConfig(limit, -1))
}

// dialTCP returns a connection to a listener, after a delay. While the port is closed it
// tries again, at intervals that double, as QUIC sends its first packet again.
func dialTCP(ctx context.Context, sockets tcpSockets, remote netip.AddrPort, delay time.Duration) (net.Conn, error) {
	for ; pause(ctx, delay) == nil; delay *= 2 {
		conn, err := sockets.DialTCP(ctx, remote)
		if err == nil {
			return conn, exchangePrefaces(ctx, conn, true)
		}
		if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.EHOSTUNREACH) {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// handshakeByTCP leaves the tunnel open for as long as the QUIC connection lasts.
func (n *Network) handshakeByTCP(ctx context.Context, socket net.Conn, limit time.Duration) (*quic.Conn, error) {
	transport := newTunnel(socket)
	conn, err := transport.Dial(ctx, socket.RemoteAddr(), n.trust.config(), tunnelConfig(quicConfig(limit, -1)))
	if err == nil {
		n.mu.Lock()
		if err = context.Cause(n.ctx); err == nil {
			n.tunnels.Go(func() {
				defer closeTunnel(transport)
				select {
				case <-conn.Context().Done():
				case <-n.sendersEnded.Done():
				}
			})
		}
		n.mu.Unlock()
	}
	if err != nil {
		closeTunnel(transport)
		return nil, err
	}
	return conn, nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
