// Package amqp is the AMQP 1.0 front door: it turns a client's links into
// producers and consumers of a queue manager.
//
// Invariants:
//   - A put is accepted only once the queue manager says that it is safe, and a
//     refused one is never dropped in silence.
//   - Work whose outcome is not known, or that fails because the queue manager is ending, is not refused: the connection closes.
//   - A detach, end or close is answered only once what it settles is on disk.
//   - Nothing but a login is acted on until the queue manager has admitted the client.
//   - What a client gets wrong closes its own link or connection, and no other.
//   - Everything that a client can make the server hold has a limit.
//
// Lock order: connection.mu, the queue manager's own lock, confirmations.mu.
package amqp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/intake"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// Properties that a client may set to true when it attaches a link.
const (
	// StopAtRefusal makes a sending link refuse every message after the first
	// that it refuses, so that what was accepted is a prefix of what was sent.
	StopAtRefusal = "siding:stop-at-refusal"
	// QueuePriority gives a sending link's messages the queue's DEFPRTY, which
	// a message that has a header cannot otherwise ask for.
	QueuePriority = "siding:queue-priority"
	// ReportEmpty asks, on a receiving link, for a flow each time the queue has
	// nothing for it. The flow has this property, set to the link's delivery count.
	ReportEmpty = "siding:report-empty"
	// ReportWindow asks, on a sending link that has an address, for DuplicateWindow and QMID in the answer to its attach.
	ReportWindow = "siding:report-window"
)

// Properties by which a client can tell whether it is safe to send again what another connection left unanswered.
const (
	// DuplicateWindow is how many duplicate ids the link's address keeps, as a uint.
	DuplicateWindow = "siding:duplicate-window"
	// QMID is the same on every instance of a queue manager.
	QMID = "siding:qmid"
)

// DuplicateID is the application property by which a put is known again when its producer repeats it.
const DuplicateID = message.DuplicateID

// Retain is the message annotation that, if it is true, keeps a publication for later subscriptions.
const Retain = message.Retain

// ReasonInfo is the key of the reason code in the info of an AMQP error.
const ReasonInfo = "siding:reason"

// MaxSelectorBytes is the length of the longest selector.
const MaxSelectorBytes = selector.MaxBytes

// The message annotations that say who put a message and when. No producer can set them.
const (
	PutUser = message.PutUser
	PutTime = message.PutTime
)

// The message annotations of a dead letter.
const (
	DeadReason       = message.DeadReason
	DeadReasonName   = message.DeadReasonName
	DeadQueue        = message.DeadQueue
	DeadQueueManager = message.DeadQueueManager
	DeadTime         = message.DeadTime
	// DeadCondition and DeadDescription are the error with which a consumer rejected it, if one did.
	DeadCondition   = message.DeadCondition
	DeadDescription = message.DeadDescription
)

// BrowseDelayed is a link property. If it is true, a browser is also sent the messages that are not due yet, after the ready ones.
const BrowseDelayed = "siding:browse-delayed"

// Due is the message annotation that says when such a message is due.
const Due = message.Due

// Destination is the message annotation that says where a message on a transmission queue is going.
const Destination = message.Destination

const (
	maxFrameBytes       = 128 << 10
	maxSessions         = 256  // on a connection
	maxHandles          = 4096 // on a session; above limits.links, so that a link too many is refused by name
	maxUnconfirmedBytes = 16 << 20
	maxRefusing         = 64 // connections over the limit that are being told so
	acceptRetry         = 100 * time.Millisecond
)

// limits are the bounds that tests lower, since reaching the real ones would take too long or too much memory.
type limits struct {
	connections  int // on a port
	links        int // on a connection
	messageBytes int
	channelBytes int // the channel's MAXMSGL
	transactions int // open on a connection
	partialBytes int // of a connection's unfinished transfers
	handshake    time.Duration
	idle         time.Duration // without a byte read, or with a write that does not finish
}

var defaultLimits = limits{
	connections:  4096,
	links:        1024,
	transactions: 1024,
	messageBytes: qmgr.MaxMessageBytes,
	channelBytes: qmgr.MaxMessageBytes,
	partialBytes: 128 << 20,
	handshake:    10 * time.Second,
	idle:         60 * time.Second,
}

// Server is a queue manager's AMQP front door.
type Server struct {
	manager *qmgr.QueueManager
	intake  *intake.Intake
	// The clients of all ports together are counted in one, and those of the owner's socket in the other.
	portSockets, ownerSockets sockets
	log                       *slog.Logger
	limits                    limits
	numbered                  atomic.Int64
	redirected                atomic.Uint64
	containers                containers
}

// errDiverted says that a connection was not a client's, and is no longer the server's to close.
var errDiverted = errors.New("the connection is a queue manager's")

// NewServer returns a server that answers the queue manager's AMQP channels
// whenever they are started. Call it before the queue manager's Start.
func NewServer(manager *qmgr.QueueManager, log *slog.Logger) *Server {
	s := &Server{manager: manager, intake: manager.Intake(), log: log, limits: defaultLimits}
	s.portSockets.fit(budget.AMQPPorts)
	s.ownerSockets.fit(budget.AMQPSocket)
	manager.ServePorts(func(ctx context.Context, port qmgr.ClientPort) {
		enter := func(socket net.Conn) (connectionSettings, error) {
			if port.Divert(ctx, socket) {
				return connectionSettings{}, errDiverted
			}
			return s.throughChannel(port, socket)
		}
		if err := s.accept(ctx, port, &s.portSockets, enter); err != nil {
			log.Error("AMQP channel takes no more clients", "channel", port.Channel, "cause", err)
		}
	})
	return s
}

// Serve answers the owner's clients until ctx ends. It then closes the listener, and
// returns when every connection has ended. Each client may do anything, so the
// listener must be one that only the queue manager's owner can reach.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return s.accept(ctx, listener, &s.ownerSockets, func(socket net.Conn) (connectionSettings, error) {
		return connectionSettings{socket: socket, login: qmgr.Login{Door: qmgr.DoorOwner}, anonymous: true, limits: s.limits}, nil
	})
}

// connectionSettings are a client's socket, with the login and the limits that follow from the port that it came to.
type connectionSettings struct {
	socket    net.Conn
	login     qmgr.Login
	anonymous bool   // SASL ANONYMOUS is offered
	model     string // of temporary queues; "" for the default
	limits    limits
	userIDs   userIDCheck
	// originForJMS is the channel's MSGCTX(JMS).
	originForJMS bool
	prefixes     prefixes
}

// throughChannel reads the channel's definition afresh, so that a change applies from the next client on.
func (s *Server) throughChannel(port qmgr.ClientPort, socket net.Conn) (connectionSettings, error) {
	channel, _ := s.manager.Object(mqsc.FamilyChannel, port.Channel)
	e := connectionSettings{
		socket: socket, login: qmgr.Login{Door: qmgr.DoorAMQP, Channel: port.Channel, Address: socket.RemoteAddr().String()},
		anonymous: channel.Text("MCAUSER") != "", model: channel.Text("TMPMODEL"), limits: s.limits,
		userIDs: userIDCheck(channel.Text("CHCKUSER")), originForJMS: channel.Text("MSGCTX") == "JMS", prefixes: prefixesOf(channel),
	}
	if size := channel.Int("MAXMSGL"); size > 0 {
		e.limits.channelBytes = size
	}
	if millis := channel.Int("AMQPKA"); millis > 0 {
		e.limits.idle = max(time.Duration(millis)*time.Millisecond, 4*minHeartbeat)
	}
	if channel.Text("SSLCIPH") != "" {
		config, err := s.manager.ServerTLS(port.Channel)
		if err != nil {
			return e, err
		}
		e.socket = tls.Server(socket, config)
	}
	return e, port.Admits(channel)
}

// sockets counts the connections that have one share of the file descriptors.
type sockets struct {
	served, refusing int
	open             atomic.Int64
}

func (s *sockets) fit(share budget.Share) { s.served, s.refusing = share.Fit(math.MaxInt, maxRefusing) }

func (s *Server) accept(ctx context.Context, listener net.Listener, shared *sockets, enter func(net.Conn) (connectionSettings, error)) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connections.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})

	var open atomic.Int64
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accepting AMQP clients: %w", err)
		default: // out of file descriptors, most likely, which passes
			s.log.Warn("cannot accept an AMQP client", "error", err)
			time.Sleep(acceptRetry)
			continue
		}
		overPort, overShare := int(open.Add(1))-s.limits.connections, int(shared.open.Add(1))-shared.served
		leave := func() {
			open.Add(-1)
			shared.open.Add(-1)
		}
		var surplus *failure
		switch {
		case overPort > maxRefusing || overShare > shared.refusing:
			_ = socket.Close()
			leave()
			continue
		case overPort > 0:
			surplus = failf(resourceLimit, "%s already has its limit of %d AMQP connections on this port; close one", s.manager.Name(), s.limits.connections)
		case overShare > 0:
			surplus = failf(resourceLimit, "%s already has the %d AMQP connections that its %d file descriptors allow; close one, or raise its ulimit -n", s.manager.Name(), shared.served, budget.Descriptors())
		}
		connections.Go(func() {
			defer leave()
			e, err := enter(socket)
			if errors.Is(err, errDiverted) {
				return
			}
			if err != nil {
				s.log.Warn("AMQP client turned away", "channel", e.login.Channel, "address", e.login.Address, "why", err)
				_ = socket.Close()
				return
			}
			s.newConnection(ctx, e).run(surplus)
		})
	}
}
