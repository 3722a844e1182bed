package channel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/siding-mq/siding/xmitq"
)

// helloWait is how long a new connection has to say hello, or to hang up after a last answer.
const helloWait = 10 * time.Second

// Receiver is the host of incoming channels.
type Receiver interface {
	// Admit decides on a hello. An error is the refusal that the sender is told.
	// For any purpose but Run, no session is returned. The string becomes the answer's Hold or, for a Survey, its Report.
	Admit(Hello, *Link) (session ReceiverSession, said string, err error)
}

// ReceiverSession is the host's side of an incoming channel.
type ReceiverSession interface {
	Session
	// Inbox opens the lane to a queue, and shuts out its earlier stream.
	Inbox(queue string) Inbox
	// Retired says that the sender has forgotten a lane, which it last knew at that position.
	Retired(queue string, last xmitq.Position)
}

// Listener accepts channels on one UDP port and, after OpenTCP, on the TCP port of the same number.
type Listener struct {
	network *Network
	host    Receiver
	address net.Addr
	ctx     context.Context
	stop    context.CancelCauseFunc
	done    chan struct{}
	err     error

	// mu guards tcp, and keeps connections from growing once ctx has ended.
	mu          sync.Mutex
	tcp         net.Listener
	connections sync.WaitGroup
}

func (n *Network) listenConfig() *quic.Config {
	config := quicConfig(helloWait, maxLanes+1)
	config.AllowConnectionWindowIncrease = n.windows.grow
	return config
}

// Listen accepts channels at an address for the host.
func (n *Network) Listen(address *net.UDPAddr, host Receiver) (*Listener, error) {
	transport, err := n.bind(address)
	if err != nil {
		return nil, err
	}
	accepting, err := transport.Listen(n.trust.config(), n.listenConfig())
	if err != nil {
		return nil, errors.Join(err, closeTransport(transport))
	}
	ctx, stop := context.WithCancelCause(n.ctx)
	l := &Listener{network: n, host: host, address: accepting.Addr(), ctx: ctx, stop: stop, done: make(chan struct{})}
	n.workers.Go(func() {
		defer close(l.done)
		for {
			conn, err := accepting.Accept(ctx)
			if err != nil {
				stop(err)
				break
			}
			l.connections.Go(func() { n.receive(ctx, conn, host) })
		}
		l.err = accepting.Close()
		l.CloseTCP()
		l.connections.Wait()
		l.err = errors.Join(l.err, closeTransport(transport))
	})
	return l, nil
}

// Close frees the port. The channels that came in through it end.
func (l *Listener) Close() error {
	l.stop(errors.New("the listener was stopped"))
	<-l.done
	return l.err
}

func (n *Network) receive(ctx context.Context, conn *quic.Conn, host Receiver) {
	defer n.incoming.Add(-1)
	if n.incoming.Add(1) > maxConnections {
		hangUp(conn, fmt.Errorf("the limit of %d incoming channels is reached", maxConnections))
		return
	}
	opening, cancel := context.WithTimeout(ctx, helloWait)
	defer cancel()
	keepOpen := context.AfterFunc(opening, func() { hangUp(conn, context.Cause(opening)) })
	control, hello, err := acceptHello(opening, conn)
	var group *Group
	if err == nil {
		group, err = n.group(conn.Context())
	}
	if err != nil {
		keepOpen()
		hangUp(conn, err)
		return
	}
	link := n.newLink(ctx, conn, control, hello.From)
	defer link.end(nil)
	link.Group, link.Release = hello.Group, hello.Release
	answer, session := n.admit(hello, link, host)
	answer.Group, answer.Release = group, n.release
	err = writeJSON(control, frameAnswer, answer)
	if session == nil {
		// The sender hangs up once it has the answer; closing first could lose it.
		<-conn.Context().Done()
		return
	}
	keepOpen()
	if err != nil {
		link.end(err)
	}
	defer n.windows.admit(conn)()
	var lanes sync.WaitGroup
	lanes.Go(func() {
		for {
			stream, err := conn.AcceptStream(link.ctx)
			if err != nil {
				return
			}
			lanes.Go(func() { link.receiveLane(stream, session) })
		}
	})
	_ = link.run(session) // the session is told the cause
	lanes.Wait()
}

func acceptHello(ctx context.Context, conn *quic.Conn) (*quic.Stream, Hello, error) {
	control, err := conn.AcceptStream(ctx)
	if err != nil {
		return nil, Hello{}, err
	}
	hello, err := readJSON[Hello](control, frameHello)
	if err != nil {
		return nil, Hello{}, err
	}
	return control, hello, checkName(conn, hello.From.Name)
}

func (n *Network) admit(hello Hello, link *Link, host Receiver) (Answer, ReceiverSession) {
	answer := Answer{From: n.self, Version: min(hello.Newest, newestVersion)}
	if answer.Version < max(hello.Oldest, oldestVersion) {
		answer.Refusal = fmt.Sprintf("no protocol version in common: the sender speaks %d to %d, the receiver %d to %d",
			hello.Oldest, hello.Newest, oldestVersion, newestVersion)
		return answer, nil
	}
	link.version = answer.Version // before the host has the link
	session, text, err := host.Admit(hello, link)
	if err != nil {
		superseded, _ := errors.AsType[SupersededError](err)
		answer.Refusal, answer.Superseded = err.Error(), superseded.Group
		return answer, nil
	}
	if hello.Purpose == Survey {
		answer.Report = text
	} else {
		answer.Hold = text
	}
	return answer, session
}
