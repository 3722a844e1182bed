package queue

import (
	"maps"
	"math"
	"slices"
	"time"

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
	waitsIn   place // among the waiters, if they are a list
	hasTurn   bool
	closed    bool
	revoked   error

	level *level // nil for a browser
	// hungry means that it prefetches and, when it last took, had credit to spare.
	prefetches, hungry bool
	eagerIn            place
	// owns has its message groups, and heads those of them that have a message for it. skipped has the groups of which its scanner has passed one.
	owns, skipped map[*group]struct{}
	heads         heads

	// seesDelayed marks a browser that is shown the messages that are not due. It has seen them up to lastDelayed.
	seesDelayed bool
	lastDelayed xmitq.Ref
	// outbound marks the browser of a transmission queue, and seesUnsettled one that is still
	// being shown the messages that consumers hold. Either has seen every such message before cursor.
	outbound, seesUnsettled bool
	cursor                  xmitq.Order
	// connection is the id of the client's, if there is one.
	connection string
}

// Options say how a consumer gets. They are as the queue manager's ConsumerOptions.
type Options struct {
	Browse, Delayed, Unsettled, Prefetches bool
	Priority                               int
	// Connection is the id of the client's, if there is one.
	Connection string
	// Selector is nil for a consumer that takes anything.
	Selector *selector.Selector
}

// Consume opens a consumer.
func (q *Queue) Consume(o Options) (*Consumer, error) {
	browse := o.Browse
	c := &Consumer{
		queue: q, browse: browse, selector: o.Selector, prefetches: o.Prefetches, seesDelayed: o.Delayed && browse,
		seesUnsettled: o.Unsettled && browse, connection: o.Connection,
		unsettled: map[uint64]xmitq.Ref{}, ready: make(chan struct{}, 1),
	}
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
	case c.selector != nil:
		c.scanner = q.Scan()
	}
	q.consumers[c] = struct{}{}
	q.opened++
	if !browse {
		c.joinLevel(o.Priority)
	}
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
		c.updateEagerness()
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
	q.unsettled.Remove(ref.Order)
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
			if delay := q.delivery().Redelivery.After(int(ref.Attempts)); delay > 0 {
				// Rounding up keeps it from coming early.
				ref.Due = time.Now().Add(delay).UnixMilli() + 1
			}
			q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
			q.offer(ref)
		}
	}
	q.noteSettled(ref)
	q.endLease()
	q.set.store.CommitLazily()
}

// noteSettled follows the return or the removal of a message that was delivered.
func (q *Queue) noteSettled(ref xmitq.Ref) {
	delete(q.set.objections, ref.ID)
	if ref.Group != 0 {
		q.changeGroup(ref.Group, func(g *group) { g.unsettled-- })
		q.passTurn()
	}
}

// Close counts what is unsettled as Failed, and returns once every outcome is on disk.
func (c *Consumer) Close() error {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	if !c.closed {
		c.closed = true
		c.stopWaiting()
		c.setHungry(false)
		c.failUnsettled()
		c.leaveGroups()
		if !c.browse {
			c.leaveLevel()
		}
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
