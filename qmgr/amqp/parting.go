package amqp

import (
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// A parting is the way in which a link, session or connection ends.
type parting struct {
	cause partingCause
	// unsubscribes is set if the client closed the link itself, which ends a durable subscription.
	unsubscribes bool
}

type partingCause int

const (
	// clientFailed is a lost connection, a breach of the protocol, or a client that leaves with an error.
	clientFailed partingCause = iota
	// clientLeft is a detach, end or close with no error.
	clientLeft
	// clientSentAway is the doing of the queue manager or its operator.
	clientSentAway
)

// causeOf reads the error field of a client's detach, end or close.
func causeOf(clientError codec.Value) partingCause {
	if clientError.IsNull() {
		return clientLeft
	}
	return clientFailed
}

// takeBack ends a delivery that is unsettled when its link ends. Only a client's failure counts
// against the message, whatever the source asks: Qpid JMS always names a failure as its default
// outcome, and releases what it has prefetched only after it has detached.
func (l *outgoing) takeBack(message uint64, cause partingCause) {
	switch {
	case l.defaultOutcome != qmgr.Failed || cause == clientFailed:
		l.consumer.Settle(message, l.defaultOutcome)
	case cause == clientLeft:
		l.consumer.Settle(message, qmgr.Released)
	default:
		l.consumer.Settle(message, queue.Interrupted)
	}
}
