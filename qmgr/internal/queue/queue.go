package queue

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Queue is a local queue.
type Queue struct {
	Definition *catalog.Queue
	// Producers counts the open handles that may put to it.
	Producers int

	set   *Set
	name  string
	state state
	// leased is the Lease that is on disk.
	leased uint64

	ready     xmitq.Backlog
	arriving  int // put, but not yet on disk
	unsettled int // with a consumer

	consumers map[*Consumer]struct{}
	takers    int         // the consumers that are not browsers
	turns     []*Consumer // the takers that found nothing, longest waiting first
	browsing  []*Consumer // likewise, the browsers
	wantRoom  []chan<- struct{}

	lastPut, lastGet time.Time
}

// Status is a queue's live state.
type Status struct {
	Depth, Consumers, Producers, Unsettled int
	LastPut, LastGet                       time.Time
}

// Status returns the queue's counters.
func (q *Queue) Status() Status {
	return Status{q.Depth(), q.takers, q.Producers, q.unsettled, q.lastPut, q.lastGet}
}

// Depth counts the messages on the queue, in any state.
func (q *Queue) Depth() int { return q.ready.Len() + q.arriving + q.unsettled }

// Room returns how many more messages fit.
func (q *Queue) Room() int { return max(0, q.Definition.MaxDepth-q.Depth()) }

// InUse reports whether any handle is open on the queue.
func (q *Queue) InUse() bool { return q.Producers > 0 || len(q.consumers) > 0 }

// Check says why a message of that size cannot be put now, if it cannot.
func (q *Queue) Check(size int) *reason.Error {
	if q.Definition.Transmission {
		return reason.NotAuthorized.Refuse("put to "+q.name, "it is a transmission queue; put to the destination queue instead")
	}
	return CheckLimits(q.Definition, q.Depth(), size)
}

// CheckLimits says why a queue of that definition and depth cannot take a message, if it cannot.
func CheckLimits(d *catalog.Queue, depth, size int) *reason.Error {
	switch {
	case d.PutDisabled:
		return reason.PutInhibited.Refuse("put to "+d.Name, "enable them with ALTER QLOCAL PUT(ENABLED)")
	case size > d.MaxMessage:
		return reason.TooBigForQueue.Refuse("put to "+d.Name, "it has %d bytes and MAXMSGL is %d; raise it with ALTER QLOCAL", size, d.MaxMessage)
	case depth >= d.MaxDepth:
		return reason.QueueFull.Refuse("put to "+d.Name, "MAXDEPTH is %d; raise it with ALTER QLOCAL", d.MaxDepth)
	}
	return nil
}

// Add puts a message whose body is saved at the back of the queue. The caller has called Check.
func (q *Queue) Add(ref xmitq.Ref) {
	band := ref.Priority
	if q.Definition.FIFO {
		band = q.Definition.DefaultPriority
	}
	ref.Order = xmitq.NewOrder(band, q.set.store.NextID())
	if !ref.Flags.Has(xmitq.Grouped) {
		ref.Flags &^= xmitq.Bound
	}
	q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
	q.arriving++
	q.lastPut = time.Now()
	q.set.store.After(func() {
		q.arriving--
		q.offer(ref)
	})
}

// offer makes a message ready, and wakes one consumer for it.
func (q *Queue) offer(ref xmitq.Ref) {
	q.ready.Add(ref)
	q.passTurn()
	for len(q.browsing) > 0 {
		q.browsing[0].wake()
	}
}

func (q *Queue) passTurn() {
	if len(q.turns) > 0 && q.ready.Len() > 0 {
		q.turns[0].wake()
	}
}

// discard deletes a message that has been taken off the queue.
func (q *Queue) discard(ref xmitq.Ref) {
	q.set.store.DeleteMessage(ref)
	q.announceRoom()
}

// Clear deletes as many ready messages as fit one unit, and reports whether the queue is empty.
func (q *Queue) Clear() bool {
	for range store.UnitMessages {
		ref, ok := q.ready.First(0)
		if !ok {
			break
		}
		q.ready.Remove(ref.Order)
		q.discard(ref)
	}
	return q.Depth() == 0
}

// OnRoom signals c, which must be buffered, once: when a message next leaves or the definition changes.
func (q *Queue) OnRoom(c chan<- struct{}) {
	if !slices.Contains(q.wantRoom, c) {
		q.wantRoom = append(q.wantRoom, c)
	}
}

func (q *Queue) announceRoom() {
	for _, c := range q.wantRoom {
		Signal(c)
	}
	q.wantRoom = nil
}

// Signal wakes whoever waits on a buffered channel, without waiting itself.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (q *Queue) save() { stateTable.Save(q.set.store, q.name, q.state) }

// leaseSpan is how far, in arrival numbers, a lease runs ahead of delivery.
const leaseSpan = 8192

// lease covers a delivery, and reports whether the lease on disk did already. It
// renews early, so that a busy consumer never waits for it.
func (q *Queue) lease(arrival uint64) bool {
	if arrival+leaseSpan/2 > q.state.Lease {
		lease := arrival + leaseSpan
		q.state.Lease = lease
		q.save()
		q.set.store.After(func() { q.leased = min(lease, q.state.Lease) })
		q.set.store.Commit()
	}
	return arrival <= q.leased
}

// endLease records that no message is with a consumer.
func (q *Queue) endLease() {
	if q.state.Lease != 0 {
		q.state.Lease, q.leased = 0, 0
		q.save()
	}
}
