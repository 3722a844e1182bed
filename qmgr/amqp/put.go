package amqp

import (
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/intake"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// put acts on a delivery whose last frame has come.
func (l *producerLink) put(a inboundDelivery, last []byte) {
	data, turn := l.join(&a, last)
	defer func() { turn.End() }() // unless it has been passed on
	if l.closed {
		return
	}
	var in *transaction
	var refused *failure
	switch {
	case l.coordinator != nil && a.notKept != nil:
		refused = failureOf(a.notKept)
	case l.coordinator != nil:
		turn.Pass().End() // a discharge may wait long
		refused = l.coordinator.control(a, data)
	case a.transacted:
		in, refused = l.session.conn.transaction(a.transaction)
		if refused == nil {
			refused = l.putMessage(a, in, data, &turn)
		}
	default:
		refused = l.putMessage(a, nil, data, &turn)
	}
	if refused == nil {
		return
	}
	l.refused = true
	// JMS does not wait for the outcome of a send in a transaction, so only the commit can report it.
	if a.fromJMS || message.FromJMS(data) {
		in.setRollbackOnly(refused)
	}
	if !a.settled {
		l.session.reject(a, in, refused)
		return
	}
	// A delivery that the client has settled can have no outcome, so the link is closed to let it know.
	in.setRollbackOnly(refused)
	l.session.forceDetach(l.handle, refused)
}

func (l *producerLink) putMessage(a inboundDelivery, in *transaction, data []byte, turn *intake.Turn) *failure {
	if l.refused && l.stopAtRefusal {
		return failf(preconditionFailed, "put to %s refused: an earlier message on this link was refused", l.address)
	}
	if a.notKept != nil {
		return failureOf(a.notKept)
	}
	if a.format != 0 {
		return failf(notImplemented, "put to %s refused: message format %#x is not supported", l.address, a.format)
	}
	parsed, err := message.Parse(data)
	if err != nil {
		return failf(decodeError, "put to %s refused: the message is malformed: %v", l.address, err)
	}
	if refused := l.checkUserID(&parsed); refused != nil {
		return refused
	}
	producer := l.producer
	if producer == nil {
		var refused *failure
		producer, refused = l.relay.open(l.session.conn, &parsed, l.routing)
		if refused != nil {
			return refused
		}
	}
	m := l.describe(&parsed, data)
	if in != nil {
		err = l.stage(a, in, producer, m, turn.Pass())
	} else {
		err = l.submit(a, producer, m, turn.Pass())
	}
	if err == nil {
		return nil
	}
	if code := reason.Of(err); l.producer == nil && (code == reason.UnknownObject || code == reason.NotAuthorized) {
		l.relay.drop(0) // drop the dead producer, so that the next message opens it afresh
	}
	return failureOf(err)
}

func (l *producerLink) describe(parsed *message.Message, data []byte) qmgr.Message {
	now := time.Now()
	m := qmgr.Message{Data: data, Spare: true, Priority: qmgr.PriorityAsQueue, TTL: parsed.Lifetime(now), Due: parsed.Due(now), Group: parsed.Group}
	m.OnCredit = l.producer != nil
	if l.routing == qmgr.AnyRouting {
		m.Routing = routingOf(parsed)
	}
	m.DuplicateID, m.MessageID = parsed.IDs()
	m.Retain = parsed.AsksToBeRetained()
	if parsed.ChoseDelivery {
		m.Persistence = qmgr.NonPersistent
		if parsed.Durable {
			m.Persistence = qmgr.Persistent
		}
		if !l.queuePriority {
			m.Priority = parsed.Priority
		}
	}
	return m
}

// routingOf returns what a message's annotations say that it is for.
func routingOf(m *message.Message) qmgr.Routing {
	switch topic, says := m.ForTopic(); {
	case !says:
		return qmgr.AnyRouting
	case topic:
		return qmgr.Multicast
	}
	return qmgr.Anycast
}

// submit starts a put, which the writer answers once it is safe.
func (l *producerLink) submit(a inboundDelivery, producer *qmgr.Producer, m qmgr.Message, turn intake.Turn) (err error) {
	c := l.session.conn
	put := pendingPut{link: l, id: a.id, settled: a.settled, clientSettles: a.clientSettles, size: len(m.Data)}
	l.unconfirmed++
	c.unlocked(func() {
		c.confirmed.reserve(put.size)
		err = producer.Put(c.ctx, m, func(err error) {
			turn.End()
			c.confirmed.add(put, err)
			c.wakeWriter()
		})
		if err != nil {
			turn.End()
			c.confirmed.release(put.size)
		}
	})
	if err != nil {
		l.unconfirmed--
	}
	return err
}

// stage puts within a transaction, and answers at once: only the commit promises anything.
func (l *producerLink) stage(a inboundDelivery, in *transaction, producer *qmgr.Producer, m qmgr.Message, turn intake.Turn) (err error) {
	c := l.session.conn
	c.unlocked(func() {
		err = producer.PutIn(c.ctx, in.unit, m)
		// It is answered at once, so only its turn keeps the client from outrunning the disk.
		c.server.intake.EndAfterCommit(turn)
	})
	if err == nil && !a.settled {
		l.session.answer(a.id, a.id, a.clientSettles, in.state(stateAccepted))
	}
	return err
}
