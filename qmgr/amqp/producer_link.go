package amqp

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

type transfer struct {
	handle, deliveryID, format uint32
	hasID                      bool
	settleFirst                bool // whatever the link's receiver settle mode
	settled, more, aborted     bool
	state                      codec.Value
	payload                    []byte
}

func readTransfer(f *frame) (transfer, error) {
	t := transfer{handle: f.fields.RequiredUint(), payload: f.payload}
	t.deliveryID, t.hasID = f.fields.OptionalUint()
	f.fields.Skip(1) // delivery-tag
	t.format = f.fields.Uint(0)
	t.settled, t.more = f.fields.Bool(), f.fields.Bool()
	t.settleFirst = f.fields.Uint(receiveSecond) == receiveFirst
	t.state = f.fields.Next()
	f.fields.Skip(1) // resume
	t.aborted = f.fields.Bool()
	if kind, _, ok := t.state.Described(); ok && kind != codec.TransactionalState && (kind < codec.Received || kind > codec.Modified) {
		return t, failf(notImplemented, "a transfer has an unknown state")
	}
	return t, malformed("transfer", &f.fields)
}

// endsPresettledMessage reports whether this is the last frame of a message whose producer will
// learn nothing of its fate. In a transaction it does learn, since a refusal fails the commit.
func (t transfer) endsPresettledMessage() bool {
	_, _, transacted := transactionalState(t.state)
	return t.settled && !t.more && !t.aborted && !transacted
}

// producerLink is a link on which the client puts.
type producerLink struct {
	session *session
	handle  uint32
	address string
	routing qmgr.Routing
	node    node
	// Messages go to the coordinator if there is one, else to the producer, else through the relay.
	coordinator   *coordinator
	producer      *qmgr.Producer
	relay         relay
	stopAtRefusal bool
	queuePriority bool
	clientSettles bool

	deliveryCount, credit uint32
	unconfirmed           uint32
	unblock               chan struct{} // ends the wait for room at a full address; nil unless there is one
	arriving              bool
	current               inboundDelivery
	refused, closed       bool
	lost                  error // why work failed whose outcome the client was not told
}

func (s *session) attachProducer(a *attach) *failure {
	l := &producerLink{
		session: s, handle: a.handle, deliveryCount: a.deliveryCount,
		stopAtRefusal: a.asksFor(StopAtRefusal), queuePriority: a.asksFor(QueuePriority),
	}
	ours := codec.Value(coordinatorTarget)
	if kind, _, _ := a.target.Described(); kind == codec.Coordinator {
		l.address, l.coordinator = "the transaction coordinator", &coordinator{link: l}
		a.receiveMode = receiveFirst
	} else {
		target, refused := readTerminus(a.target, codec.Target, s.conn.prefixes)
		if refused != nil {
			return refused
		}
		var err error
		s.conn.unlocked(func() {
			if l.producer, err = l.node.openTarget(s.conn, &target); err != nil {
				err = errors.Join(err, l.node.release(false))
			}
		})
		if err != nil {
			return failureOf(err)
		}
		l.address, l.routing, ours = cmp.Or(target.address, "the anonymous relay"), target.routing, target.encode(codec.Target)
	}
	l.clientSettles = a.receiveMode == receiveSecond
	s.links[a.handle] = l
	var properties codec.Value
	if l.producer != nil && a.asksFor(ReportWindow) {
		properties = codec.Map(nil).Symbol(DuplicateWindow).Uint(uint32(l.producer.DuplicateWindow())).Symbol(QMID).String(s.conn.manager.Status().QMID).Done()
	}
	s.answerAttach(a, ours, properties)
	l.grantCredit()
	return nil
}

func (l *producerLink) flow(f linkFlow) {
	if f.hasCount {
		l.credit = remaining(l.credit, l.deliveryCount, f.deliveryCount)
		l.deliveryCount = f.deliveryCount
	}
	l.grantCredit()
	if f.echo {
		l.sendFlow()
	}
}

func (l *producerLink) sendFlow() {
	l.session.send(l.session.composeFlow().Uint(l.handle).Uint(l.deliveryCount).Uint(l.credit))
}

// receive takes one frame of a delivery. An error ends the connection.
func (l *producerLink) receive(t transfer) error {
	switch {
	case l.lost != nil:
		l.session.forceDetach(l.handle, failureOf(l.lost))
		return nil
	case l.arriving && t.hasID && t.deliveryID != l.current.id:
		return failf(notAllowed, "delivery %d began before delivery %d had ended", t.deliveryID, l.current.id)
	case l.arriving:
	case !t.hasID:
		return failf(invalidField, "the first transfer of a delivery has no delivery-id")
	case l.credit == 0:
		l.session.forceDetach(l.handle, failf(transferLimit, "a message was sent to %s without credit", l.address))
		return nil
	default:
		l.credit--
		l.deliveryCount++
		l.arriving, l.current = true, inboundDelivery{id: t.deliveryID, format: t.format, partial: l.session.conn.server.intake.Begin()}
		l.current.clientSettles = l.clientSettles && !t.settleFirst
	}
	l.current.settled = l.current.settled || t.settled
	if id, _, ok := transactionalState(t.state); ok {
		const longestID = 32 // by the specification; one byte more is enough to tell that it is unknown
		l.current.transacted, l.current.transaction = true, bytes.Clone(id[:min(len(id), longestID+1)])
		l.current.fromJMS = l.current.fromJMS || l.current.size == 0 && message.FromJMS(t.payload)
	}

	if t.aborted {
		l.dropDelivery()
	} else if tooBig := l.checkSize(t); tooBig != nil {
		l.session.conn.transactions[string(l.current.transaction)].setRollbackOnly(tooBig)
		l.session.forceDetach(l.handle, tooBig)
	} else if t.more {
		l.gather(t.payload)
	} else {
		l.put(l.endDelivery(), t.payload)
	}
	l.grantCredit()
	return nil
}

func (l *producerLink) checkSize(t transfer) *failure {
	c := l.session.conn
	if l.current.size+len(t.payload) > c.limits.messageBytes {
		return failureOf(reason.TooBigForManager.Refuse("put to "+l.address, "no message may be over %d bytes", c.limits.messageBytes))
	}
	if l.current.size+len(t.payload) > c.limits.channelBytes {
		return failureOf(reason.TooBigForChannel.Refuse("put to "+l.address, "MAXMSGL of channel %s is %d; raise it with ALTER CHANNEL", c.login.Channel, c.limits.channelBytes))
	}
	if t.more && c.partialBytes+len(t.payload) > c.limits.partialBytes {
		return failf(resourceLimit, "this connection's unfinished messages are over the limit of %d bytes; send fewer at once", c.limits.partialBytes)
	}
	return nil
}

func (l *producerLink) gather(payload []byte) {
	if l.current.maxBytes == 0 {
		settings, _ := l.session.conn.manager.Object(mqsc.FamilyQMgr, "")
		l.current.maxBytes = settings.Int("MAXMSGL")
	}
	l.current.add(payload)
	l.session.conn.partialBytes += len(payload)
}

func (l *producerLink) endDelivery() inboundDelivery {
	ended := l.current
	l.session.conn.partialBytes -= ended.size
	l.arriving, l.current = false, inboundDelivery{}
	return ended
}

func (l *producerLink) dropDelivery() inboundDelivery {
	l.current.partial.Drop()
	return l.endDelivery()
}

func (l *producerLink) close(how closeReason) error {
	c := l.session.conn
	l.closed = true
	if l.unblock != nil {
		close(l.unblock)
	}
	if cut := l.dropDelivery(); cut.transacted {
		c.transactions[string(cut.transaction)].setRollbackOnly(failf(illegalState, "a link ended part way through a message"))
	}
	if l.unconfirmed > 0 {
		c.unlocked(c.confirmed.awaitAll)
		c.answerPuts()
	}
	var err error
	switch {
	case l.coordinator != nil:
		err = l.coordinator.close()
	case l.producer != nil:
		l.producer.Close()
		c.unlocked(func() { err = l.node.release(how.unsubscribes) })
	default:
		l.relay.close()
	}
	return cmp.Or(l.lost, err)
}
