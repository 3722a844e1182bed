package amqp

import (
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// A closeReason says how a link, session or connection came to end.
type closeReason struct {
	cause closeCause
	// unsubscribes is set if the client closed the link itself, which ends a durable subscription.
	unsubscribes bool
}

type closeCause int

const (
	// clientFailed is a lost connection, a breach of the protocol, or a client that leaves with an error.
	clientFailed closeCause = iota
	// clientLeft is a detach, end or close with no error.
	clientLeft
	// serverClosed is an end that the queue manager or its operator chose.
	serverClosed
)

// causeOf reads the error field of a client's detach, end or close.
func causeOf(clientError codec.Value) closeCause {
	if clientError.IsNull() {
		return clientLeft
	}
	return clientFailed
}

// returnUnsettled ends a delivery that is unsettled when its link ends. Only a client's failure counts
// against the message, whatever the source asks: Qpid JMS always names a failure as its default
// outcome, and releases what it has prefetched only after it has detached.
func (l *consumerLink) returnUnsettled(message uint64, cause closeCause) {
	switch {
	case l.defaultOutcome != qmgr.Failed || cause == clientFailed:
		l.consumer.Settle(message, l.defaultOutcome)
	case cause == clientLeft:
		l.consumer.Settle(message, qmgr.Released)
	default:
		l.consumer.Settle(message, queue.Interrupted)
	}
}
