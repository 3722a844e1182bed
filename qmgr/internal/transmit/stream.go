package transmit

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// A queue's STREAMQ gets its copy when a message first reaches the queue: by a put (see plan.go), over a channel, or from the transmission queue.

// addStreaming puts an arriving message on a queue that has a STREAMQ.
func (s *receivingStream) addStreaming(q *queue.Queue, message *arrival, now time.Time) *reason.Error {
	again := route.Again(arrivedRef(message.Message, now), message.Data, message.Note)
	to := route.Destination{Instance: route.Instance{Member: s.config.Self, Queue: q.Definition.Name}, Defaults: &q.Definition.Queue}
	p := s.arrivals.lanes.newPlan(to.Queue, again)
	refusal := p.admit(&route.Copy{To: to, Ref: queue.InGroup(arrivedRef(message.Message, now), "", message.Data), Note: message.Note})
	return s.conclude(&p, message, refusal, now)
}

// conclude carries out the plan for a message that has come for a local queue, unless that has been refused.
func (s *receivingStream) conclude(p *plan, message *arrival, refusal *reason.Error, now time.Time) *reason.Error {
	if refusal == nil {
		p.carryOut(&message.body)
	} else if refusal.Code == reason.QueueFull {
		// Credit follows only the room on the queue itself.
		s.end.noCreditUntil = now.Add(shortestRetry)
	}
	p.done(refusal == nil)
	return refusal
}

// MoveToQueue puts a waiting message on a local queue that has room for it, unless the queue's STREAMQ must have a copy and cannot.
// For that copy it reads the body, without releasing the lock.
func (l *Lane) MoveToQueue(ref xmitq.Ref, q *queue.Queue) error {
	ls := l.lanes
	if q.Definition.Stream == "" || ref.Flags.Has(xmitq.Redistributed) {
		l.Remove(ref)
		q.Add(ref)
		return nil
	}
	data, err := ls.config.Store.Body(ref)
	if err != nil {
		return err
	}
	p := ls.newPlan(q.Definition.Name, route.Again(ref, data, nil))
	refusal := p.stream(q, ref)
	defer p.done(refusal == nil)
	if refusal != nil {
		return refusal
	}
	ls.config.Store.Atomically(func() {
		l.Remove(ref)
		q.Add(ref)
		p.carryOut(&store.Body{Data: data})
	})
	return nil
}

// putCopies puts those of a message that has no producer, in one unit.
func (ls *Lanes) putCopies(name string, message *route.Message, copies []route.Copy) *reason.Error {
	p, body := ls.newPlan(name, message), &store.Body{Data: message.Data}
	refusal := ls.config.Queues.Admit(name, route.Size(message), body.UnsavedBytes())
	if refusal == nil {
		refusal = p.admitAll(copies)
	}
	if refusal == nil {
		ls.config.Store.Atomically(func() { p.carryOut(body) })
	}
	p.done(refusal == nil)
	return refusal
}
