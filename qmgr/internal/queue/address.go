package queue

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// An address's limits count its anycast queues together. Each multicast queue is counted alone, since their messages are copies of each other.

// countedWith yields the queues whose messages count against the same limits as this one's, itself included.
func (q *Queue) countedWith() iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		if q.Definition.Multicast {
			yield(q)
			return
		}
		for _, name := range q.set.catalog.BoundTo(q.Definition.BoundTo()) {
			if other := q.set.byName[name]; other != nil && !other.Definition.Multicast && !yield(other) {
				return
			}
		}
	}
}

// addressRoom returns how many more messages the address's limits allow. The puts of an open unit
// of work do not count, or one that is larger than the limit would wait for itself.
func (q *Queue) addressRoom() int {
	limit := &q.delivery().Limit
	if limit.WhenFull == "" {
		return math.MaxInt
	}
	messages, bytes := 0, 0
	for other := range q.countedWith() {
		messages, bytes = messages+other.Depth()-other.staged, bytes+other.bytes
	}
	if limit.Bytes.Left(bytes) == 0 {
		return 0
	}
	return limit.Messages.Left(messages)
}

// AddressFull returns what a put meets because the queue's address is full. It is blank while that has room.
func (q *Queue) AddressFull() catalog.WhenFull {
	if q.addressRoom() > 0 {
		return ""
	}
	return q.delivery().Limit.WhenFull
}

// Check says why a message of that size cannot be added now, if it cannot.
func (q *Queue) Check(size int) *reason.Error { return q.check(size, q.AddressFull() != "") }

// CheckPut is Check for a producer's message, which is given to Put. A full address does not refuse
// one that it drops, nor, if it blocks its producers, one that was sent on credit given earlier.
func (q *Queue) CheckPut(size int, onCredit bool) *reason.Error {
	full := q.AddressFull()
	refusal := q.check(size, full == catalog.Fail || full == catalog.Block && !onCredit)
	q.NoteRefusal(refusal, q.Depth())
	return refusal
}

func (q *Queue) check(size int, addressRefuses bool) *reason.Error {
	switch {
	case q.deleting:
		return reason.QueueDeleted.Refuse("put to "+q.name, "it was temporary, and its creator has closed it")
	case q.Definition.Transmission:
		return reason.NotAuthorized.Refuse("put to "+q.name, "it is a transmission queue; put to the destination queue instead")
	}
	refusal := CheckLimits(q.Definition, q.Depth(), size)
	if refusal == nil && addressRefuses {
		return reason.QueueFull.Refuse("put to "+q.name, "address %s is at its MAXADDRM or MAXADDRB; raise that with ALTER ADDRSET", q.Definition.BoundTo())
	}
	return refusal
}

// Put is Add for a message that has passed CheckPut. It discards it if the address is full and ADDRFULL(DROP).
func (q *Queue) Put(ref xmitq.Ref) {
	if q.AddressFull() != catalog.Drop {
		q.Add(ref)
		return
	}
	q.set.Discard(ref, discard.AddressFull)
	if time.Since(q.lastDropLogged) > time.Minute {
		q.lastDropLogged = time.Now()
		q.set.log.Warn("messages are being dropped, since their address is full and ADDRFULL(DROP)", "address", q.Definition.BoundTo(), "queue", q.name)
	}
}

// Room returns how many more messages CheckPut would let in.
func (q *Queue) Room() int {
	room := max(0, q.Definition.MaxDepth-q.Depth())
	if q.delivery().Limit.WhenFull == catalog.Drop {
		return room
	}
	return min(room, q.addressRoom())
}

// OnRoom signals c, which must be buffered, once: when a message next leaves or the definition changes.
func (q *Queue) OnRoom(c chan<- struct{}) {
	if !slices.Contains(q.roomWaiters, c) {
		q.roomWaiters = append(q.roomWaiters, c)
	}
}

// CancelOnRoom undoes OnRoom.
func (q *Queue) CancelOnRoom(c chan<- struct{}) {
	q.roomWaiters = slices.DeleteFunc(q.roomWaiters, func(other chan<- struct{}) bool { return other == c })
}

// left notes that a message is no longer on the queue, in any state.
func (q *Queue) left(ref xmitq.Ref) {
	q.bytes -= int(ref.Size)
	q.NoteDeparture(1, q.Depth())
	q.status.Left++
	if q.delivery().Limit.WhenFull == "" {
		q.announceRoom()
		return
	}
	for other := range q.countedWith() {
		other.announceRoom()
	}
}

func (q *Queue) announceRoom() {
	for _, c := range q.roomWaiters {
		Signal(c)
	}
	q.roomWaiters = nil
}
