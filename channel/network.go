package channel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
)

// ErrStopping is what peers are told of a clean stop.
var ErrStopping = errors.New("the queue manager is stopping")

// silenceBufferWarning stops quic-go printing, past our logger, that the kernel's UDP
// buffers are smaller than it likes. The manual says how to raise them.
var silenceBufferWarning = sync.OnceValue(func() error { return os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true") })

// Network is one queue manager's channels and their sockets.
type Network struct {
	self    Identity
	release string
	trust   *Trust
	sockets Sockets
	timeout atomic.Int64
	// confirmGroup is as given to SetGroup, or nil.
	confirmGroup func(context.Context) (*Group, error)

	ctx      context.Context
	stop     context.CancelCauseFunc
	workers  sync.WaitGroup
	incoming atomic.Int32 // incoming connections that are open
	windows  windows

	// tcpOpen counts the incoming TCP connections, and tcpHandshakes those of them that have yet to show a certificate.
	tcpOpen, tcpHandshakes atomic.Int32
	tcpLimit               int
	// tunnels close the outgoing TCP connections: each with its QUIC connection, or else at sendersEnded.
	tunnels      sync.WaitGroup
	sendersEnded context.Context
	endTunnels   context.CancelFunc

	mu sync.Mutex
	// senderSockets are shared by all senders. One is bound to loopback, for peers
	// there, so that a cluster on one host opens nothing wider. One is for the rest.
	senderSockets map[netip.Addr]*quic.Transport
}

// NewNetwork returns a network that has no socket yet. Timeout is as in SetTimeout.
func NewNetwork(self Identity, trust *Trust, timeout time.Duration) *Network {
	return NewNetworkOn(nil, self, trust, timeout)
}

// NewNetworkOn is NewNetwork with the sockets and look-ups of the caller's choice.
func NewNetworkOn(sockets Sockets, self Identity, trust *Trust, timeout time.Duration) *Network {
	n := &Network{self: self, trust: trust, sockets: orSystem(sockets), senderSockets: map[netip.Addr]*quic.Transport{}}
	n.windows.limit, n.windows.grown = usualWindowGrowth, map[*quic.Conn]int{}
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	n.sendersEnded, n.endTunnels = context.WithCancel(context.Background())
	n.SetTCPLimit(maxConnections)
	n.SetTimeout(timeout)
	return n
}

// SetRelease gives the version of the host's program, for hellos and answers. Call it before anything else.
func (n *Network) SetRelease(version string) { n.release = version }

// SetTimeout sets the silence after which a channel fails, for running channels too.
func (n *Network) SetTimeout(d time.Duration) { n.timeout.Store(int64(d)) }

// silenceLimit returns the silence that fails a channel with that HBINT. Zero is no HBINT.
func (n *Network) silenceLimit(heartbeat time.Duration) time.Duration {
	timeout := time.Duration(n.timeout.Load())
	if heartbeat > 0 {
		return min(timeout, heartbeat)
	}
	return timeout
}

// Abort ends every connection, with a cause other than a clean stop. It does not wait, and Close must follow.
func (n *Network) Abort(cause error) { n.stop(cause) }

// Close tells every peer that the queue manager is stopping, and waits for all goroutines.
func (n *Network) Close() error {
	n.stop(ErrStopping)
	n.workers.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.endTunnels()
	n.tunnels.Wait()
	var err error
	for _, transport := range n.senderSockets {
		err = errors.Join(err, closeTransport(transport))
	}
	clear(n.senderSockets)
	return err
}

func (n *Network) bind(address *net.UDPAddr) (*quic.Transport, error) {
	if err := silenceBufferWarning(); err != nil {
		return nil, err
	}
	socket, err := n.sockets.ListenPacket(address)
	if err != nil {
		return nil, err
	}
	if udp, ok := socket.(*net.UDPConn); ok {
		socket = newYieldingSocket(udp)
	}
	return &quic.Transport{Conn: socket, StatelessResetKey: &n.trust.resetKey}, nil
}

func closeTransport(t *quic.Transport) error { return errors.Join(t.Close(), t.Conn.Close()) }

// senderSocket returns the socket from which to dial an address, and opens it on first use.
func (n *Network) senderSocket(to netip.Addr) (*quic.Transport, error) {
	var from netip.Addr
	switch {
	case to.IsLoopback() && to.Is4():
		from = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case to.IsLoopback():
		from = to
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := context.Cause(n.ctx); err != nil {
		return nil, err
	}
	if n.senderSockets[from] == nil {
		transport, err := n.bind(&net.UDPAddr{IP: from.AsSlice()})
		if err != nil {
			return nil, err
		}
		n.senderSockets[from] = transport
	}
	return n.senderSockets[from], nil
}

// firstPacketBytes is the least that QUIC allows. With its IP and UDP headers it fits a link
// whose MTU is 1,280, as many tunnels' is. Packets grow once the path is seen to carry more.
const firstPacketBytes = 1200

// quicConfig leaves liveness to Link.watchLiveness, which can follow a change of PEERTMO.
func quicConfig(handshake time.Duration, streams int64) *quic.Config {
	return &quic.Config{
		HandshakeIdleTimeout:           handshake,
		InitialPacketSize:              firstPacketBytes,
		MaxIdleTimeout:                 2 * time.Hour,
		MaxIncomingStreams:             streams,
		MaxIncomingUniStreams:          -1,
		InitialStreamReceiveWindow:     firstStreamWindow,
		MaxStreamReceiveWindow:         16 << 20,
		InitialConnectionReceiveWindow: firstConnectionWindow,
		MaxConnectionReceiveWindow:     64 << 20,
	}
}

// Target says where and how to dial.
type Target struct {
	// Addresses, as host:port, are dialled in order, a moment apart, and the first to answer is used.
	Addresses []string
	Hello     Hello
	Heartbeat time.Duration
	// Gap is the head start that each address has over the next. Zero means 250 ms.
	Gap time.Duration
	// Check, if not nil, is shown each answer. An error fails that address, and the others are still dialled.
	Check func(Answer) error
}

// Call dials, exchanges hellos and hangs up: a greeting or a ping.
func (n *Network) Call(ctx context.Context, target Target) (Answer, error) {
	dial := dialing{network: n, target: target}
	link, answer, err := dial.run(ctx)
	if err == nil {
		link.end(nil)
		hangUp(link.conn, errors.New("the call is over"))
	}
	return answer, err
}

// resolve turns the look-up of an address into a handshake with each IP address that its host has.
func (n *Network) resolve(ctx context.Context, step dialStep) ([]dialStep, error) {
	host, service, err := net.SplitHostPort(step.address)
	if err != nil {
		return nil, err
	}
	port, err := net.LookupPort("udp", service)
	if err != nil {
		return nil, err
	}
	addresses, err := lookUp(ctx, n.sockets, host, n.silenceLimit(0))
	var handshakes []dialStep
	for _, address := range addresses {
		step.remote = netip.AddrPortFrom(address, uint16(port))
		handshakes = append(handshakes, step)
	}
	return handshakes, err
}

func (n *Network) exchangeHellos(conn *quic.Conn, hello Hello) (*quic.Stream, Answer, error) {
	hello.From, hello.Oldest, hello.Newest, hello.Release = n.self, oldestVersion, newestVersion, n.release
	control, err := conn.OpenStream()
	if err == nil {
		hello.Group, err = n.group(conn.Context())
	}
	if err == nil {
		err = writeJSON(control, frameHello, hello)
	}
	if err != nil {
		return nil, Answer{}, err
	}
	answer, err := readJSON[Answer](control, frameAnswer)
	if err != nil {
		return nil, Answer{}, err
	}
	if answer.Refusal == "" && (answer.Version < oldestVersion || answer.Version > newestVersion) {
		return nil, Answer{}, protocolError(fmt.Sprintf("version %d, which was not offered", answer.Version))
	}
	return control, answer, checkName(conn, answer.From.Name)
}
