package queue

import (
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/xmitq"
)

// Stage keeps room for a put of a unit of work.
func (q *Queue) Stage() { q.staged++ }

// Unstage gives that room back, and reports whether the queue is still there to put to.
func (q *Queue) Unstage() bool {
	if q.doomed {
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

// Enlist hands a delivery over to a unit of work, and reports whether the consumer held it. The caller holds the lock.
func (c *Consumer) Enlist(id uint64, outcome Outcome) (Enlisted, bool) {
	ref, held := c.held[id]
	if held {
		delete(c.held, id)
		c.queue.enlisted[id] = ref
	}
	return Enlisted{c.queue, id, outcome}, held
}

// End applies the outcome, or on a rollback counts a failed attempt.
func (e Enlisted) End(commit bool) {
	if !commit {
		e.outcome = Failed
	}
	if ref, waits := e.queue.enlisted[e.id]; waits {
		delete(e.queue.enlisted, e.id)
		e.queue.settle(ref, e.outcome)
	}
}

// Doom starts the deletion of a temporary queue, whoever has it open: it takes no
// more, its consumers are ended, and what they and units of work hold of it is deleted.
func (q *Queue) Doom() {
	q.doomed, q.staged = true, 0
	for c := range q.consumers {
		q.discardUnsettled(c.held)
		c.wake()
	}
	q.discardUnsettled(q.enlisted)
}

// discardUnsettled empties a set of deliveries from a temporary queue that is being deleted.
func (q *Queue) discardUnsettled(deliveries map[uint64]xmitq.Ref) {
	for _, ref := range deliveries {
		q.unsettled--
		q.set.Discard(ref, discard.TemporaryEnded)
		q.set.store.CommitLazily()
	}
	clear(deliveries)
	q.endLease()
}
