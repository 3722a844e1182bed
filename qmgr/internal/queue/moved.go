package queue

import "github.com/siding-mq/siding/xmitq"

// movedWindow is how many redistributed messages may wait on a queue for its
// consumers. The rest of a backlog stays where it is, for a later taker to share.
const movedWindow = 4096

// Spare returns how many more redistributed messages the queue has room for.
func (q *Queue) Spare() int { return max(0, min(q.Room(), movedWindow-q.moved)) }

// HasMoved reports whether Spare may rise as messages are taken.
func (q *Queue) HasMoved() bool { return q.moved > 0 }

// resetWindow follows a change of selectors. What came for a consumer that has
// gone must not keep out what the others want.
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

// Holds is as IsReady, but is also true of a message that is not due yet.
func (q *Queue) Holds(ref xmitq.Ref) bool { return q.IsReady(ref) || q.delayed.index(ref) >= 0 }

// MoveOut takes a message that it Holds off the queue for redistribution. The caller stores it elsewhere.
func (q *Queue) MoveOut(ref xmitq.Ref) xmitq.Ref {
	if current, ready := q.ready.Get(ref.Order); ready {
		ref = current
	}
	ref = q.take(ref)
	ref.Flags |= xmitq.Redistributed
	q.status.MovedOut++
	q.announceRoom()
	return ref
}

// MoveBack returns to its place a message that its taker did not take, even if the queue has filled meanwhile.
func (q *Queue) MoveBack(ref xmitq.Ref) {
	ref.Flags &^= xmitq.Redistributed | xmitq.Drained
	q.status.MovedOut -= min(1, q.status.MovedOut)
	q.arrive(ref)
}
