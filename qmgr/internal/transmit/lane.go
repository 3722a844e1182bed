package transmit

import (
	"cmp"
	"iter"
	"time"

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
	// transmitQueue is the one that its messages count on.
	transmitQueue string

	sender *peer.Sender   // the channel that it should use; nil if its member has none
	stream *sendingStream // which may be on another channel until it has settled
	// removed means that its member has left the cluster.
	removed bool

	retryAt       time.Time // no stream before then
	streamEndedAt time.Time // which the receiver learns a little later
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
	_, l.removed = ls.config.Directory.Current(r.Member)
	ls.byInstance[r.Instance], ls.byID[r.ID] = l, l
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

// Removed reports whether its member has left the cluster.
func (l *Lane) Removed() bool { return l.removed }

// Refusal returns what the receiver last said against it. The text is blank if nothing stands.
func (l *Lane) Refusal() reason.Error { return l.refusal }

// RetryAt returns when it may next have a stream, which may be past.
func (l *Lane) RetryAt() time.Time { return l.retryAt }

func (l *Lane) save() { sendingTable.Save(l.lanes.config.Store, l.record.storedName(), l.record) }

// add stores a message on the lane and sees that it will be sent. If the receiver is ready, it may be numbered at once.
func (l *Lane) add(ref xmitq.Ref, ready bool) {
	l.count(1)
	l.numbering.Add(ref, ready)
	l.lanes.targets.addLane(ref.Target, l)
	switch {
	case l.stream == nil:
		l.Serve()
	case l.numbering.Waiting.Len() > 0:
		l.stream.wake()
	}
}

// Remove takes a waiting message off the transmission queue. The caller stores it elsewhere, or deletes it.
func (l *Lane) Remove(ref xmitq.Ref) {
	l.numbering.Waiting.Remove(ref.Order)
	l.count(-1)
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
	if l.numbering.Waiting.Len() > waiting {
		l.lanes.Reallocator.Recheck(l)
	}
	l.count(l.Len() - before)
	l.lanes.config.Store.CommitLazily()
}

func (l *Lane) count(n int) {
	l.lanes.total += n
	l.lanes.depths[l.transmitQueue] += n
}

// Serve gives the lane a stream if it needs one and can have one, and takes away one that it should not have.
func (l *Lane) Serve() {
	busy := l.numbering.Waiting.Len() > 0 || l.InDoubt() > 0 || l.room.pending()
	if busy && l.sender != nil && l.sender.MayStart() {
		l.sender.Use()
	}
	switch s := l.stream; {
	case s == nil:
		if busy && l.canSend() && !time.Now().Before(l.retryAt) {
			l.openStream()
		}
	case !s.wanted() && l.InDoubt() == 0, !busy && time.Since(s.lastUse) > l.idleLimit():
		s.End()
	case busy:
		s.wake()
	}
}
