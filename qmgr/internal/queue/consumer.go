package queue

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// takeBytes bounds what one Take reads, beyond its first message.
const takeBytes = 1 << 20

var errConsumerClosed = errors.New("the consumer is closed")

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
)

// Delivery is a message in a consumer's hands.
type Delivery struct {
	ID uint64
	// Data is the message as its producer sent it. It must not be changed.
	Data       []byte
	Persistent bool
	Priority   int
	// Expiry is zero if the message does not expire.
	Expiry time.Time
	// Attempts counts earlier deliveries that failed.
	Attempts int
	// MaybeDelivered marks a message that may have reached a consumer before a crash.
	MaybeDelivered bool
	Dead           *DeadLetter
}

// Consumer takes or browses a queue's messages. Its methods take the lock themselves.
type Consumer struct {
	queue  *Queue
	browse bool
	cursor xmitq.Order
	held   map[uint64]xmitq.Ref
	ready  chan struct{}
	waits  bool
	closed bool
}

// Consume opens a consumer, or with browse one that leaves the messages where they are.
func (q *Queue) Consume(browse bool) (*Consumer, error) {
	switch {
	case q.Definition.Transmission:
		return nil, reason.NotAuthorized.Refuse("get from "+q.name, "it is a transmission queue; DISPLAY CHSTATUS shows what waits there")
	case q.Definition.GetDisabled:
		return nil, q.getInhibited()
	case !browse && q.Definition.Exclusive && q.takers > 0:
		return nil, reason.InUse.Refuse("get from "+q.name, "it is NOSHARE or DEFSOPT(EXCL), and has a consumer")
	}
	c := &Consumer{queue: q, browse: browse, held: map[uint64]xmitq.Ref{}, ready: make(chan struct{}, 1)}
	q.consumers[c] = struct{}{}
	if !browse {
		q.takers++
	}
	return c, nil
}

func (q *Queue) getInhibited() error {
	return reason.GetInhibited.Refuse("get from "+q.name, "enable them with ALTER QLOCAL GET(ENABLED)")
}

// Ready signals when to try again after a Take that returned nothing. After a
// signal, call Take (with 0 if need be) or Close, so that the turn passes on.
func (c *Consumer) Ready() <-chan struct{} { return c.ready }

// Take returns up to limit messages that are ready now. It may wait for the disk, but not for messages.
func (c *Consumer) Take(limit int) ([]Delivery, error) {
	for {
		refs, err := c.reserve(limit)
		if err != nil || len(refs) == 0 {
			return nil, err
		}
		deliveries := make([]Delivery, 0, len(refs))
		for _, ref := range refs {
			d, err := c.queue.set.read(ref)
			if err == nil {
				deliveries = append(deliveries, d)
			} else if err = c.unreadable(ref, err); err != nil {
				return nil, err
			}
		}
		if len(deliveries) > 0 {
			return deliveries, nil
		}
	}
}

func (c *Consumer) reserve(limit int) ([]xmitq.Ref, error) {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	c.stopWaiting()
	if c.closed {
		return nil, errConsumerClosed
	}
	if q.Definition.GetDisabled {
		return nil, q.getInhibited()
	}
	var refs []xmitq.Ref
	now, leased := time.Now(), true
	for size := 0; len(refs) < limit && size < takeBytes; {
		ref, ok := q.ready.First(c.cursor)
		if !ok {
			break
		}
		switch {
		case ref.Expired(now.UnixMilli()):
			q.ready.Remove(ref.Order)
			q.discard(ref)
			q.set.store.CommitLazily()
			continue
		case c.browse:
			c.cursor = ref.Order + 1
		default:
			q.ready.Remove(ref.Order)
			c.held[ref.ID] = ref
			q.unsettled++
			q.lastGet = now
			leased = (!ref.Flags.Has(xmitq.Persistent) || q.lease(ref.Order.Arrival())) && leased
		}
		refs = append(refs, ref)
		size += int(ref.Size)
	}
	if len(refs) == 0 && limit > 0 {
		c.waits = true
		*c.line() = append(*c.line(), c)
	}
	q.passTurn()
	if !leased {
		return refs, q.set.store.Wait()
	}
	return refs, nil
}

func (s *Set) read(ref xmitq.Ref) (d Delivery, err error) {
	d = Delivery{
		ID: ref.ID, Persistent: ref.Flags.Has(xmitq.Persistent), Priority: int(ref.Priority),
		Attempts: int(ref.Attempts), MaybeDelivered: ref.Flags.Has(xmitq.MaybeDelivered),
	}
	if ref.Expiry != 0 {
		d.Expiry = time.UnixMilli(ref.Expiry)
	}
	if d.Data, err = s.store.Body(ref); err == nil && ref.Flags.Has(xmitq.DeadLetter) {
		d.Dead, err = s.readNote(ref)
	}
	return d, err
}

// unreadable tells damage, which stops the queue manager, from a message that left while it was being read.
func (c *Consumer) unreadable(ref xmitq.Ref, err error) error {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	_, held := c.held[ref.ID]
	first, _ := q.ready.First(ref.Order)
	if errors.Is(err, store.ErrMissing) && !held && first.ID != ref.ID {
		return nil
	}
	err = fmt.Errorf("read a message of queue %s: %w", q.name, err)
	if !errors.Is(err, store.ErrClosed) {
		q.set.store.Fail(err)
	}
	return err
}

// Settle ends a delivery. The outcome reaches the disk within 10 ms.
func (c *Consumer) Settle(id uint64, outcome Outcome) {
	c.queue.set.lock.Lock()
	defer c.queue.set.lock.Unlock()
	c.settle(id, outcome)
}

func (c *Consumer) settle(id uint64, outcome Outcome) {
	ref, ok := c.held[id]
	if !ok {
		return
	}
	q := c.queue
	delete(c.held, id)
	q.unsettled--
	switch outcome {
	case Accepted:
		q.discard(ref)
	case Released:
		q.offer(ref)
	case Failed, Rejected:
		ref.Attempts = min(ref.Attempts, math.MaxUint16-1) + 1
		threshold := min(q.Definition.BackoutThreshold, math.MaxUint16)
		poison := outcome == Rejected || threshold > 0 && int(ref.Attempts) >= threshold
		if !poison || !q.backOut(ref) {
			q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
			q.offer(ref)
		}
	}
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
		// Ids rise with arrival, so what is backed out keeps its order.
		for _, id := range slices.Sorted(maps.Keys(c.held)) {
			c.settle(id, Failed)
		}
		delete(q.consumers, c)
		if !c.browse {
			q.takers--
		}
		if q.takers == 0 {
			q.endLease()
		}
		q.passTurn()
	}
	return q.set.store.Wait()
}

func (c *Consumer) line() *[]*Consumer {
	if c.browse {
		return &c.queue.browsing
	}
	return &c.queue.turns
}

func (c *Consumer) wake() {
	c.stopWaiting()
	Signal(c.ready)
}

func (c *Consumer) stopWaiting() {
	if c.waits {
		c.waits = false
		i := slices.Index(*c.line(), c)
		*c.line() = slices.Delete(*c.line(), i, i+1)
	}
}
