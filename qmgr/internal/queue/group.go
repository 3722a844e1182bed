package queue

import (
	"cmp"
	"container/list"
	"maps"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/xmitq"
)

// A message group belongs to the consumer that was first given one of its messages, until that one leaves or the group is closed.
//
// Only a group's first ready message, its head, is listed: among its owner's heads, or among the queue's free ones. So
// a consumer that takes anything never meets another's messages, and no change costs by the length of a group.
// A consumer with a scanner does meet them. It notes only where it began to skip, and is led on from there when it may.

// maxIdleGroups bounds the groups, of all queues together, that have an owner and no message. Forgetting one cannot change any order.
const maxIdleGroups = 1 << 17

// group is what a queue knows of a message group. It is forgotten when it has neither a message nor an owner.
type group struct {
	queue  *Queue
	number uint32
	owner  *Consumer
	// head is zero unless it is listed.
	head xmitq.Order

	// These count its messages. Of the delayed ones, retrying wait out a redelivery delay.
	ready, delayed, retrying, unsettled int
	// arriving has those that are not yet on disk.
	arriving []xmitq.Ref
	// largest is the size of the largest message that it has had.
	largest uint32
	// begun means that a consumer may have had one of its messages, and closed that the last to be delivered closes it.
	begun, closed bool

	// skippedFrom has, for a consumer with a scanner, the place from which it must look at the group again.
	skippedFrom map[*Consumer]xmitq.Order
	// idle is its place among the set's idle groups.
	idle *list.Element
}

// member is a ready message of a group.
type member struct {
	group uint32
	order xmitq.Order
}

// heads is groups by the order of their heads.
type heads = btree.Map[xmitq.Order, *group]

// groups is a queue's message groups.
type groups struct {
	byNumber map[uint32]*group
	members  *btree.BTreeG[member]
	free     heads
	// owned counts the groups that have an owner. The others count the ready messages that wait for theirs, or for a redelivery.
	owned, behindOwner, behindRetry int
}

func newGroups() *groups {
	before := func(a, b member) bool {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.order, b.order)) < 0
	}
	return &groups{byNumber: map[uint32]*group{}, members: btree.NewBTreeGOptions(before, btree.Options{NoLocks: true})}
}

// InGroup returns the reference to a new message with the mark of its group. The id is read from data unless it is given.
func InGroup(ref xmitq.Ref, id string, data []byte) xmitq.Ref {
	parsed, _ := message.Read(data) // bytes that are not AMQP have no properties
	ref.Group = message.GroupNumber(cmp.Or(id, parsed.Group))
	if ref.Group != 0 && parsed.ClosesGroup() {
		ref.Flags |= xmitq.ClosesGroup
	}
	return ref
}

// group returns one by its number, or nil.
func (q *Queue) group(number uint32) *group {
	if q.groups == nil {
		return nil
	}
	return q.groups.byNumber[number]
}

// freeGroups counts the groups whose next message any consumer may have.
func (q *Queue) freeGroups() int {
	if q.groups == nil {
		return 0
	}
	return q.groups.free.Len()
}

// changeGroup is the only way that a group changes. It does nothing for the number zero.
func (q *Queue) changeGroup(number uint32, change func(*group)) {
	if number == 0 {
		return
	}
	if q.groups == nil {
		q.groups = newGroups()
	}
	g := q.groups.byNumber[number]
	if g == nil {
		g = &group{queue: q, number: number}
		q.groups.byNumber[number] = g
	}
	g.unlist()
	change(g)
	if g.closed && g.unsettled == 0 {
		g.setOwner(nil)
	}
	g.list()
}

func (g *group) heads() *heads {
	if g.owner != nil {
		return &g.owner.heads
	}
	return &g.queue.groups.free
}

func (g *group) setOwner(c *Consumer) {
	if old := g.owner; old != nil && old != c {
		delete(old.owns, g)
	}
	g.owner, g.closed = c, false
	if c != nil {
		c.owns = addGroup(c.owns, g)
	}
}

func addGroup(set map[*group]struct{}, g *group) map[*group]struct{} {
	if set == nil {
		set = map[*group]struct{}{}
	}
	set[g] = struct{}{}
	return set
}

// isBlocked reports whether an earlier message may yet come back, so that nobody may have a later one:
// it waits for its redelivery, or is in a unit of work whose consumer has left.
func (g *group) isBlocked() bool {
	return !g.queue.delivery().IgnoresGroups && (g.retrying > 0 || g.owner == nil && g.unsettled > 0)
}

func (g *group) isOpenTo(c *Consumer) bool { return (g.owner == nil || g.owner == c) && !g.isBlocked() }

// next returns the group's first ready message at or after a place.
func (g *group) next(from xmitq.Order) (order xmitq.Order, found bool) {
	g.queue.groups.members.Ascend(member{g.number, from}, func(m member) bool {
		order, found = m.order, m.group == g.number
		return false
	})
	return order, found
}

// count adds the group to its queue's totals, or with -1 takes it away.
func (g *group) count(n int) {
	all := g.queue.groups
	if g.owner != nil {
		all.owned += n
	}
	if g.retrying > 0 {
		all.behindRetry += n * g.ready
	} else if g.owner != nil {
		all.behindOwner += n * g.ready
	}
}

func (g *group) unlist() {
	g.count(-1)
	if g.head != 0 {
		g.heads().Delete(g.head)
		g.head = 0
	}
	if g.idle != nil {
		g.queue.set.idleGroups.Remove(g.idle)
		g.idle = nil
	}
}

func (g *group) list() {
	g.count(1)
	if head, found := g.next(0); found && !g.isBlocked() {
		g.head = head
		g.heads().Set(head, g)
		if c := g.owner; c != nil && c.waiting && c.scanner == nil {
			c.wake()
		}
	}
	g.leadOn()
	if g.ready+g.delayed+g.unsettled+len(g.arriving) > 0 {
		return
	}
	if g.owner == nil {
		delete(g.queue.groups.byNumber, g.number)
		return
	}
	idle := &g.queue.set.idleGroups
	g.idle = idle.PushBack(g)
	if idle.Len() > maxIdleGroups {
		idle.Front().Value.(*group).release()
	}
}

func (g *group) release() { g.queue.changeGroup(g.number, func(g *group) { g.setOwner(nil) }) }

// leadOn has each consumer that skipped messages of the group, and may now have them, look at the first.
func (g *group) leadOn() {
	for c, from := range g.skippedFrom {
		if order, found := g.next(from); !found {
			delete(g.skippedFrom, c)
			delete(c.skipped, g)
		} else if g.isOpenTo(c) {
			if c.waiting {
				c.wake()
			}
			ref, _ := g.queue.ready.Get(order)
			c.scanner.Again(ref)
		}
	}
}

// mayHave reports whether a consumer with a scanner may be given a message that it has met and, unless unwanted, selects.
func (c *Consumer) mayHave(ref xmitq.Ref, wanted bool) bool {
	g := c.queue.group(ref.Group)
	if g == nil {
		return wanted
	}
	from, hasSkipped := g.skippedFrom[c]
	next, _ := g.next(from)
	switch {
	case !wanted && hasSkipped && next == ref.Order:
		g.skippedFrom[c] = ref.Order + 1
		g.leadOn()
	case !wanted, hasSkipped && next < ref.Order:
	case g.isOpenTo(c):
		return true
	case !hasSkipped || ref.Order < from:
		if g.skippedFrom == nil {
			g.skippedFrom = map[*Consumer]xmitq.Order{}
		}
		g.skippedFrom[c], c.skipped = ref.Order, addGroup(c.skipped, g)
	}
	return false
}

// noteReady counts a message that has become ready, or with -1 one that no longer is.
func (q *Queue) noteReady(ref xmitq.Ref, n int) {
	q.changeGroup(ref.Group, func(g *group) {
		g.ready += n
		if n < 0 {
			q.groups.members.Delete(member{ref.Group, ref.Order})
			return
		}
		q.groups.members.Set(member{ref.Group, ref.Order})
		g.largest = max(g.largest, ref.Size)
		g.begun = g.begun || ref.Attempts > 0 || ref.Flags.Has(xmitq.MaybeDelivered)
	})
}

// claim gives a consumer the group of a message that it is about to take.
func (c *Consumer) claim(ref xmitq.Ref) {
	q := c.queue
	q.changeGroup(ref.Group, func(g *group) {
		g.unsettled++
		if !q.delivery().IgnoresGroups {
			g.setOwner(c)
		}
		g.closed = ref.Flags.Has(xmitq.ClosesGroup) || q.delivery().IgnoresGroups
		q.set.Watcher.GroupBegun(q.name, ref.Group)
	})
}

// leaveGroups frees the groups of a consumer that is closing. If they are many, it releases the lock meanwhile.
func (c *Consumer) leaveGroups() {
	lock := c.queue.set.lock
	for g := range pace.InSteps(lock, maps.Keys(c.skipped)) {
		delete(g.skippedFrom, c)
	}
	for g := range pace.InSteps(lock, maps.Keys(c.owns)) {
		g.release()
	}
}
