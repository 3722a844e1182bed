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
	// standingBy are woken when the sole consumer leaves, and outranked when any stops being eager.
	standingBy, outranked list.List
}

// place is a consumer's place in a list. The zero value is none.
type place struct {
	list    *list.List
	element *list.Element
}

func (p *place) join(l *list.List, c *Consumer) { *p = place{l, l.PushBack(c)} }

func (p *place) leave() {
	if p.list != nil {
		p.list.Remove(p.element)
	}
	*p = place{}
}

// wait has the consumer woken when there may be a message for it. It has looked at all that it may have.
func (c *Consumer) wait() {
	if c.waiting {
		return
	}
	c.waiting = true
	switch w, higher := &c.queue.waiters, c.outrankedBy(); {
	case c.standsBy():
		c.hungry = false
		c.waitsIn.join(&w.standingBy, c)
	case higher != nil:
		c.waitsIn.join(&w.outranked, c)
		// It may have lost its credit since it last said. Then its answer wakes this one.
		higher.wake()
	case c.scanner == nil:
		c.waitsIn.join(&w.inLine, c)
	case c.selector == nil || c.browse:
		c.waitsIn.join(&w.others, c)
	default:
		w.selective.Add(c, c.selector)
		c.scanner.pause()
	}
	c.updateEagerness()
}

func (c *Consumer) wake() {
	c.stopWaiting()
	Signal(c.ready)
}

func wakeAll(l *list.List) {
	for l.Len() > 0 {
		l.Front().Value.(*Consumer).wake()
	}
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
	if c.waitsIn.list == nil {
		w.selective.Remove(c)
		c.scanner.resume()
	}
	c.waitsIn.leave()
	c.waiting = false
	c.updateEagerness()
}

// passTurn wakes the consumer that has waited longest, unless enough have been woken for the messages
// that are ready. Each that is woken calls passTurn again once it has taken its share. Waking one for
// every message of a commit would wake most of them for nothing.
func (q *Queue) passTurn() {
	const messagesForEach = 32
	forAnyone := q.ready.ungrouped.Len()
	if free := q.freeGroups(); free > 0 {
		if first := q.firstEager(); first != nil && first.scanner == nil {
			first.wake()
		} else {
			forAnyone += free
		}
	}
	if w := &q.waiters; w.inLine.Len() > 0 && forAnyone > w.woken*messagesForEach {
		c := w.inLine.Front().Value.(*Consumer)
		c.wake()
		c.hasTurn = true
		w.woken++
	}
}

// wakeScanningConsumers wakes the waiting consumers that have a scanner, for a message that is about to be ready.
// If all that a selector could ask of it is in memory, those whose selector does not match it are left asleep.
func (q *Queue) wakeScanningConsumers(ref xmitq.Ref) {
	w := &q.waiters
	wakeAll(&w.others)
	if w.selective.Len() == 0 {
		return
	}
	interested := w.selective.All()
	if data, cached := q.set.store.Cached(ref); cached && !ref.Flags.Has(xmitq.DeadLetter) {
		interested = w.selective.Matching(Subject(ref, data, q.Definition.BoundTo()))
	}
	for _, c := range slices.Collect(interested) {
		c.wake()
	}
}
