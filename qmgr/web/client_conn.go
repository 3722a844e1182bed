package web

import (
	"crypto/tls"
	"errors"
	"net"
	"syscall"
)

type clientConnKey struct{}

// clientConn is the network connection under a request.
type clientConn struct {
	conn net.Conn
	// overLimit marks a connection that came when the server was full.
	overLimit bool
}

// gone asks the kernel whether the client has hung up. The request's context
// says so too, but only once another goroutine has been scheduled and noticed.
func (c clientConn) gone() bool {
	conn := c.conn
	secure, isTLS := conn.(*tls.Conn)
	if isTLS {
		conn = secure.NetConn()
	}
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return true
	}
	var waiting int
	if socket.Control(func(fd uintptr) {
		waiting, _, err = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	}) != nil {
		return true
	}
	if err != nil {
		return !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR)
	}
	// Under TLS a client that closes sends bytes first, so any waiting bytes count as a
	// hang-up. If that is wrong, the message only stays on its queue.
	return waiting == 0 || isTLS
}
