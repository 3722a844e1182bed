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

// numbered is a message on its way. One that is not persistent keeps its place
// under the number of the message before it.
type numbered struct {
	Ref
	number uint64
}

// Lane is the sending end of the traffic for one queue on one queue manager.
type Lane struct {
	// Waiting holds the messages that have no number. The caller may remove them.
	Waiting Backlog

	id         uint64
	store      Store
	progress   Progress
	flight     []numbered
	unresolved []Ref
	stream     *stream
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
		i, _ := slices.BinarySearchFunc(l.flight, at.Number, func(n numbered, number uint64) int { return cmp.Compare(n.number, number) })
		l.flight = slices.Insert(l.flight, i, numbered{ref, at.Number})
	default:
		l.Waiting.Add(ref)
	}
}

// Add stores a message on the lane. If the receiver was heard from just now and
// nothing waits ahead, the same commit numbers it.
func (l *Lane) Add(ref Ref, heard bool) {
	if heard && l.Waiting.Len() == 0 && l.hasCredit() {
		l.number(ref)
		l.sendAfterCommit()
		return
	}
	l.store.SaveMessage(l.id, ref, Position{})
	l.Waiting.Add(ref)
}

// Len returns the number of messages on the lane, in any state.
func (l *Lane) Len() int { return l.Waiting.Len() + len(l.flight) + len(l.unresolved) }

// InDoubt returns the number of messages that the receiver has yet to confirm.
func (l *Lane) InDoubt() int { return len(l.flight) }

// Unresolved returns the number of messages that wait for Resolve.
func (l *Lane) Unresolved() int { return len(l.unresolved) }

// Settled returns where the receiver was last known to be.
func (l *Lane) Settled() Position { return l.progress.Settled }

// Abandon is for a receiver that is gone for good. The fate of the messages in
// doubt cannot be learnt, so they wait for Resolve; numbering starts afresh.
func (l *Lane) Abandon() {
	l.Break()
	l.setAside()
	l.save(Progress{})
}

// GiveUp stops waiting for the receiver's word on the messages in doubt, which then wait for Resolve.
func (l *Lane) GiveUp() {
	if l.Break(); len(l.flight) > 0 {
		l.setAside()
		l.save(Progress{Settled: l.progress.Settled})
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

func (l *Lane) setAside() {
	for _, m := range l.flight {
		m.Flags |= Unresolved
		l.store.SaveMessage(l.id, m.Ref, Position{})
		l.unresolved = append(l.unresolved, m.Ref)
	}
	l.flight = nil
}

// takeBack makes the messages in doubt wait again. The caller leaves their epoch.
func (l *Lane) takeBack() {
	for _, m := range l.flight {
		l.Waiting.Add(m.Ref)
	}
	l.flight = nil
}

// deliver deletes the first n messages in doubt.
func (l *Lane) deliver(n int) {
	for _, m := range l.flight[:n] {
		l.store.DeleteMessage(m.Ref)
		if m.Flags.Has(Persistent) {
			l.progress.Settled = Position{l.progress.Epoch, m.number}
		}
	}
	l.flight = l.flight[n:]
}

func (l *Lane) last() uint64 {
	if len(l.flight) == 0 {
		return l.progress.Settled.Number
	}
	return l.flight[len(l.flight)-1].number
}

func (l *Lane) save(p Progress) {
	l.progress = p
	l.store.SaveProgress(l.id, p)
}
