package xmitq

import (
	"cmp"
	"slices"
)

// Position is a point in a lane's numbering. Numbers go on rising from one epoch
// to the next, so a position that cannot be true also shows which end went back.
type Position struct {
	Epoch  uint64
	Number uint64
}

// Progress is what a sender stores of a lane's numbering.
type Progress struct {
	// Epoch is that of the messages in doubt. Zero means that there are none.
	Epoch uint64
	// Settled is where the receiver was last known to be.
	Settled Position
}

// Store keeps a lane. Writes take effect in order, and those between two commits
// take effect together. A lane never commits: its caller does, after each call
// that may have written.
type Store interface {
	// SaveMessage records a message as being on a lane, with its number if it has one.
	SaveMessage(lane uint64, ref Ref, at Position)
	DeleteMessage(ref Ref)
	SaveProgress(lane uint64, p Progress)
	// After runs f once the writes so far are on disk.
	After(f func())
}

// numberedRef is a message in doubt. One that is not persistent takes no number of
// its own, and has that of the message before it.
type numberedRef struct {
	Ref
	number uint64
}

// Lane is the sending end of the traffic for one queue on one queue manager.
type Lane struct {
	// Waiting holds the messages that have no number. The caller may remove them.
	Waiting Backlog

	id       uint64
	store    Store
	progress Progress
	// inDoubt has the messages that the receiver has yet to confirm, in the order of sending.
	inDoubt []numberedRef
	// unresolved has those whose fate cannot be learnt, until an operator decides it.
	unresolved []Ref
	stream     *stream // nil while none is open
}

// NewLane returns a lane with its stored progress, which is zero for a new one.
func NewLane(id uint64, store Store, progress Progress) *Lane {
	return &Lane{id: id, store: store, progress: progress}
}

// Restore gives the lane one of its stored messages, in any order.
func (l *Lane) Restore(ref Ref, at Position) {
	switch {
	case ref.Flags.Has(Unresolved):
		l.unresolved = append(l.unresolved, ref)
	case at.Epoch != 0 && at.Epoch == l.progress.Epoch:
		i, _ := slices.BinarySearchFunc(l.inDoubt, at.Number, func(n numberedRef, number uint64) int { return cmp.Compare(n.number, number) })
		l.inDoubt = slices.Insert(l.inDoubt, i, numberedRef{ref, at.Number})
	default:
		l.Waiting.Add(ref)
	}
}

// Add stores a message on the lane. If the receiver was heard from just now and
// nothing waits ahead, the same commit numbers it.
func (l *Lane) Add(ref Ref, heard bool) {
	if heard && l.Waiting.Len() == 0 && l.hasCredit() {
		l.assignNumber(ref)
		l.sendAfterCommit()
		return
	}
	l.store.SaveMessage(l.id, ref, Position{})
	l.Waiting.Add(ref)
}

// Len returns the number of messages on the lane, in any state.
func (l *Lane) Len() int { return l.Waiting.Len() + len(l.inDoubt) + len(l.unresolved) }

// InDoubt returns the number of messages that the receiver has yet to confirm.
func (l *Lane) InDoubt() int { return len(l.inDoubt) }

// Unresolved returns the number of messages that wait for Resolve.
func (l *Lane) Unresolved() int { return len(l.unresolved) }

// Settled returns where the receiver was last known to be.
func (l *Lane) Settled() Position { return l.progress.Settled }

// Abandon is for a receiver that is gone for good. The fate of the messages in
// doubt cannot be learnt, so they wait for Resolve; numbering starts afresh.
func (l *Lane) Abandon() {
	l.Break()
	l.markUnresolved()
	l.saveProgress(Progress{})
}

// GiveUp stops waiting for the receiver to confirm the messages in doubt, which then wait for Resolve.
func (l *Lane) GiveUp() {
	l.Break()
	if len(l.inDoubt) > 0 {
		l.markUnresolved()
		l.saveProgress(Progress{Settled: l.progress.Settled})
	}
}

// Resolve settles up to limit unresolved messages, and returns how many: as having
// arrived, which deletes them, or as not, which makes them wait again.
func (l *Lane) Resolve(arrived bool, limit int) int {
	count := min(limit, len(l.unresolved))
	for _, ref := range l.unresolved[:count] {
		if arrived {
			l.store.DeleteMessage(ref)
			continue
		}
		ref.Flags &^= Unresolved
		l.Add(ref, false)
	}
	l.unresolved = l.unresolved[count:]
	return count
}

// markUnresolved leaves all messages in doubt for an operator to resolve.
func (l *Lane) markUnresolved() {
	for _, m := range l.inDoubt {
		m.Flags |= Unresolved
		l.store.SaveMessage(l.id, m.Ref, Position{})
		l.unresolved = append(l.unresolved, m.Ref)
	}
	l.inDoubt = nil
}

// returnToWaiting makes the messages in doubt wait again. The caller then ends their epoch, which voids their stored numbers.
func (l *Lane) returnToWaiting() {
	for _, m := range l.inDoubt {
		l.Waiting.Add(m.Ref)
	}
	l.inDoubt = nil
}

// deleteConfirmed deletes the first n messages in doubt, which the receiver has stored.
func (l *Lane) deleteConfirmed(n int) {
	for _, m := range l.inDoubt[:n] {
		l.store.DeleteMessage(m.Ref)
		if m.Flags.Has(Persistent) {
			l.progress.Settled = Position{l.progress.Epoch, m.number}
		}
	}
	l.inDoubt = l.inDoubt[n:]
}

// lastNumber returns the highest number given so far.
func (l *Lane) lastNumber() uint64 {
	if len(l.inDoubt) == 0 {
		return l.progress.Settled.Number
	}
	return l.inDoubt[len(l.inDoubt)-1].number
}

func (l *Lane) saveProgress(p Progress) {
	l.progress = p
	l.store.SaveProgress(l.id, p)
}
