package queue

import (
	"container/list"
	"maps"
	"math"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// maxSelectorBytes bounds all consumers' selectors together, since peers are told them all at once.
const maxSelectorBytes = 8 << 20

// maxBarred bounds the messages that one consumer is known to have turned down.
const maxBarred = 1 << 16

// Outcome is what a consumer made of a delivery.
type Outcome int

// The outcomes.
const (
	// Accepted removes the message.
	Accepted Outcome = iota
	// Released returns it to its place, as if it had not been delivered.
	Released
	// Failed returns it and counts an attempt towards BOTHRESH.
	Failed
	// Rejected moves it to BOQNAME or the DEADQ; with neither, it is as Failed.
	Rejected
	// Interrupted returns it as a crash would: marked as possibly delivered, with no attempt counted.
	Interrupted
)

// Consumer takes or browses a queue's messages. Its methods take the lock themselves.
type Consumer struct {
	queue     *Queue
	browse    bool
	selector  *selector.Selector
	scanner   *Scanner // nil if it takes everything
	unsettled map[uint64]xmitq.Ref
	barred    map[uint64]struct{} // messages that it has turned down
	ready     chan struct{}
	waiting   bool
	inList    *list.Element // its place among the waiters, if they are a list
	hasTurn   bool
	closed    bool
	revoked   error
	// outbound marks the browser of a transmission queue. It has seen every message before cursor.
	outbound bool
	cursor   xmitq.Order
}

// Consume opens a consumer of what a selector, which may be nil, matches. A browser leaves the messages where they are.
func (q *Queue) Consume(browse bool, wants *selector.Selector) (*Consumer, error) {
	c := &Consumer{queue: q, browse: browse, selector: wants, unsettled: map[uint64]xmitq.Ref{}, ready: make(chan struct{}, 1)}
	switch {
	case q.Definition.Transmission && !browse:
		return nil, reason.NotAuthorized.Refuse("get from "+q.name, "it is a transmission queue, which can only be browsed; DISPLAY XMITSTAT(*) says why its messages wait")
	case q.Definition.GetDisabled:
		return nil, q.getInhibited()
	case browse:
		c.scanner, c.outbound = q.scanOnce(), q.Definition.Transmission
	case q.Definition.Exclusive && q.getters > 0:
		return nil, reason.InUse.Refuse("get from "+q.name, "it is NOSHARE or DEFSOPT(EXCL), and has a consumer")
	case q.set.selectorBytes+len(c.selectorText()) > maxSelectorBytes:
		return nil, reason.ResourceProblem.Refuse("get from "+q.name, "the selectors of all consumers together may have %d MiB", maxSelectorBytes>>20)
	case wants != nil:
		c.scanner = q.Scan()
	}
	q.consumers[c] = struct{}{}
	c.addDemand(1)
	return c, nil
}

func (c *Consumer) selectorText() string {
	if c.selector == nil {
		return ""
	}
	return c.selector.String()
}

// addDemand adds the consumer to its queue's demand, or with -1 takes it away. A browser is not demand.
func (c *Consumer) addDemand(n int) {
	if c.browse {
		return
	}
	q, text := c.queue, c.selectorText()
	q.set.selectorBytes += n * len(text)
	q.set.withConsumers[q] = struct{}{}
	q.getters += n
	if q.getters == 0 {
		delete(q.set.withConsumers, q)
		q.endLease()
	}
	q.selectors[text] += n
	if q.selectors[text] == 0 {
		delete(q.selectors, text)
		q.wanted.Remove(text)
		q.resetWindow()
	} else if c.selector != nil {
		q.wanted.Add(text, c.selector)
	}
	if q.Claimed() {
		q.set.Watcher.Claimed(q)
	}
	q.set.Watcher.DemandChanged(q)
}

func (q *Queue) getInhibited() error {
	return reason.GetInhibited.Refuse("get from "+q.name, "enable them with ALTER QLOCAL GET(ENABLED)")
}

// Ready signals when to try again after a Take that returned nothing. After a
// signal, call Take (with 0 if need be) or Close, so that the turn passes on.
func (c *Consumer) Ready() <-chan struct{} { return c.ready }

// Bar keeps an unsettled message from being delivered to this consumer again. Call it before Settle.
func (c *Consumer) Bar(id uint64) {
	c.queue.set.lock.Lock()
	defer c.queue.set.lock.Unlock()
	if _, delivered := c.unsettled[id]; !delivered {
		return
	}
	if c.scanner == nil {
		// It now needs a scanner to pass over the message, so it leaves the line of consumers that take anything.
		c.stopWaiting()
		c.scanner = c.queue.Scan()
		c.queue.passTurn()
		Signal(c.ready)
	}
	// At the limit the list starts afresh. The scanner has already passed the messages that are forgotten, so
	// they are delivered to this consumer again only if they leave the queue and return.
	if c.barred == nil || len(c.barred) >= maxBarred {
		c.barred = map[uint64]struct{}{}
	}
	c.barred[id] = struct{}{}
}

// Settle ends a delivery. The outcome reaches the disk within 10 ms.
func (c *Consumer) Settle(id uint64, outcome Outcome) {
	c.queue.set.lock.Lock()
	defer c.queue.set.lock.Unlock()
	c.settle(id, outcome)
}

func (c *Consumer) settle(id uint64, outcome Outcome) {
	if ref, ok := c.unsettled[id]; ok {
		delete(c.unsettled, id)
		c.queue.settle(ref, outcome)
	}
}

func (q *Queue) settle(ref xmitq.Ref, outcome Outcome) {
	q.unsettled--
	switch outcome {
	case Accepted:
		q.status.Gets++
		q.delete(ref)
	case Released:
		q.offer(ref)
	case Interrupted:
		ref.Flags |= xmitq.MaybeDelivered
		q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
		q.offer(ref)
	case Failed, Rejected:
		ref.Attempts = min(ref.Attempts, math.MaxUint16-1) + 1
		threshold := min(q.set.catalog.PolicyOf(q.Definition).BackoutThreshold, math.MaxUint16)
		poison := outcome == Rejected || threshold > 0 && int(ref.Attempts) >= threshold
		if !poison || !q.backOut(ref) {
			q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
			q.offer(ref)
		}
	}
	q.endLease()
	q.set.store.CommitLazily()
}

// Close counts what is unsettled as Failed, and returns once every outcome is on disk.
func (c *Consumer) Close() error {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	if !c.closed {
		c.closed = true
		c.stopWaiting()
		c.failUnsettled()
		delete(q.consumers, c)
		if c.scanner != nil {
			c.scanner.Close()
		}
		c.addDemand(-1)
		q.passTurn()
	}
	return q.set.store.Wait()
}

// failUnsettled counts what is unsettled as Failed. If that is much, it releases the lock meanwhile.
func (c *Consumer) failUnsettled() {
	lock := c.queue.set.lock
	ids := slices.Collect(pace.InSteps(lock, maps.Keys(c.unsettled)))
	// Ids rise with arrival, so what is backed out keeps its order.
	if len(ids) > stepMessages {
		lock.Unlock()
		slices.Sort(ids)
		lock.Lock()
	} else {
		slices.Sort(ids)
	}
	for i, id := range ids {
		c.settle(id, Failed)
		if (i+1)%stepMessages == 0 {
			_ = c.queue.set.store.Wait() // a failure lasts, so Close reports it
		}
	}
}
