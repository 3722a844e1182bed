package queue

import (
	"container/list"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// waiters is a queue's consumers that found nothing to take, and wait for a message.
type waiters struct {
	// inLine has those that take anything, longest waiting first. They are woken in turn.
	inLine list.List
	// woken counts those woken from inLine that have yet to call Take.
	woken int
	// selective has those that get by a selector. Each is woken only by a message that it may want.
	selective selector.Index[*Consumer]
	// others has the browsers, and those that have turned a message down. Every message wakes them.
	others list.List
}

// wait has the consumer woken when there may be a message for it. It has looked at all that are ready.
func (c *Consumer) wait() {
	if c.waiting {
		return
	}
	c.waiting = true
	switch w := &c.queue.waiters; {
	case c.scanner == nil:
		c.inList = w.inLine.PushBack(c)
	case c.selector == nil || c.browse:
		c.inList = w.others.PushBack(c)
	default:
		w.selective.Add(c, c.selector)
		c.scanner.pause()
	}
}

func (c *Consumer) wake() {
	c.stopWaiting()
	Signal(c.ready)
}

func (c *Consumer) stopWaiting() {
	w := &c.queue.waiters
	if c.hasTurn {
		c.hasTurn = false
		w.woken--
	}
	if !c.waiting {
		return
	}
	switch {
	case c.scanner == nil:
		w.inLine.Remove(c.inList)
	case c.inList != nil:
		w.others.Remove(c.inList)
	default:
		w.selective.Remove(c)
		c.scanner.resume()
	}
	c.waiting, c.inList = false, nil
}

// passTurn wakes the consumer that has waited longest, unless enough have been woken for the messages
// that are ready. Each that is woken calls passTurn again once it has taken its share. Waking one for
// every message of a commit would wake most of them for nothing.
func (q *Queue) passTurn() {
	const messagesForEach = 32
	if w := &q.waiters; w.inLine.Len() > 0 && q.ready.Len() > w.woken*messagesForEach {
		c := w.inLine.Front().Value.(*Consumer)
		c.wake()
		c.hasTurn = true
		w.woken++
	}
}

// wakeScanningConsumers wakes the waiting consumers that have a scanner, for a message that is about to be ready.
// If its body is in memory, those whose selector does not match it are left asleep.
func (q *Queue) wakeScanningConsumers(ref xmitq.Ref) {
	w := &q.waiters
	for w.others.Len() > 0 {
		w.others.Front().Value.(*Consumer).wake()
	}
	if w.selective.Len() == 0 {
		return
	}
	interested := w.selective.All()
	if data, cached := q.set.store.Cached(ref); cached {
		interested = w.selective.Matching(Subject(ref, data, q.Definition.BoundTo()))
	}
	for _, c := range slices.Collect(interested) {
		c.wake()
	}
}
