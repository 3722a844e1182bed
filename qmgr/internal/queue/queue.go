package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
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
	// leaseOnDisk is the latest value of state.Lease that has been committed.
	leaseOnDisk uint64

	// settings and filter are what the definition comes to. See delivery.
	settings        *catalog.Delivery
	settingsVersion uint64
	filter          *selector.Selector

	ready     ready
	arriving  int                  // put, but not yet on disk
	unsettled xmitq.Backlog        // with a consumer, or got in a unit of work
	staged    int                  // put in a unit of work
	enlisted  map[uint64]xmitq.Ref // got in a unit of work
	leaving   int                  // expired, and being read for their EXPADDR
	delayed   delayed
	retrying  int // the delayed ones that have had an attempt
	// bytes is the size of its messages, but for those that are staged.
	bytes int
	// groups is nil until it has had a message with a group id, and lastValues unless it is LASTVAL(YES).
	groups     *groups
	lastValues *lastValues
	// readyEnd is, for each priority, just past the last message that has ever been ready.
	readyEnd [10]xmitq.Order
	// sweepAt is no later than the first time at which a message is due or expires, or zero if there is no such time.
	sweepAt int64
	// Of the messages that are ready or delayed, bound counts those that their group ties
	// to this instance, and dead those that are dead letters.
	bound, dead int
	// deleting marks a temporary queue whose deletion has begun.
	deleting bool

	consumers   map[*Consumer]struct{}
	getters     int                    // the consumers that are not browsers
	selectors   map[string]int         // how many getters have each selector; "" is none
	wanted      selector.Index[string] // those selectors, apart from none
	waiters     waiters
	levels      []*level              // of the getters, the highest priority first
	sole        *Consumer             // the one that an exclusive queue delivers to, once it has
	opened      uint64                // counts the consumers that it has ever had
	scanners    map[*Scanner]struct{} // those that must be told of a message that returns to the queue
	roomWaiters []chan<- struct{}

	// moved counts the redistributed messages that arrived after movedFrom and are still untaken.
	moved     int
	movedFrom uint64

	status         Status
	lastDropLogged time.Time
	statistics     Statistics
	// latestID is that of the last message to have come.
	latestID uint64
}

// Status is a queue's live state.
type Status struct {
	Depth, Consumers, Producers, Unsettled int
	LastPut, LastGet                       time.Time
	// Oldest is when the oldest ready message came. It is zero if there is none.
	Oldest time.Time
	// Earliest is as Oldest, among the messages that are unsettled or not yet due as well.
	Earliest time.Time
	// Uncommitted counts the puts and gets of open units of work, and Staged the puts alone.
	Uncommitted, Staged int
	// Held counts, on the cluster transmission queue, the messages that wait for a consumer.
	Held int
	// MovedIn and MovedOut count what has been redistributed since the start.
	MovedIn, MovedOut uint64
	// Puts counts the messages that have arrived since the start, by any way. Gets counts
	// those that a consumer has accepted, and Expired those whose time ran out here.
	Puts, Gets, Expired uint64
	// Left counts the messages that have gone since the start, by any way.
	Left uint64
	// Dead counts the dead letters, but for those that are unsettled.
	Dead int
	// Holds says what keeps messages from the consumers.
	Holds Holds
}

// Status returns the queue's counters. Its depth leaves out what is not yet on disk, and so cannot be got.
func (q *Queue) Status() Status {
	s := q.status
	s.Depth, s.Consumers, s.Producers, s.Unsettled = q.Depth()-q.arriving, q.getters, q.Producers, q.unsettled.Len()
	s.Uncommitted, s.Staged = q.staged+len(q.enlisted), q.staged
	s.Oldest, s.Holds, s.Dead = q.ready.Oldest(), q.Holds(), q.dead
	s.Earliest = xmitq.Earlier(s.Oldest, xmitq.Earlier(q.unsettled.Oldest(), q.delayed.inOrder.Oldest()))
	return s
}

// Demand returns what the queue's consumers want.
func (q *Queue) Demand() cluster.Demand {
	d := cluster.Demand{Consumers: q.getters, All: q.Claimed(), MaxMessage: q.MaxMessage()}
	if !d.All {
		d.Selectors = slices.Sorted(maps.Keys(q.selectors))
	}
	return d
}

// Wanted returns the selectors of the queue's consumers, by their text. It is for reading, and changes as they come and go.
func (q *Queue) Wanted() *selector.Index[string] { return &q.wanted }

// MaxMessage returns the size of the largest message that the queue takes.
func (q *Queue) MaxMessage() int {
	return min(q.Definition.MaxMessage, q.set.catalog.Manager.MaxMessage)
}

// Claimed reports whether a consumer takes everything.
func (q *Queue) Claimed() bool { return q.selectors[""] > 0 }

// Depth counts the messages on the queue, in any state.
func (q *Queue) Depth() int {
	return q.ready.Len() + q.arriving + q.unsettled.Len() + q.staged + q.leaving + q.delayed.len()
}

// InUse reports whether a handle or a unit of work has the queue open.
func (q *Queue) InUse() bool {
	return q.Producers > 0 || len(q.consumers) > 0 || q.staged+len(q.enlisted) > 0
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
	if ref.Flags.Has(xmitq.Redistributed) {
		q.status.MovedIn++
	}
	// A message from a draining member was not sent for any consumer, so it does not count against movedWindow.
	if ref.Flags.Has(xmitq.Drained) {
		ref.Flags &^= xmitq.Redistributed | xmitq.Drained
	} else if ref.Flags.Has(xmitq.Redistributed) {
		q.moved++
	}
	q.status.Puts++
	q.status.LastPut = time.Now()
	ref.Since = q.status.LastPut.UnixMilli()
	if lifetime := q.delivery().Lifetime; lifetime > 0 && ref.Expiry == 0 && !ref.Flags.Has(xmitq.DeadLetter) {
		ref.Expiry = max(ref.Since, ref.Due) + lifetime.Milliseconds()
	}
	q.arrive(Capped(ref, q.Definition.LongestLife))
}

// Capped returns a message that expires no later than so long after it is due. Zero is no cap, and a dead letter never expires.
func Capped(ref xmitq.Ref, longestLife time.Duration) xmitq.Ref {
	if longestLife == 0 || ref.Flags.Has(xmitq.DeadLetter) {
		return ref
	}
	if latest := max(time.Now().UnixMilli(), ref.Due) + longestLife.Milliseconds(); ref.Expiry == 0 || ref.Expiry > latest {
		ref.Expiry = latest
	}
	return ref
}

func (q *Queue) arrive(ref xmitq.Ref) {
	ref.Target, ref.Hops = 0, 0
	q.set.store.SaveMessage(q.state.Place, ref, xmitq.Position{})
	q.arriving++
	q.bytes += int(ref.Size)
	q.noteArriving(ref)
	q.NoteArrival(ref, q.Depth())
	q.set.store.After(func() {
		if q.noteArrived(ref) {
			q.arriving--
			q.offer(ref)
		}
	})
}

// offer makes a message ready, and wakes whoever may want it.
func (q *Queue) offer(ref xmitq.Ref) {
	q.tally(ref, 1)
	if q.delay(ref) {
		return
	}
	if q.isSuperseded(ref) {
		q.discard(q.noteTaken(ref), discard.Superseded)
		return
	}
	q.wakeScanningConsumers(ref)
	// No scanner can have passed the place of a new message.
	if ref.Order < q.readyEnd[ref.Order.Band()] {
		for s := range q.scanners {
			s.Again(ref)
		}
	}
	q.makeReady(ref)
	q.passTurn()
	if !q.Claimed() {
		q.set.Watcher.Unclaimed(q, ref)
	}
}

func (q *Queue) makeReady(ref xmitq.Ref) {
	q.ready.Add(ref)
	q.noteReady(ref, 1)
	end := &q.readyEnd[ref.Order.Band()]
	*end = max(*end, ref.Order+1)
	q.sweepBy(q.ready.EarliestExpiry())
}

// take removes a ready or delayed message, and returns it without its mark of having been redistributed.
func (q *Queue) take(ref xmitq.Ref) xmitq.Ref {
	if q.ready.Remove(ref.Order) {
		q.noteUnready(ref)
	} else {
		q.undelay(ref)
	}
	return q.noteTaken(ref)
}

// noteUnready follows a message's removal from q.ready.
func (q *Queue) noteUnready(ref xmitq.Ref) {
	q.noteReady(ref, -1)
	q.lastValues.forget(ref.Order)
}

// noteTaken updates the counts for a message that is no longer ready or delayed, and returns it as take does.
func (q *Queue) noteTaken(ref xmitq.Ref) xmitq.Ref {
	q.tally(ref, -1)
	if ref.Flags.Has(xmitq.Redistributed) && ref.Order.Arrival() > q.movedFrom {
		q.moved--
		q.announceRoom()
	}
	ref.Flags &^= xmitq.Redistributed
	return ref
}

// expire disposes of a message that has been taken off the queue because its time is up. Its body is nil unless that has been read.
func (q *Queue) expire(ref xmitq.Ref, data []byte) {
	q.status.Expired++
	letter := q.letterOf(ref, reason.Expired)
	letter.Data = data
	q.set.Expire(letter)
	q.set.store.CommitLazily()
	q.left(ref)
}

// delete deletes a message that has been taken off the queue, and has been consumed or put elsewhere.
func (q *Queue) delete(ref xmitq.Ref) {
	q.set.store.DeleteMessage(ref)
	q.left(ref)
}

// discard deletes and counts a message that has been taken off the queue, and that nobody will have.
func (q *Queue) discard(ref xmitq.Ref, why discard.Reason) {
	q.set.Discard(ref, why)
	q.set.store.CommitLazily()
	q.left(ref)
}

// first returns the first ready message, or else the delayed one that is due soonest.
func (q *Queue) first() (xmitq.Ref, bool) {
	if ref, found := q.ready.First(0); found {
		return ref, true
	}
	return q.delayed.first()
}

// Clear deletes as many ready or delayed messages as fit one unit, and reports whether the queue is empty.
func (q *Queue) Clear(why discard.Reason) bool {
	left := store.UnitMessages
	if q.deleting {
		left -= q.discardUnsettled(left, why)
	}
	for range left {
		ref, ok := q.first()
		if !ok {
			break
		}
		q.discard(q.take(ref), why)
	}
	return q.Depth() == 0
}

// Signal wakes whoever waits on a buffered channel, without waiting itself.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (q *Queue) save() { stateTable.Save(q.set.store, q.name, q.state) }
