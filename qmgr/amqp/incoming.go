package amqp

import (
	"bytes"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const (
	// producerCredit is how many messages a link may have sent and not yet had answered.
	producerCredit = 1024
	// Frames are joined into chunks of about this size, so that tiny frames cost no more than their bytes.
	chunkBytes = 32 << 10
)

type transfer struct {
	handle, deliveryID, format uint32
	hasID                      bool
	settled, more, aborted     bool
	payload                    []byte
}

func readTransfer(f *frame) (transfer, error) {
	t := transfer{handle: f.fields.RequiredUint(), payload: f.payload}
	t.deliveryID, t.hasID = f.fields.OptionalUint()
	f.fields.Skip(1) // delivery-tag
	t.format = f.fields.Uint(0)
	t.settled, t.more = f.fields.Bool(), f.fields.Bool()
	f.fields.Skip(1) // rcv-settle-mode
	state, _, hasState := f.fields.Next().Described()
	f.fields.Skip(1) // resume
	t.aborted = f.fields.Bool()
	if hasState && (state < codec.Received || state > codec.Modified) {
		return t, failf(notImplemented, "a transfer is part of a transaction, and transactions are not supported")
	}
	return t, malformed("transfer", &f.fields)
}

// arrival is a delivery whose frames are being gathered.
type arrival struct {
	id, format uint32
	settled    bool
	chunks     [][]byte
	size       int
}

// incoming is a link on which the client puts.
type incoming struct {
	session       *session
	handle        uint32
	address       string
	producer      *qmgr.Producer
	stopAtRefusal bool
	queuePriority bool

	deliveryCount, credit uint32
	unconfirmed           uint32
	arriving              bool
	arrival               arrival
	refused, closed       bool
	lost                  error // why a put that the client had already settled did not reach the disk
}

func (s *session) attachIncoming(a *attach) *failure {
	target, refused := readTerminus(a.target, codec.Target)
	if refused != nil {
		return refused
	}
	producer, err := s.conn.manager.OpenProducer(target.address)
	if err != nil {
		return failureOf(err)
	}
	l := &incoming{
		session: s, handle: a.handle, address: target.address, producer: producer, deliveryCount: a.deliveryCount,
		stopAtRefusal: a.asksFor(StopAtRefusal), queuePriority: a.asksFor(QueuePriority),
	}
	s.links[a.handle] = l
	s.answerAttach(a, codec.Composite(nil, codec.Target).String(target.address).Done())
	l.grantCredit()
	return nil
}

func (l *incoming) flow(f linkFlow) {
	if f.hasCount {
		l.credit = remaining(l.credit, l.deliveryCount, f.deliveryCount)
		l.deliveryCount = f.deliveryCount
	}
	l.grantCredit()
	if f.echo {
		l.sendFlow()
	}
}

// grantCredit tops the credit up once half of it has been used and answered.
func (l *incoming) grantCredit() {
	if !l.closed && l.credit+l.unconfirmed <= producerCredit/2 {
		l.credit = producerCredit - l.unconfirmed
		l.sendFlow()
	}
}

func (l *incoming) sendFlow() {
	l.session.send(l.session.composeFlow().Uint(l.handle).Uint(l.deliveryCount).Uint(l.credit))
}

// receive takes one frame of a delivery. An error ends the connection.
func (l *incoming) receive(t transfer) error {
	switch {
	case l.lost != nil:
		l.session.dismiss(l.handle, failureOf(l.lost))
		return nil
	case l.arriving && t.hasID && t.deliveryID != l.arrival.id:
		return failf(notAllowed, "delivery %d began before delivery %d had ended", t.deliveryID, l.arrival.id)
	case l.arriving:
	case !t.hasID:
		return failf(invalidField, "the first transfer of a delivery has no delivery-id")
	case l.credit == 0:
		l.session.dismiss(l.handle, failf(transferLimit, "a message was sent to %s without credit", l.address))
		return nil
	default:
		l.credit--
		l.deliveryCount++
		l.arriving, l.arrival = true, arrival{id: t.deliveryID, format: t.format}
	}
	l.arrival.settled = l.arrival.settled || t.settled

	if t.aborted {
		l.endArrival()
	} else if tooBig := l.checkSize(t); tooBig != nil {
		l.session.dismiss(l.handle, tooBig)
	} else if t.more {
		l.gather(t.payload)
	} else {
		whole := l.endArrival()
		l.put(whole, bytes.Join(append(whole.chunks, t.payload), nil))
	}
	l.grantCredit()
	return nil
}

func (l *incoming) checkSize(t transfer) *failure {
	c := l.session.conn
	if l.arrival.size+len(t.payload) > c.limits.messageBytes {
		return failureOf(reason.TooBigForManager.Refuse("put to "+l.address, "no message may be over %d bytes", c.limits.messageBytes))
	}
	if t.more && c.partialBytes+len(t.payload) > c.limits.partialBytes {
		return failf(resourceLimit, "this connection's unfinished messages are over the limit of %d bytes; send fewer at once", c.limits.partialBytes)
	}
	return nil
}

func (l *incoming) gather(payload []byte) {
	a := &l.arrival
	if len(a.chunks) == 0 || len(a.chunks[len(a.chunks)-1]) >= chunkBytes {
		a.chunks = append(a.chunks, nil)
	}
	last := &a.chunks[len(a.chunks)-1]
	*last = append(*last, payload...)
	a.size += len(payload)
	l.session.conn.partialBytes += len(payload)
}

func (l *incoming) endArrival() arrival {
	ended := l.arrival
	l.session.conn.partialBytes -= ended.size
	l.arriving, l.arrival = false, arrival{}
	return ended
}

func (l *incoming) put(a arrival, data []byte) {
	m, refused := l.prepare(a.format, data)
	if refused != nil {
		l.refuse(a.id, a.settled, refused)
		return
	}
	c := l.session.conn
	put := pendingPut{link: l, id: a.id, settled: a.settled, size: len(data)}
	l.unconfirmed++
	var err error
	c.unlocked(func() {
		c.confirmed.reserve(put.size)
		err = l.producer.Put(c.ctx, m, func(err error) {
			c.confirmed.add(put, err)
			c.wakeWriter()
		})
		if err != nil {
			c.confirmed.release(put.size)
		}
	})
	if err != nil {
		l.unconfirmed--
		l.refuse(a.id, a.settled, failureOf(err))
	}
}

func (l *incoming) prepare(format uint32, data []byte) (qmgr.Message, *failure) {
	if l.refused && l.stopAtRefusal {
		return qmgr.Message{}, failf(preconditionFailed, "put to %s refused: an earlier message on this link was refused", l.address)
	}
	if format != 0 {
		return qmgr.Message{}, failf(notImplemented, "put to %s refused: message format %#x is not supported", l.address, format)
	}
	parsed, err := message.Parse(data)
	if err != nil {
		return qmgr.Message{}, failf(decodeError, "put to %s refused: the message is malformed: %v", l.address, err)
	}
	m := qmgr.Message{Data: data, Priority: qmgr.PriorityAsQueue, TTL: parsed.Lifetime(time.Now()), Group: parsed.Group}
	if parsed.HasHeader {
		m.Persistence = qmgr.NonPersistent
		if parsed.Durable {
			m.Persistence = qmgr.Persistent
		}
		if !l.queuePriority {
			m.Priority = parsed.Priority
		}
	}
	return m, nil
}

// refuse rejects a delivery. One that the client has already settled can have
// no outcome, so the link is closed to let the client know.
func (l *incoming) refuse(id uint32, settled bool, why *failure) {
	l.refused = true
	if settled {
		l.session.dismiss(l.handle, why)
		return
	}
	l.session.reject(id, why)
}

func (l *incoming) close() error {
	c := l.session.conn
	l.closed = true
	l.endArrival()
	if l.unconfirmed > 0 {
		c.unlocked(c.confirmed.awaitAll)
		c.answerPuts()
	}
	l.producer.Close()
	return l.lost
}
