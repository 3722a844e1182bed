package queue

import (
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/xmitq"
)

// Stage keeps room for a put of a unit of work.
func (q *Queue) Stage() { q.staged++ }

// Unstage gives that room back, and reports whether the queue is still there to put to.
func (q *Queue) Unstage() bool {
	if q.deleting {
		return false
	}
	q.staged--
	q.announceRoom()
	return true
}

// Enlisted is a delivery whose outcome waits for a unit of work.
type Enlisted struct {
	queue   *Queue
	id      uint64
	outcome Outcome
}

// Enlist hands a delivery over to a unit of work, and reports false if the consumer
// has no such unsettled delivery. The caller holds the lock.
func (c *Consumer) Enlist(id uint64, outcome Outcome) (Enlisted, bool) {
	ref, delivered := c.unsettled[id]
	if delivered {
		delete(c.unsettled, id)
		c.queue.enlisted[id] = ref
	}
	return Enlisted{c.queue, id, outcome}, delivered
}

// End applies the outcome, or on a rollback counts a failed attempt.
func (e Enlisted) End(commit bool) {
	if !commit {
		e.outcome = Failed
	}
	if ref, waiting := e.queue.enlisted[e.id]; waiting {
		delete(e.queue.enlisted, e.id)
		e.queue.settle(ref, e.outcome)
	}
}

// BeginDelete starts the deletion of a temporary queue, whoever has it open. It takes no more puts, and its
// consumers are ended. From then on Clear also deletes the messages that are unsettled or in a unit of work.
func (q *Queue) BeginDelete() {
	q.deleting, q.staged = true, 0
	for c := range q.consumers {
		c.wake()
	}
}

// discardUnsettled deletes up to limit of the messages that have been delivered, and returns how many.
func (q *Queue) discardUnsettled(limit int, why discard.Reason) (count int) {
	discardFrom := func(deliveries map[uint64]xmitq.Ref) {
		for id, ref := range deliveries {
			if count == limit {
				return
			}
			delete(deliveries, id)
			q.unsettled.Remove(ref.Order)
			q.discard(ref, why)
			q.noteSettled(ref)
			count++
		}
	}
	for c := range q.consumers {
		discardFrom(c.unsettled)
	}
	discardFrom(q.enlisted)
	q.endLease()
	return count
}
