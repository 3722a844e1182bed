package replicatest

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// windowBytes is how much a connection holds before its writer waits.
const windowBytes = 4 << 20

// Network is TCP in memory. Where it is cut, bytes wait, as they would for a retransmission.
type Network struct {
	mu sync.Mutex
	// changed is signalled whenever anything that a reader, writer or listener waits for may have happened.
	changed   *sync.Cond
	listeners map[string]*listener
	cut       map[way]bool
}

type way struct{ from, to string }

// NewNetwork returns one with no hosts.
func NewNetwork() *Network {
	n := &Network{listeners: map[string]*listener{}, cut: map[way]bool{}}
	n.changed = sync.NewCond(&n.mu)
	return n
}

// change runs f under the lock, and wakes all who wait.
func (n *Network) change(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
	n.changed.Broadcast()
}

// Cut stops or restores all that goes from one host to another.
func (n *Network) Cut(from, to string, isCut bool) { n.change(func() { n.cut[way{from, to}] = isCut }) }

// Heal undoes every cut.
func (n *Network) Heal() { n.change(func() { clear(n.cut) }) }

// await returns once a condition holds, or false at a deadline that is not zero. The caller holds the lock.
func (n *Network) await(deadline time.Time, holds func() bool) bool {
	if !holds() && !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), func() { n.change(func() {}) }).Stop()
	}
	for !holds() {
		if !deadline.IsZero() && !time.Now().Before(deadline) {
			return false
		}
		n.changed.Wait()
	}
	return true
}

// Host is the network as one run of an instance sees it. It is a replica.Network.
type Host struct {
	network *Network
	name    string
	// dead says that its process has ended, and silent that nobody was told.
	dead, silent bool
}

// Host returns a run on the host with that name.
func (n *Network) Host(name string) *Host { return &Host{network: n, name: name} }

// Kill ends the run's connections. If it is silent, as at a power cut, the other ends do not hear of that.
func (h *Host) Kill(silent bool) { h.network.change(func() { h.dead, h.silent = true, silent }) }

type address string

func (address) Network() string  { return "tcp" }
func (a address) String() string { return string(a) }

type listener struct {
	host    *Host
	address address
	waiting []net.Conn
	closed  bool
}

func (l *listener) isOpen() bool { return l != nil && !l.closed && !l.host.dead }

// Listen is part of replica.Network.
func (h *Host) Listen(at string) (_ net.Listener, err error) {
	l := &listener{host: h, address: address(at)}
	h.network.change(func() {
		if h.network.listeners[at].isOpen() {
			err = syscall.EADDRINUSE
		} else {
			h.network.listeners[at] = l
		}
	})
	return l, err
}

func (l *listener) Accept() (net.Conn, error) {
	n := l.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	n.await(time.Time{}, func() bool { return !l.isOpen() || len(l.waiting) > 0 })
	if !l.isOpen() {
		return nil, net.ErrClosed
	}
	conn := l.waiting[0]
	l.waiting = l.waiting[1:]
	return conn, nil
}

func (l *listener) Close() error {
	l.host.network.change(func() { l.closed = true })
	return nil
}

func (l *listener) Addr() net.Addr { return l.address }

// Dial is part of replica.Network.
func (h *Host) Dial(ctx context.Context, _ net.Addr, to string) (net.Conn, error) {
	n := h.network
	toHost, _, _ := net.SplitHostPort(to)
	defer context.AfterFunc(ctx, func() { n.change(func() {}) })()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.await(time.Time{}, func() bool { return ctx.Err() != nil || !n.cut[way{h.name, toHost}] && !n.cut[way{toHost, h.name}] })
	l := n.listeners[to]
	if ctx.Err() != nil || h.dead || !l.isOpen() {
		return nil, syscall.ECONNREFUSED
	}
	near, far := &conn{host: h}, &conn{host: l.host}
	near.peer, far.peer = far, near
	l.waiting = append(l.waiting, far)
	n.changed.Broadcast()
	return near, nil
}

// conn is one end of a connection. The network's lock guards it.
type conn struct {
	host *Host
	peer *conn
	// unread is what the peer has written.
	unread                      bytes.Buffer
	closed                      bool
	readDeadline, writeDeadline time.Time
}

func (c *conn) isClosed() bool { return c.closed || c.host.dead }

// hears reports whether what the peer does reaches this end.
func (c *conn) hears() bool { return !c.host.network.cut[way{c.peer.host.name, c.host.name}] }

func (c *conn) hasSeenPeerGo() bool { return c.hears() && c.peer.isClosed() && !c.peer.host.silent }

func (c *conn) Read(p []byte) (int, error) {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case !n.await(c.readDeadline, func() bool { return c.isClosed() || c.hears() && c.unread.Len() > 0 || c.hasSeenPeerGo() }):
		return 0, os.ErrDeadlineExceeded
	case c.isClosed():
		return 0, net.ErrClosed
	case c.unread.Len() == 0:
		return 0, io.EOF
	case c.unread.Len() >= windowBytes:
		n.changed.Broadcast()
	}
	return c.unread.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case !n.await(c.writeDeadline, func() bool { return c.isClosed() || c.hasSeenPeerGo() || c.peer.unread.Len() < windowBytes }):
		return 0, os.ErrDeadlineExceeded
	case c.isClosed():
		return 0, net.ErrClosed
	case c.hasSeenPeerGo():
		return 0, syscall.ECONNRESET
	}
	n.changed.Broadcast()
	return c.peer.unread.Write(p)
}

func (c *conn) Close() error {
	c.host.network.change(func() { c.closed = true })
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return address(c.host.name) }
func (c *conn) RemoteAddr() net.Addr { return address(c.peer.host.name) }

func (c *conn) SetDeadline(t time.Time) error {
	c.setDeadline(&c.readDeadline, t)
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.setDeadline(&c.readDeadline, t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.setDeadline(&c.writeDeadline, t)
	return nil
}

// setDeadline affects only later calls.
func (c *conn) setDeadline(deadline *time.Time, t time.Time) {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	*deadline = t
}
