package amqp

import (
	"github.com/siding-mq/siding/qmgr/internal/intake"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// inboundDelivery is a delivery from the client, whose frames are being gathered.
type inboundDelivery struct {
	id, format uint32
	settled    bool
	// clientSettles is the receiver settle mode "second": the client is given the outcome, and settles first.
	clientSettles bool
	transacted    bool
	transaction   []byte // its id
	fromJMS       bool   // by its first frame, which is all that may be seen of a message that is not kept
	partial       intake.Partial
	size          int
	// maxBytes is the queue manager's MAXMSGL, for a message of several frames.
	maxBytes int
	// notKept is why the bytes could not be kept. After that, or past maxBytes, they are only counted.
	notKept error
}

func (a *inboundDelivery) oversize() bool { return a.maxBytes > 0 && a.size > a.maxBytes }

func (a *inboundDelivery) add(payload []byte) {
	a.size += len(payload)
	if a.notKept == nil && !a.oversize() {
		_, a.notKept = a.partial.Write(payload)
	}
	if a.notKept != nil || a.oversize() {
		a.partial.Drop()
	}
}

// join waits for the turn of a delivery whose last frame has come, and returns the whole
// message, or sets a.notKept. The socket is not read meanwhile, which holds the client back.
func (l *producerLink) join(a *inboundDelivery, last []byte) (data []byte, turn intake.Turn) {
	c, size := l.session.conn, a.size+len(last)
	defer a.partial.Drop()
	if a.oversize() {
		a.notKept = reason.TooBigForManager.Refuse("put to "+l.address, "it has %d bytes and MAXMSGL of %s is %d; raise it with ALTER QMGR", size, c.manager.Name(), a.maxBytes)
	}
	if a.notKept != nil {
		return nil, turn
	}
	spare := message.OriginBytes(c.client.User())
	turn, atOnce := c.server.intake.TryTurn(size)
	if atOnce && a.size == 0 {
		data, a.notKept = a.partial.Join(nil, last, spare)
		return data, turn
	}
	c.unlocked(func() {
		if !atOnce {
			turn, a.notKept = c.server.intake.AwaitTurn(c.ctx, size)
		}
		if a.notKept == nil {
			data, a.notKept = a.partial.Join(nil, last, spare)
		}
	})
	return data, turn
}
