package peer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"syscall"

	"github.com/siding-mq/siding/channel"
)

// A listener also takes TCP on its port number, for senders whose UDP does not get through. An AMQP
// channel with the same number, as an imported acceptor has, gets the socket and hands over what is not AMQP.
// The caller of a method in this file does not hold the lock, unless it says otherwise.

// clientSocket is an AMQP channel's.
type clientSocket struct {
	*net.TCPListener
	channels *Channels
}

// ListenForClients opens a TCP port for an AMQP channel, even if a listener has it.
func (c *Channels) ListenForClients(address *net.TCPAddr) (net.Listener, error) {
	c.listeners.mu.Lock()
	defer c.listeners.mu.Unlock()
	defer c.syncTCP()
	if p := c.listeners.open[address.Port]; p != nil {
		p.listener.CloseTCP()
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	socket := &clientSocket{listener, c}
	c.listeners.clientSockets = append(c.listeners.clientSockets, socket)
	return socket, nil
}

// Close gives the port back to the listener of its number, if there is one.
func (s *clientSocket) Close() error {
	l := &s.channels.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	defer s.channels.syncTCP()
	l.clientSockets = slices.DeleteFunc(l.clientSockets, func(other *clientSocket) bool { return other == s })
	return s.TCPListener.Close()
}

// takesAllOf reports whether every TCP connection to a port's address comes to this socket.
func (s *clientSocket) takesAllOf(p *port) bool {
	own := s.Addr().(*net.TCPAddr).AddrPort()
	return own.Port() == p.bound.Port() && (own.Addr().IsUnspecified() || own.Addr().Unmap() == p.bound.Addr())
}

// Divert is shown each connection to an AMQP channel, and takes it if it is a queue manager's. See channel.Listener.Divert.
func (c *Channels) Divert(ctx context.Context, conn *net.TCPConn) (taken bool) {
	byPort := c.listeners.byPort.Load()
	if byPort == nil {
		return false
	}
	listener := (*byPort)[conn.LocalAddr().(*net.TCPAddr).Port]
	return listener != nil && listener.Divert(ctx, conn)
}

// syncTCP opens the TCP side of each port that lacks it. One that is taken stops nothing. The caller holds the listeners' lock.
func (c *Channels) syncTCP() {
	byPort, problems := map[int]*channel.Listener{}, map[int]string{}
	for number, p := range c.listeners.open {
		byPort[number] = p.listener
		var err error
		if !slices.ContainsFunc(c.listeners.clientSockets, func(s *clientSocket) bool { return s.takesAllOf(p) }) {
			err = p.listener.OpenTCP()
		}
		problem, level := "", slog.LevelInfo
		if errors.Is(err, syscall.EADDRINUSE) {
			problem = fmt.Sprintf("TCP port %d on %s is in use", number, p.address)
		} else if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			problem = err.Error()
		}
		// No firewall stands between the queue managers of one host.
		if problem != "" && !p.bound.Addr().IsLoopback() {
			problems[number], level = problem, slog.LevelWarn
		}
		if problem != "" && problem != p.tcpProblem {
			c.config.Log.Log(c.ctx, level, "channels can come in by UDP only", "cause", problem)
		}
		p.takesTCP, p.tcpProblem = err == nil, problem
	}
	c.listeners.byPort.Store(&byPort)
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	c.listeners.tcpProblems = problems
}

// TCPProblems says, for each port beyond loopback that takes UDP only, why. The caller holds the lock.
func (c *Channels) TCPProblems() []string { return slices.Sorted(maps.Values(c.listeners.tcpProblems)) }
