package amqp

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	takeAtOnce = 256
	// transferBytes is room for a frame header and the longest transfer performative sent here.
	transferBytes = 64
)

// outgoing is a link on which the client gets or browses.
type outgoing struct {
	session         *session
	handle          uint32
	consumer        *qmgr.Consumer
	browse          bool
	presettled      bool
	reportEmpty     bool
	maxMessageBytes uint64       // the client's limit; 0 for none
	defaultOutcome  qmgr.Outcome // of a delivery that ends without one
	stop            chan struct{}

	deliveryCount, credit uint32
	drain                 bool // the client is waiting to hear that its credit is used up
	emptyReported         bool
	stalled, closed       bool
	unsettled             int
	ending                *failure // why the link will close, once nothing is unsettled

	taken      []qmgr.Delivery // not yet begun
	sending    bool            // a delivery has frames to go
	current    departure
	headBuffer []byte
}

// departure is a delivery being cut into frames: what is left of it is head, then tail.
type departure struct {
	id         uint32
	message    uint64
	head, tail []byte
}

func (s *session) attachOutgoing(a *attach) *failure {
	source, refused := readTerminus(a.source, codec.Source)
	if refused != nil {
		return refused
	}
	consumer, err := s.conn.manager.OpenConsumer(source.address, qmgr.ConsumerOptions{Browse: source.browse})
	if err != nil {
		return failureOf(err)
	}
	l := &outgoing{
		session: s, handle: a.handle, consumer: consumer, browse: source.browse,
		presettled:      a.sendMode == sendSettled || source.browse && a.sendMode == sendMixed,
		reportEmpty:     a.asksFor(ReportEmpty),
		maxMessageBytes: a.maxMessageBytes,
		defaultOutcome:  qmgr.Failed,
		stop:            make(chan struct{}),
	}
	if outcome, ok := readOutcome(source.defaultOutcome); ok {
		l.defaultOutcome = outcome
	}
	mode := "move"
	if l.browse {
		mode = "copy"
	}
	s.links[a.handle] = l
	s.answerAttach(a, codec.Composite(nil, codec.Source).String(source.address).Null().Null().Null().Null().Null().
		Symbol(mode).Null().Value(source.defaultOutcome).Done())
	s.conn.workers.Go(l.watch)
	return nil
}

// watch delivers when the queue says so. The writer cannot do this: it may be
// stuck behind a slow client, while other consumers wait for the turn to pass on.
func (l *outgoing) watch() {
	c := l.session.conn
	for {
		select {
		case <-l.stop:
			return
		case <-l.consumer.Ready():
		}
		c.mu.Lock()
		if !l.deliver() && !l.closed {
			l.take(0)
		}
		c.mu.Unlock()
	}
}

func (l *outgoing) flow(f linkFlow) {
	if f.hasCredit {
		l.credit = remaining(f.credit, f.deliveryCount, l.deliveryCount)
	}
	if uint64(len(l.taken)) > uint64(l.credit) {
		l.giveBack(int(l.credit))
	}
	l.drain = f.drain
	l.deliver()
	if f.echo && !l.closed {
		l.session.send(l.composeFlow(f.drain))
	}
}

func (l *outgoing) composeFlow(drain bool) codec.Builder {
	return l.session.composeFlow().Uint(l.handle).Uint(l.deliveryCount).Uint(l.credit).Null().Bool(drain)
}

// deliver sends until credit, room or messages run out, and reports whether it was messages.
func (l *outgoing) deliver() (empty bool) {
	s := l.session
	for !l.closed && !empty && (l.sending || l.credit > 0 && l.ending == nil) {
		switch {
		case s.clientWindow == 0 || !s.conn.mayDeliver():
			if !l.stalled {
				l.stalled, s.conn.stalled = true, append(s.conn.stalled, l)
			}
			return false
		case l.sending:
			l.sendFrame(s.conn.compose(codec.Transfer).Uint(l.handle).Uint(l.current.id).Null().Null())
		case len(l.taken) > 0:
			l.begin()
		default:
			empty = !l.take(int(min(l.credit, s.clientWindow, takeAtOnce)))
		}
	}
	if l.closed {
		return empty
	}
	if empty && l.reportEmpty && !l.emptyReported && l.ending == nil {
		l.emptyReported = true
		s.send(l.composeFlow(false).Bool(false).Value(codec.Map(nil).Symbol(ReportEmpty).Uint(l.deliveryCount).Done()))
	}
	if l.drain {
		l.deliveryCount += l.credit
		l.credit, l.drain = 0, false
		s.send(l.composeFlow(true))
	}
	return empty
}

// take asks the queue for messages, and reports whether it gave any.
func (l *outgoing) take(limit int) bool {
	deliveries, err := l.consumer.Take(limit)
	l.taken = append(l.taken, deliveries...)
	if err != nil {
		l.end(failureOf(err))
	}
	return len(deliveries) > 0
}

// end closes the link, but lets the client first settle what it holds, which
// would otherwise be delivered again.
func (l *outgoing) end(why *failure) {
	l.giveBack(0)
	l.taken, l.ending = nil, why
	l.endIfSettled()
}

func (l *outgoing) endIfSettled() {
	if l.ending != nil && l.unsettled == 0 && !l.sending && !l.closed {
		l.session.dismiss(l.handle, l.ending)
	}
}

// begin sends the first frame of the next message.
func (l *outgoing) begin() {
	s, d := l.session, l.taken[0]
	head, tail := message.Restamp(l.headBuffer[:0], d.Data, stampOf(d))
	if size := uint64(len(head) + len(tail)); l.maxMessageBytes > 0 && size > l.maxMessageBytes {
		l.end(failf(messageSizeExceeded, "the next message has %d bytes and this link's max-message-size is %d; it stays on the queue", size, l.maxMessageBytes))
		return
	}
	// The outbox copies a short head at once, and borrows a long one, which so cannot be reused.
	if l.headBuffer = nil; len(head) < copyBelowBytes {
		l.headBuffer = head
	}
	l.taken[0], l.taken = qmgr.Delivery{}, l.taken[1:]
	l.sending, l.current = true, departure{id: s.nextDeliveryID, message: d.ID, head: head, tail: tail}
	s.nextDeliveryID++
	l.deliveryCount++
	l.credit--
	l.emptyReported = false

	var tag [4]byte
	binary.BigEndian.PutUint32(tag[:], l.current.id)
	const messageFormat = 0
	if !l.presettled && !l.browse {
		s.unsettled[l.current.id] = unsettled{link: l, message: d.ID}
		l.unsettled++
	}
	l.sendFrame(s.conn.compose(codec.Transfer).Uint(l.handle).Uint(l.current.id).Binary(tag[:]).Uint(messageFormat))
}

// sendFrame completes a transfer performative from its settled field on, and sends it with as much as fits.
func (l *outgoing) sendFrame(transfer codec.Builder) {
	s, d := l.session, &l.current
	room := s.conn.frameBytes - transferBytes
	head := d.head[:min(len(d.head), room)]
	tail := d.tail[:min(len(d.tail), room-len(head))]
	d.head, d.tail = d.head[len(head):], d.tail[len(tail):]
	l.sending = len(d.head)+len(d.tail) > 0

	s.send(transfer.Bool(l.presettled).Bool(l.sending), head, tail)
	s.nextOutgoingID++
	s.clientWindow--
	if !l.sending {
		if l.presettled && !l.browse {
			l.consumer.Settle(d.message, qmgr.Accepted)
		}
		*d = departure{}
		l.endIfSettled()
	}
}

func stampOf(d qmgr.Delivery) message.Stamp {
	stamp := message.Stamp{Durable: d.Persistent, Priority: d.Priority, DeliveryCount: d.Attempts}
	if d.MaybeDelivered {
		stamp.DeliveryCount = max(d.Attempts, 1)
	}
	if !d.Expiry.IsZero() {
		stamp.TTL = max(time.Until(d.Expiry), time.Millisecond)
	}
	if dead := d.Dead; dead != nil {
		stamp.Dead = &message.Dead{
			Reason: int(dead.Reason), ReasonName: dead.Reason.Name(),
			Queue: dead.Queue, QueueManager: dead.QueueManager, Time: dead.Time,
		}
	}
	return stamp
}

// giveBack returns to the queue all but the first keep of the messages not yet
// begun. A browser holds on to them, as it would not be given them again.
func (l *outgoing) giveBack(keep int) {
	if l.browse {
		return
	}
	for _, d := range l.taken[keep:] {
		l.consumer.Settle(d.ID, qmgr.Released)
	}
	l.taken = slices.Delete(l.taken, keep, len(l.taken))
}

func (l *outgoing) close() error {
	s := l.session
	l.closed = true
	close(l.stop)
	if l.stalled {
		s.conn.stalled = slices.DeleteFunc(s.conn.stalled, func(other *outgoing) bool { return other == l })
	}
	l.giveBack(0)
	if l.sending && !l.browse { // the client never had the whole of it
		delete(s.unsettled, l.current.id)
		l.consumer.Settle(l.current.message, qmgr.Released)
	}
	for _, id := range s.unsettledFrom(s.nextDeliveryID, func(_ uint32, u unsettled) bool { return u.link == l }) {
		s.conclude(id, nil)
	}
	return l.consumer.Close()
}
