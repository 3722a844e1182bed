package channel

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/quic-go/quic-go"
)

const (
	// maxTCPHandshakes is how many incoming TCP connections may have yet to show a certificate.
	maxTCPHandshakes = 256
	// acceptPause follows a failure to accept, which is most likely a lack of descriptors that passes.
	acceptPause = 100 * time.Millisecond
)

// SetTCPLimit limits the incoming TCP connections, each of which takes a file descriptor. Call it before Listen.
func (n *Network) SetTCPLimit(connections int) { n.tcpLimit = connections }

// OpenTCP has the listener also take channels on the TCP port of its number, if it does not yet.
// The error is errors.ErrUnsupported if the network's Sockets have no TCP.
func (l *Listener) OpenTCP() error {
	sockets, hasTCP := l.network.sockets.(tcpSockets)
	if !hasTCP {
		return errors.ErrUnsupported
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tcp != nil || l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	socket, err := sockets.ListenTCP(l.address.(*net.UDPAddr).AddrPort())
	if err != nil {
		return err
	}
	l.tcp = socket
	l.connections.Go(func() {
		for {
			conn, err := socket.Accept()
			if err == nil {
				l.takeTCP(conn)
			} else if errors.Is(err, net.ErrClosed) || pause(l.ctx, acceptPause) != nil {
				return
			}
		}
	})
	return nil
}

// CloseTCP frees the TCP port. The channels that came in through it go on.
func (l *Listener) CloseTCP() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tcp != nil {
		_ = l.tcp.Close() // it fails only if it is closed already
		l.tcp = nil
	}
}

// Divert lets another protocol, whose clients speak first, have the listener's TCP port. Show it each connection
// to that port. It waits for the first byte, and takes the connection if that is a channel's or never comes.
// From any other it has read nothing.
func (l *Listener) Divert(ctx context.Context, conn *net.TCPConn) (taken bool) {
	if own := l.address.(*net.UDPAddr).IP; !own.IsUnspecified() && !own.Equal(conn.LocalAddr().(*net.TCPAddr).IP) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, helloWait)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	first := peek(conn)
	switch {
	case !keepOpen():
	case first == tunnelPreface[0]:
		l.takeTCP(conn)
	default:
		return false
	}
	return true
}

// peek returns a connection's next byte and leaves it to be read. After an error, which the next read meets too, it returns zero.
func peek(conn *net.TCPConn) byte {
	var first [1]byte
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) (done bool) {
			_, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
			return !errors.Is(err, syscall.EAGAIN)
		})
	}
	return first[0]
}

func (l *Listener) takeTCP(socket net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := l.network
	if int(n.tcpOpen.Add(1)) > n.tcpLimit || n.tcpHandshakes.Load() >= maxTCPHandshakes || l.ctx.Err() != nil {
		n.tcpOpen.Add(-1)
		_ = socket.Close()
		return
	}
	n.tcpHandshakes.Add(1)
	l.connections.Go(func() {
		defer n.tcpOpen.Add(-1)
		transport, conn, err := l.acceptByTCP(socket)
		n.tcpHandshakes.Add(-1)
		if err == nil {
			n.receive(l.ctx, conn, l.host)
			closeTunnel(transport)
		}
	})
}

// acceptByTCP waits for the one QUIC connection that a socket may carry. After an error the socket is closed.
func (l *Listener) acceptByTCP(socket net.Conn) (*quic.Transport, *quic.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, helloWait)
	defer cancel()
	if err := exchangePrefaces(ctx, socket, false); err != nil {
		return nil, nil, err
	}
	transport := newTunnel(socket)
	var conn *quic.Conn
	accepting, err := transport.Listen(l.network.trust.config(), tunnelConfig(l.network.listenConfig()))
	if err == nil {
		conn, err = accepting.Accept(ctx)
		err = errors.Join(err, accepting.Close())
	}
	if err != nil {
		closeTunnel(transport)
	}
	return transport, conn, err
}
