// Package amqp is the AMQP 1.0 front door: it turns a client's links into
// producers and consumers of a queue manager.
//
// Invariants:
//   - A put is accepted only once the queue manager says that it is safe, and a
//     refused one is never dropped in silence.
//   - A detach, end or close is answered only once what it settles is on disk.
//   - What a client gets wrong closes its own link or connection, and no other.
//   - Everything that a client can make the server hold has a limit.
//
// Lock order: connection.mu, the queue manager's own lock, confirmations.mu.
package amqp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr"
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
)

// ReasonInfo is the key of the reason code in the info of an AMQP error.
const ReasonInfo = "siding:reason"

// MaxSelectorBytes is the length of the longest selector.
const MaxSelectorBytes = selector.MaxBytes

// The message annotations of a dead letter.
const (
	DeadReason       = message.DeadReason
	DeadReasonName   = message.DeadReasonName
	DeadQueue        = message.DeadQueue
	DeadQueueManager = message.DeadQueueManager
	DeadTime         = message.DeadTime
)

const (
	maxFrameBytes       = 128 << 10
	maxSessions         = 256  // on a connection
	maxHandles          = 4096 // on a session; above limits.links, so that a link too many is refused by name
	maxUnconfirmedBytes = 16 << 20
	maxRefusing         = 64 // connections over the limit that are being told so
	acceptRetry         = 100 * time.Millisecond
)

// limits are those that are too slow or too big for a test to reach.
type limits struct {
	connections  int
	links        int // on a connection
	messageBytes int
	partialBytes int // of a connection's unfinished transfers
	handshake    time.Duration
	idle         time.Duration // without a byte read, or with a write that does not finish
}

var defaultLimits = limits{
	connections:  4096,
	links:        1024,
	messageBytes: qmgr.MaxMessageBytes,
	partialBytes: 128 << 20,
	handshake:    10 * time.Second,
	idle:         60 * time.Second,
}

// Serve answers AMQP clients until ctx ends. It then closes the listener, and
// returns when every connection has ended. Each client may do anything, so the
// listener must be one that only the queue manager's owner can reach.
func Serve(ctx context.Context, listener net.Listener, manager *qmgr.QueueManager, log *slog.Logger) error {
	return serve(ctx, listener, manager, log, defaultLimits)
}

func serve(ctx context.Context, listener net.Listener, manager *qmgr.QueueManager, log *slog.Logger, limits limits) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connections.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})

	var open atomic.Int64
	for number := 1; ; number++ {
		socket, err := listener.Accept()
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accepting AMQP clients: %w", err)
		default: // out of file descriptors, most likely, which passes
			log.Warn("cannot accept an AMQP client", "error", err)
			time.Sleep(acceptRetry)
			continue
		}
		over := int(open.Load()) + 1 - limits.connections
		if over > maxRefusing {
			_ = socket.Close()
			continue
		}
		open.Add(1)
		connections.Go(func() {
			defer open.Add(-1)
			newConnection(ctx, socket, manager, log.With("connection", number), limits).run(over > 0)
		})
	}
}
