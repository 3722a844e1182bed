package queue

import (
	"cmp"
	"container/list"
	"math"
	"slices"
)

// Consumers ask for messages, and are not given them. So one comes before another by the other's standing back:
// for the queue's sole consumer, for an eager one of higher priority, or for the one whose turn it is to have a new group.
//
// A consumer is eager while it prefetches, has credit to spare, and has not already looked at every message and wanted none.

// level is a queue's consumers of one priority.
type level struct {
	priority, consumers int
	// rotation has the eager ones that take anything, in the order in which they are to have new groups. selective has the other eager ones.
	rotation, selective list.List
}

func (c *Consumer) joinLevel(priority int) {
	q := c.queue
	i, found := slices.BinarySearchFunc(q.levels, priority, func(l *level, priority int) int { return cmp.Compare(priority, l.priority) })
	if !found {
		q.levels = slices.Insert(q.levels, i, &level{priority: priority})
	}
	c.level = q.levels[i]
	c.level.consumers++
}

func (c *Consumer) leaveLevel() {
	q := c.queue
	c.level.consumers--
	if c.level.consumers == 0 {
		q.levels = slices.DeleteFunc(q.levels, func(l *level) bool { return l == c.level })
	}
	if q.sole == c {
		q.sole = nil
		wakeAll(&q.waiters.standingBy)
	}
}

// setHungry says whether the consumer could take more than it has.
func (c *Consumer) setHungry(hungry bool) {
	c.hungry = hungry && c.prefetches && !c.browse
	c.updateEagerness()
}

func (c *Consumer) updateEagerness() {
	var in *list.List
	switch outranked := &c.queue.waiters.outranked; {
	case !c.hungry:
	case c.scanner == nil:
		in = &c.level.rotation
	case !c.waiting || c.waitsIn.list == outranked:
		in = &c.level.selective
	}
	if in == c.eagerIn.list {
		return
	}
	c.eagerIn.leave()
	if in != nil {
		c.eagerIn.join(in, c)
	} else {
		wakeAll(&c.queue.waiters.outranked)
	}
}

// firstEager returns an eager consumer of the highest priority that has one, or nil.
func (q *Queue) firstEager() *Consumer {
	for _, l := range q.levels {
		if first := cmp.Or(l.rotation.Front(), l.selective.Front()); first != nil {
			return first.Value.(*Consumer)
		}
	}
	return nil
}

// standsBy reports whether the queue is exclusive to another consumer.
func (c *Consumer) standsBy() bool { return c.queue.sole != nil && c.queue.sole != c && !c.browse }

// outrankedBy returns an eager consumer of higher priority, or nil.
func (c *Consumer) outrankedBy() *Consumer {
	q := c.queue
	// One with a scanner cannot find its own groups' messages without passing the others.
	if c.browse || c.level == q.levels[0] || q.sole == c || c.scanner != nil && len(c.owns) > 0 {
		return nil
	}
	if first := q.firstEager(); first != nil && first.level.priority > c.level.priority {
		return first
	}
	return nil
}

// standsBack reports whether the consumer may have nothing but the messages of its own groups.
func (c *Consumer) standsBack() bool { return c.standsBy() || c.outrankedBy() != nil }

// shareOfNewGroups returns how many free groups a consumer that takes anything may claim before others have their turn.
func (c *Consumer) shareOfNewGroups() int {
	// Many groups are dealt out in so many rounds, so that each turn is worth a consumer's waking.
	const rounds = 16
	q, rotation := c.queue, &c.level.rotation
	switch {
	case c.eagerIn.list != rotation || rotation.Len() == 1 || q.delivery().IgnoresGroups || q.delivery().Exclusive:
		return math.MaxInt
	case rotation.Front() != c.eagerIn.element:
		return 0
	}
	return max(1, q.freeGroups()/(rounds*rotation.Len()))
}

// endTurn puts a consumer that has claimed new groups behind the others.
func (c *Consumer) endTurn() {
	if in := c.eagerIn; in.list != nil {
		in.list.MoveToBack(in.element)
	}
}
