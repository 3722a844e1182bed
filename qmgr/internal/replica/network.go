package replica

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/siding-mq/siding/channel"
)

const (
	// silenceTime ends a link, and is how long its handshake may take.
	silenceTime = 3 * time.Second
	// maxHandshakes is how many connections may be open before they have been admitted.
	maxHandshakes = 32

	alpn = "siding-instance"
)

// Network is how instances reach each other. Its methods are called concurrently.
type Network interface {
	Listen(address string) (net.Listener, error)
	// Dial connects from the host of an address that it listens on.
	Dial(ctx context.Context, from net.Addr, to string) (net.Conn, error)
}

type tcp struct{}

func (tcp) Listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

func (tcp) Dial(ctx context.Context, from net.Addr, to string) (net.Conn, error) {
	var dialer net.Dialer
	// So a firewall sees an instance at one address, on a host that has several.
	if own, err := netip.ParseAddrPort(from.String()); err == nil && !own.Addr().IsUnspecified() {
		dialer.LocalAddr = &net.TCPAddr{IP: own.Addr().AsSlice()}
	}
	return dialer.DialContext(ctx, "tcp", to)
}

// links makes connections to and from the other instances, with mutual TLS under the cluster key.
type links struct {
	network Network
	trust   *channel.Trust
	tls     *tls.Config
	// listener is nil for Recover, which only dials.
	listener net.Listener
}

// disagreement is a reason for two instances not to talk, which only an operator can remove.
type disagreement struct{ error }

func disagree(format string, args ...any) error { return disagreement{fmt.Errorf(format, args...)} }

func newLinks(c Config) (*links, error) {
	trust, err := channel.LoadTrust(c.KeyFile, c.QueueManager)
	if err != nil {
		return nil, err
	}
	config := trust.TLSConfig(alpn)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if trust.Verify(state.PeerCertificates) != nil {
			return disagree("it has another cluster.key; copy that file from one host to the other")
		}
		if name := state.PeerCertificates[0].Subject.CommonName; name != c.QueueManager {
			return disagree("it is an instance of queue manager %.60q, not of %s", name, c.QueueManager)
		}
		return nil
	}
	return &links{network: c.Network, trust: trust, tls: config}, nil
}

func listen(c Config, s seat) (*links, error) {
	l, err := newLinks(c)
	if err != nil {
		return nil, err
	}
	self, _ := s.Instances.Find(s.Self)
	if l.listener, err = c.Network.Listen(cmp.Or(s.Bind, self.Address)); err != nil {
		return nil, fmt.Errorf("instance %s cannot listen for the others: %w; if this host does not have that address, give --instance-bind", s.Self, err)
	}
	return l, nil
}

// connection is a stream that is closed when a context ends.
type connection struct {
	*stream
	raw  net.Conn
	stop func() bool
	// hello is the other end's.
	hello hello
}

// close goes beneath TLS, which would wait to say goodbye.
func (c *connection) close() {
	c.stop()
	_ = c.raw.Close() // nothing more can be done with it
}

// secure takes a connection through its TLS handshake, or closes it.
func (l *links) secure(ctx context.Context, raw net.Conn, secured *tls.Conn) (*connection, error) {
	// REFRESH SECURITY does not reach a replica, so the file is read each time. If it is being written, the keys in use stay.
	_ = l.trust.UseOperator(nil, nil)
	c := &connection{stream: newStream(secured, silenceTime), raw: raw}
	c.stop = context.AfterFunc(ctx, func() { _ = raw.Close() })
	err := raw.SetDeadline(time.Now().Add(silenceTime))
	if err == nil {
		err = secured.Handshake()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// connect reaches an instance of this queue manager at an address.
func (l *links) connect(ctx context.Context, address string) (*connection, error) {
	dialling, cancel := context.WithTimeout(ctx, electionTime)
	defer cancel()
	var from net.Addr = &net.TCPAddr{}
	if l.listener != nil {
		from = l.listener.Addr()
	}
	raw, err := l.network.Dial(dialling, from, address)
	if err != nil {
		return nil, err
	}
	return l.secure(ctx, raw, tls.Client(raw, l.tls))
}

// dial connects to an instance, and exchanges hellos.
func (l *links) dial(ctx context.Context, to Instance, own hello) (*connection, error) {
	c, err := l.connect(ctx, to.Address)
	if err != nil {
		return nil, err
	}
	if err = c.send(jsonFrame(helloFrame, own)); err == nil {
		c.hello, err = receive[hello](c.stream, helloFrame)
	}
	switch {
	case err != nil:
	case c.hello.Name != to.Name:
		err = disagree("instance %.60q answers at its address, %s", c.hello.Name, to.Address)
	case c.hello.Refusal != "" && c.hello.Passing:
		err = errors.New(c.hello.Refusal)
	case c.hello.Refusal != "":
		err = disagree("%s", c.hello.Refusal)
	default:
		return c, nil
	}
	c.close()
	return nil, err
}

// greet takes a connection that has been accepted as far as the other end's hello.
func (l *links) greet(ctx context.Context, raw net.Conn) (*connection, error) {
	c, err := l.secure(ctx, raw, tls.Server(raw, l.tls))
	if err != nil {
		return nil, err
	}
	if c.hello, err = receive[hello](c.stream, helloFrame); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}
