package channel

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
)

const (
	// tunnelPreface is the first that each end sends on TCP. Neither AMQP nor TLS starts with its first byte.
	tunnelPreface = "SIDING\x00\x01"
	// tunnelPacketBytes is the largest packet that quic-go sends. A stream has no MTU to discover.
	tunnelPacketBytes = 1452
	packetLengthBytes = 2

	tunnelReadBytes  = 32 << 10
	tunnelWriteBytes = 128 << 10
	// roomWait is how long a packet waits for a full tunnel. Then it is dropped, as a router would drop it, and QUIC
	// sends it again. A write that waited for ever would keep the connection from closing.
	roomWait = 50 * time.Millisecond
	// lastPacketWait is how long the packet that closes a connection, and says why, has to be written or to be acted on.
	lastPacketWait = 250 * time.Millisecond
)

var (
	errTunnelEnded = errors.New("its TCP connection has ended")
	errNoTunnel    = errors.New("there is no answer by UDP, and what answers on the TCP port takes no channel; " +
		"open the UDP port, or see TRANSPORT in DISPLAY LSSTATUS(*) ALL there")
)

// tunnel is a net.PacketConn that carries the packets of one QUIC connection over TCP, each behind
// its length. TLS, streams and liveness are QUIC's as ever, so nothing above it depends on the transport.
type tunnel struct {
	net.Conn
	in   *bufio.Reader
	read int // packets, for yieldEvery

	mu sync.Mutex
	// outgoing has the packets that came during the last write, so that one system call takes many.
	outgoing   []byte
	wake, room chan struct{}

	closing chan struct{}
	writer  sync.WaitGroup
}

// exchangePrefaces closes the connection unless the other end is a channel's too. The end that dialled speaks first.
func exchangePrefaces(ctx context.Context, conn net.Conn, dialled bool) (err error) {
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if dialled {
		_, err = io.WriteString(conn, tunnelPreface)
	}
	var preface [len(tunnelPreface)]byte
	if err == nil {
		_, err = io.ReadFull(conn, preface[:])
	}
	fits := err == nil && string(preface[:]) == tunnelPreface
	if fits && !dialled {
		_, err = io.WriteString(conn, tunnelPreface)
	}
	switch {
	case !keepOpen():
		return ctx.Err()
	case err != nil || !fits:
		_ = conn.Close()
		return errNoTunnel
	}
	return nil
}

// newTunnel returns a QUIC transport over a connection whose prefaces have been exchanged. End it with closeTunnel.
func newTunnel(conn net.Conn) *quic.Transport {
	t := &tunnel{
		Conn: conn, in: bufio.NewReaderSize(conn, tunnelReadBytes),
		wake: make(chan struct{}, 1), room: make(chan struct{}, 1), closing: make(chan struct{}),
	}
	t.writer.Go(t.write)
	return &quic.Transport{Conn: t}
}

// closeTunnel closes the socket first, since that is what ends the transport's reader.
func closeTunnel(transport *quic.Transport) {
	_, _ = transport.Conn.Close(), transport.Close() // nothing more can be done with either
}

func tunnelConfig(config *quic.Config) *quic.Config {
	config.InitialPacketSize = tunnelPacketBytes
	return config
}

// ReadFrom is called from one goroutine. Its error ends the QUIC connection.
func (t *tunnel) ReadFrom(packet []byte) (int, net.Addr, error) {
	t.read++
	if t.read%yieldEvery == 0 {
		runtime.Gosched() // for the reason that yieldingSocket does
	}
	if length, err := t.in.Peek(packetLengthBytes); err == nil {
		size := int(byteOrder.Uint16(length))
		if size > len(packet) {
			return 0, nil, tooLong(uint32(size), len(packet))
		}
		_, _ = t.in.Discard(packetLengthBytes) // they are in the buffer
		if _, err := io.ReadFull(t.in, packet[:size]); err == nil {
			return size, t.RemoteAddr(), nil
		}
	}
	select {
	case <-t.closing:
	case <-time.After(lastPacketWait):
	}
	return 0, nil, errTunnelEnded
}

// WriteTo never fails. A connection that is broken shows in ReadFrom, after whatever the other end had still to say.
func (t *tunnel) WriteTo(packet []byte, _ net.Addr) (int, error) {
	for !t.queue(packet) {
		select {
		case <-t.room:
		case <-t.closing:
			return len(packet), nil
		case <-time.After(roomWait):
			return len(packet), nil
		}
	}
	return len(packet), nil
}

func (t *tunnel) queue(packet []byte) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.outgoing) >= tunnelWriteBytes {
		return false
	}
	t.outgoing = append(byteOrder.AppendUint16(t.outgoing, uint16(len(packet))), packet...)
	signal(t.wake)
	return true
}

func (t *tunnel) write() {
	var packets []byte
	for last := false; !last; {
		select {
		case <-t.wake:
		case <-t.closing:
			last = true
		}
		t.mu.Lock()
		packets, t.outgoing = t.outgoing, packets[:0]
		t.mu.Unlock()
		signal(t.room)
		if len(packets) == 0 {
			continue
		}
		if _, err := t.Write(packets); err != nil {
			return
		}
	}
}

// Close writes what waits, if that is soon done.
func (t *tunnel) Close() error {
	close(t.closing)
	err := t.SetWriteDeadline(time.Now().Add(lastPacketWait))
	t.writer.Wait()
	return errors.Join(err, t.Conn.Close())
}

// Transport returns UDP or TCP, whichever carries the link.
func (l *Link) Transport() string {
	if _, tunnelled := l.conn.RemoteAddr().(*net.TCPAddr); tunnelled {
		return "TCP"
	}
	return "UDP"
}
