package queue

import "github.com/siding-mq/siding/xmitq"

// movedWindow is how many redistributed messages may wait on a queue for its
// consumers. The rest of a backlog stays where it is, for a later taker to share.
const movedWindow = 4096

// RoomToMoveIn returns how many more redistributed messages the queue has room for.
func (q *Queue) RoomToMoveIn() int {
	return max(0, min(q.Room(), q.addressRoom(), movedWindow-q.moved))
}

// HasMoved reports whether redistributed messages wait here, so that RoomToMoveIn may rise as they are taken.
func (q *Queue) HasMoved() bool { return q.moved > 0 }

// resetWindow starts the count against movedWindow afresh, when the last consumer with some selector has gone.
// Otherwise the messages that were moved here for it would keep out those that the other consumers want.
func (q *Queue) resetWindow() {
	q.moved, q.movedFrom = 0, q.set.store.NextID()
	q.announceRoom()
}

// Ready counts the messages that a consumer could take now.
func (q *Queue) Ready() int { return q.ready.Len() }

// IsReady reports whether a message is still there to be taken.
func (q *Queue) IsReady(ref xmitq.Ref) bool {
	_, ready := q.ready.Get(ref.Order)
	return ready
}

// Page returns up to limit ready messages, from a place in their order.
func (q *Queue) Page(from xmitq.Order, limit int) []xmitq.Ref { return q.ready.Page(from, limit) }

// Contains reports whether a message is on the queue, either ready or not due yet.
func (q *Queue) Contains(ref xmitq.Ref) bool { return q.IsReady(ref) || q.delayed.has(ref) }

// MoveOut takes a message that the queue Contains off it, for redistribution. The caller stores it elsewhere.
func (q *Queue) MoveOut(ref xmitq.Ref) xmitq.Ref {
	if current, ready := q.ready.Get(ref.Order); ready {
		ref = current
	}
	ref = q.take(ref)
	ref.Flags |= xmitq.Redistributed
	q.status.MovedOut++
	q.left(ref)
	return ref
}

// MoveBack returns to its place a message that its taker did not take, even if the queue has filled meanwhile.
func (q *Queue) MoveBack(ref xmitq.Ref) {
	ref.Flags &^= xmitq.Redistributed | xmitq.Drained
	q.status.MovedOut -= min(1, q.status.MovedOut)
	q.status.Left -= min(1, q.status.Left)
	q.arrive(ref)
}
