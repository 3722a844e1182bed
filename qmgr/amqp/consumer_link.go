package amqp

import (
	"errors"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// consumerLink is a link on which the client gets or browses.
type consumerLink struct {
	session         *session
	handle          uint32
	consumer        *qmgr.Consumer
	node            node
	browse          bool
	temporary       bool // its queue is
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
	current    outboundDelivery
	headBuffer []byte
}

func (s *session) attachConsumer(a *attach) *failure {
	var made node
	var source terminus
	var consumer *qmgr.Consumer
	var err error
	s.conn.unlocked(func() {
		if source, consumer, err = made.openSource(s.conn, a); err != nil {
			err = errors.Join(err, made.release(false))
		}
	})
	if err != nil {
		return failureOf(err)
	}
	l := &consumerLink{
		session: s, handle: a.handle, consumer: consumer, node: made, browse: source.browse,
		presettled:      a.sendMode == sendSettled || source.browse && a.sendMode == sendMixed,
		reportEmpty:     a.asksFor(ReportEmpty),
		maxMessageBytes: a.maxMessageBytes,
		defaultOutcome:  qmgr.Failed,
		stop:            make(chan struct{}),
	}
	queue, _ := s.conn.manager.Object(mqsc.FamilyQueue, consumer.QueueName())
	l.temporary = queue.Text("DEFTYPE") == "TEMPDYN"
	if outcome, ok := readOutcome(source.defaultOutcome); ok {
		l.defaultOutcome = outcome
	}
	s.links[a.handle] = l
	s.answerAttach(a, source.encode(codec.Source), nil)
	s.conn.workers.Go(l.watch)
	return nil
}

// watch delivers when the queue says so. The writer cannot do this: it may be
// stuck behind a slow client, while other consumers wait for the turn to pass on.
func (l *consumerLink) watch() {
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

func (l *consumerLink) flow(f linkFlow) {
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

func (l *consumerLink) composeFlow(drain bool) codec.Builder {
	return l.session.composeFlow().Uint(l.handle).Uint(l.deliveryCount).Uint(l.credit).Null().Bool(drain)
}

// deliver sends until credit, room or messages run out, and reports whether it was messages.
func (l *consumerLink) deliver() (empty bool) {
	s := l.session
	for !l.closed && !empty && (l.sending || l.credit > 0 && l.ending == nil && !l.isPaused()) {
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
			empty = !l.take(int(min(l.credit, s.clientWindow)))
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
func (l *consumerLink) take(limit int) bool {
	deliveries, err := l.consumer.Take(limit)
	l.taken = append(l.taken, deliveries...)
	if err != nil {
		l.end(failureOf(err))
	}
	return len(deliveries) > 0
}

// end closes the link, but lets the client first settle what it holds, which
// would otherwise be delivered again. One that has lost its right may not keep them.
func (l *consumerLink) end(why *failure) {
	l.giveBack(0)
	l.taken, l.ending = nil, why
	if l.session.conn.withholds(why) {
		return
	}
	if why.reason == reason.NotAuthorized && !l.closed {
		l.session.forceDetach(l.handle, why)
	}
	l.endIfSettled()
}

func (l *consumerLink) endIfSettled() {
	if l.ending != nil && l.unsettled == 0 && !l.sending && !l.closed {
		l.session.forceDetach(l.handle, l.ending)
	}
}

// giveBack returns to the queue the messages that were taken and not yet sent, except the first
// keep. A browser keeps them all, as it would not be given them again.
func (l *consumerLink) giveBack(keep int) {
	if l.browse {
		return
	}
	for _, d := range l.taken[keep:] {
		l.consumer.Settle(d.ID, qmgr.Released)
	}
	l.taken = slices.Delete(l.taken, keep, len(l.taken))
}

func (l *consumerLink) close(how closeReason) error {
	s := l.session
	l.closed = true
	close(l.stop)
	if l.stalled {
		s.conn.stalled = slices.DeleteFunc(s.conn.stalled, func(other *consumerLink) bool { return other == l })
	}
	l.giveBack(0)
	if l.sending && !l.browse { // the client never had the whole of it
		delete(s.unsettled, l.current.id)
		l.consumer.Settle(l.current.message, qmgr.Released)
	}
	for _, id := range s.unsettledFrom(s.nextDeliveryID, func(_ uint32, u unsettled) bool { return u.link == l }) {
		l.returnUnsettled(s.unsettled[id].message, how.cause)
		delete(s.unsettled, id)
	}
	return errors.Join(l.consumer.Close(), l.node.release(how.unsubscribes))
}
