package transmit

import (
	"cmp"
	"container/list"
	"iter"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// Lane is the sending end of a lane, with its place among the channels.
type Lane struct {
	lanes     *Lanes
	record    record
	numbering *xmitq.Lane
	remote    *remote
	nextVisit visit // zero unless it is in the agenda
	// transmitQueue is the one that its messages count on, and counted how many do.
	transmitQueue string
	counted       int
	// fedAt is when it was last given a message, or zero if it has only those that were stored.
	fedAt time.Time
	// targets has the numbers of those that it has had messages for.
	targets []uint32

	sender  *peer.Sender // the channel that it should use; nil if its member has none
	carrier *carrier     // that channel's
	// countedBusy and inLine are its part in the carrier's busyLanes and line.
	countedBusy   bool
	inLine        *list.Element
	stream        *sendingStream // which may be on another channel until it has settled
	streamEndedAt time.Time      // which the receiver learns a little later
	retry         retry

	// discarding means that messages from discardFrom on may be for a subscription that has ended.
	discarding  bool
	discardFrom xmitq.Order

	idle *list.Element // its place among the idle lanes
	// unwanted means that it is to be retired, and retiringOver is where the receiver has been asked to.
	unwanted, deleted bool
	retiringOver      *channel.Link

	// refusal is what the receiver last said against it, and loggedRefusal the last reason that was logged.
	refusal       reason.Error
	loggedRefusal reason.Code
	room          roomQuery
}

// Backlog is a lane's waiting messages, for reading. It is as an xmitq.Backlog.
type Backlog interface {
	Len() int
	Targets() map[uint32]int
	Get(xmitq.Order) (xmitq.Ref, bool)
	From(xmitq.Order) iter.Seq[xmitq.Ref]
	Page(from xmitq.Order, limit int) []xmitq.Ref
}

func (ls *Lanes) newLane(r record, progress xmitq.Progress) *Lane {
	l := &Lane{lanes: ls, record: r, numbering: xmitq.NewLane(r.ID, ls.config.Store, progress), transmitQueue: cmp.Or(r.Via, catalog.TransmitQueue)}
	l.join()
	return l
}

// To returns where the lane leads.
func (l *Lane) To() route.Instance { return l.record.Instance }

// Len counts its messages, in any state.
func (l *Lane) Len() int { return l.numbering.Len() }

// Waiting returns the messages that have no number yet.
func (l *Lane) Waiting() Backlog { return &l.numbering.Waiting }

// Bound counts the waiting messages that may not be routed again.
func (l *Lane) Bound() int { return l.numbering.Bound() }

// InDoubt counts the messages that await the receiver's word.
func (l *Lane) InDoubt() int { return l.numbering.InDoubt() }

// Unresolved counts the messages that await an operator's word.
func (l *Lane) Unresolved() int { return l.numbering.Unresolved() }

// Oldest returns when its oldest message was put, or zero if it has none.
func (l *Lane) Oldest() time.Time { return l.numbering.Oldest() }

// Refusal returns what the receiver last said against it. The text is blank if nothing stands.
func (l *Lane) Refusal() reason.Error { return l.refusal }

// RetryAt returns when it may next have a stream, which may be past.
func (l *Lane) RetryAt() time.Time { return l.retry.at }

func (l *Lane) save() { sendingTable.Save(l.lanes.config.Store, l.record.storedName(), l.record) }

// add stores a message on the lane and sees that it will be sent. If the receiver is ready, it may be numbered at once.
func (l *Lane) add(ref xmitq.Ref, ready bool) {
	if ref.Target != 0 || l.Len() == 0 {
		l.hastenRetry()
	}
	l.count(1)
	l.fedAt = time.Now()
	if q := l.lanes.config.Queues.Get(l.transmitQueue); q != nil {
		q.NoteArrival(ref, l.lanes.depths[l.transmitQueue])
	}
	l.numbering.Add(ref, ready)
	l.lanes.targets.addLane(ref.Target, l)
	if ref.Expiry != 0 && ref.Expiry == l.numbering.Waiting.EarliestExpiry() {
		l.visitAtExpiry()
	}
	if l.remote.isReplaced() || l.remote.removed {
		l.visitIn(0)
	}
	if l.stream == nil {
		l.Serve()
		return
	}
	l.countAsBusy(true)
	if l.numbering.Waiting.Len() > 0 {
		l.stream.wake()
	}
}

// Remove takes a waiting message off the transmission queue. The caller stores it elsewhere, or deletes it.
func (l *Lane) Remove(ref xmitq.Ref) {
	l.numbering.Waiting.Remove(ref.Order)
	l.count(-1)
	if l.stream == nil && l.numbering.Waiting.Len() == 0 {
		l.visitIn(0)
	}
}

// Unbind lets a waiting message be routed again, by a target. Tell the reallocator afterwards.
func (l *Lane) Unbind(ref xmitq.Ref, by route.Target) {
	l.Remove(ref)
	ref.Flags &^= xmitq.Bound | xmitq.Overdue
	ref.Target = l.lanes.targets.number(by)
	l.add(ref, false)
}

// settle runs a step of the numbering that may delete messages or take them back, and has the depth, the store and the reallocator follow.
func (l *Lane) settle(step func()) {
	before, waiting := l.Len(), l.numbering.Waiting.Len()
	step()
	l.count(l.Len() - before)
	if l.numbering.Waiting.Len() > waiting {
		l.discarding, l.discardFrom = l.record.EndedBefore != 0, 0
		l.discardEnded(stepMessages)
		l.visitAtExpiry()
		l.recheck()
	}
	if l.stream == nil {
		l.visitIn(0)
	}
	l.lanes.config.Store.CommitLazily()
}

// recheck tells the reallocator of messages that routing has not just sent to the lane, unless none could move.
func (l *Lane) recheck() {
	if len(l.numbering.Waiting.Targets()) > 0 || l.Removed() {
		l.lanes.Reallocator.Recheck(l)
	}
}

// count has the totals follow a change in the number of the lane's messages.
func (l *Lane) count(n int) {
	ls := l.lanes
	switch {
	case n == 0:
		return
	case l.counted == 0:
		ls.loaded++
		l.leaveIdle()
	case l.counted+n == 0:
		ls.loaded--
	}
	l.counted += n
	ls.total += n
	ls.depths[l.transmitQueue] += n
	if l.To().Held() {
		ls.held += n
	}
	if n < 0 {
		if q := ls.config.Queues.Get(l.transmitQueue); q != nil {
			q.NoteDeparture(-n, ls.depths[l.transmitQueue])
		}
	}
}

// busy reports whether the lane has anything to tell or ask its receiver.
func (l *Lane) busy() bool {
	return l.numbering.Waiting.Len() > 0 || l.InDoubt() > 0 || l.room.pending()
}

func (l *Lane) wantsStream() bool {
	return l.stream == nil && l.busy() && l.canSend() && !l.awaitsRetireAnswer()
}

// Serve gives the lane a stream if it needs one and can have one, and takes away one that it should not have.
func (l *Lane) Serve() {
	busy := l.busy()
	l.countAsBusy(busy)
	if busy && l.sender != nil && l.sender.MayStart() {
		l.sender.Use()
	}
	if l.lanes.channelsChanged {
		// They may change back before Tend compares them.
		l.visitIn(0)
	}
	switch s := l.stream; {
	case s == nil:
		l.seekStream()
	case !s.wanted() && l.InDoubt() == 0, !busy && time.Since(s.lastUse) > l.idleLimit():
		s.End()
	case l.numbering.CanNumber() || l.room.pending():
		s.wake()
	}
}

func (l *Lane) seekStream() {
	switch now := time.Now(); {
	case !l.wantsStream():
		l.leaveLine()
	case l.retry.line != nil:
	case now.Before(l.retry.at):
		l.visitIn(l.retry.at.Sub(now))
	default:
		l.joinLine()
	}
}
