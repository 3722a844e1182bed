package queue

import (
	"github.com/siding-mq/siding/xmitq"
)

// HasGroup reports whether a message group has messages or an owner here.
func (q *Queue) HasGroup(number uint32) bool { return q.group(number) != nil }

// WholeGroup reports whether a group could leave in one unit of work: none of it has been delivered, all of
// it is due, and it has no more than MAXUMSGS messages. It also returns the size of the largest.
func (q *Queue) WholeGroup(number uint32) (largest int, mayLeave bool) {
	g := q.group(number)
	if g == nil || g.begun || g.owner != nil || g.delayed+g.unsettled > 0 {
		return 0, false
	}
	return int(g.largest), g.ready+len(g.arriving) <= q.set.catalog.Manager.MaxUncommitted
}

// GroupLen counts the messages that MoveGroupOut would return.
func (q *Queue) GroupLen(number uint32) int {
	g := q.group(number)
	return g.ready + len(g.arriving)
}

// MoveGroupOut takes a WholeGroup off the queue, in its order. The caller stores the messages elsewhere.
func (q *Queue) MoveGroupOut(number uint32) (refs []xmitq.Ref) {
	g := q.group(number)
	for order, found := g.next(0); found; order, found = g.next(order) {
		ref, _ := q.ready.Get(order)
		refs = append(refs, q.take(ref))
	}
	q.changeGroup(number, func(g *group) {
		q.arriving -= len(g.arriving)
		refs, g.arriving = append(refs, g.arriving...), nil
	})
	for _, ref := range refs {
		q.status.MovedOut++
		q.left(ref)
	}
	return refs
}

// noteArriving lists a message of a group until it is on disk, so that the group can leave without waiting for that.
func (q *Queue) noteArriving(ref xmitq.Ref) {
	q.changeGroup(ref.Group, func(g *group) {
		g.arriving, g.largest = append(g.arriving, ref), max(g.largest, ref.Size)
	})
}

// noteArrived is false for a message that has left with its group since noteArriving.
func (q *Queue) noteArrived(ref xmitq.Ref) (isHere bool) {
	isHere = ref.Group == 0
	q.changeGroup(ref.Group, func(g *group) {
		isHere = len(g.arriving) > 0 && g.arriving[0].Order == ref.Order
		if isHere {
			g.arriving = g.arriving[1:]
		}
		if len(g.arriving) == 0 {
			g.arriving = nil
		}
	})
	return isHere
}
