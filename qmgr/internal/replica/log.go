package replica

import (
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// recentBytes bounds the newest entries that are kept in memory, so that applying and sending them reads no disk.
	recentBytes = 8 << 20
	// entryOverhead is about what an entry takes in memory besides its data.
	entryOverhead = 128
)

// raftLog is the store's log as Raft reads it: a raft.Storage. The node's lock guards it.
type raftLog struct {
	// engine is nil, and the rest is zero, while the instance has no store.
	engine store.ReplicaEngine
	// state is as it was last saved.
	state raftState
	// synced and applied are indexes of Raft's.
	synced, applied uint64
	// membership is that of the last entry applied, and remembered the one that a restart would find.
	membership, remembered *membership

	// recent ends with the entry that was synced last.
	recent      []*raftpb.Entry
	recentBytes int
	// failure is why an entry could not be read. Raft has then been given a blank one, and must no longer be heeded.
	failure error
	// lastDamaged is the index of the last entry that was found damaged after it had been applied, and damage says why until
	// that has been logged. The store may well be sound, so the log is only taken to begin after it.
	lastDamaged uint64
	damage      error
}

// openLog opens the live store, which has that state.
func openLog(disk Disk, state *raftState) (*raftLog, error) {
	engine, err := disk.Open(Live, state.toOwn(state.Commit))
	if err != nil {
		return nil, err
	}
	l := &raftLog{engine: engine, state: *state, synced: state.toRaft(engine.Last()), applied: state.toRaft(engine.Applied())}
	engine.Retain(0, retainBytes)
	if l.membership, err = loadMembership(engine); err == nil && engine.Applied() < state.toOwn(state.Base) {
		err = fmt.Errorf("%w: it ends before the entry with which it joined its group", store.ErrDamaged)
	}
	if err == nil && l.membership.Format > entryFormat {
		err = fmt.Errorf("its group writes format %d, and this siding reads format %d; use a newer siding", l.membership.Format, entryFormat)
	}
	if err == nil {
		// A crash may have come between the noting of entries and their sync. Others will take their indexes.
		l.state.Terms, l.state.Commit = state.Terms.between(0, l.synced), l.applied
		l.remembered = l.membership
		err = saveNote(disk, Live, &l.state)
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return l, nil
}

// InitialState is part of raft.Storage.
func (l *raftLog) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	return &raftpb.HardState{Term: new(l.state.Term), Vote: new(uint64(l.state.Vote)), Commit: new(l.applied)}, l.membership.confState(), nil
}

func (l *raftLog) first() uint64 {
	if l.engine == nil {
		return 1
	}
	return l.state.toRaft(max(l.engine.First(), l.state.toOwn(l.state.Base+1)))
}

// FirstIndex is part of raft.Storage.
func (l *raftLog) FirstIndex() (uint64, error) {
	return max(l.first(), l.firstTerm()+1, l.lastDamaged+1), nil
}

// firstTerm is the lowest index whose term is known.
func (l *raftLog) firstTerm() uint64 {
	if len(l.state.Terms) == 0 {
		return 0
	}
	return l.state.Terms[0].First
}

// LastIndex is part of raft.Storage.
func (l *raftLog) LastIndex() (uint64, error) { return l.synced, nil }

// Term is part of raft.Storage.
func (l *raftLog) Term(index uint64) (uint64, error) {
	switch {
	case index < l.firstTerm():
		return 0, raft.ErrCompacted
	case index > l.synced:
		return 0, raft.ErrUnavailable
	}
	return l.state.Terms.at(index), nil
}

// Entries is part of raft.Storage.
func (l *raftLog) Entries(from, to, maxBytes uint64) (entries []*raftpb.Entry, _ error) {
	size := uint64(0)
	for index := from; index < to; index++ {
		entry, err := l.entry(index)
		switch {
		case errors.Is(err, store.ErrDropped) && index <= l.applied:
			return nil, raft.ErrCompacted
		case errors.Is(err, store.ErrDamaged) && index <= l.applied:
			l.lastDamaged, l.damage = index, err
			return nil, raft.ErrCompacted
		case err != nil:
			// Raft panics at any other error.
			l.failure, entry = err, &raftpb.Entry{Index: new(index), Term: new(l.state.Terms.at(index))}
		}
		size += uint64(len(entry.GetData()) + entryOverhead)
		if size > maxBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (l *raftLog) entry(index uint64) (*raftpb.Entry, error) {
	if behind := l.synced - index; behind < uint64(len(l.recent)) {
		return l.recent[len(l.recent)-1-int(behind)], nil
	}
	stored, err := l.engine.Entry(l.state.toOwn(index))
	if err != nil {
		return nil, err
	}
	return fromStored(stored, index, l.state.Terms.at(index))
}

// Snapshot is part of raft.Storage. It has no data: the store is streamed apart from Raft's messages (refill.go).
func (l *raftLog) Snapshot() (*raftpb.Snapshot, error) {
	return snapshotAt(l.applied, l.state.Terms.at(l.applied), l.membership), nil
}

func snapshotAt(index, term uint64, m *membership) *raftpb.Snapshot {
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: &index, Term: &term, ConfState: m.confState()}}
}

// noteSynced records entries that have reached the disk, in place of any that had their indexes.
func (l *raftLog) noteSynced(entries []*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	if entries[0].GetIndex() != l.synced+1 {
		l.recent, l.recentBytes = nil, 0
	}
	l.synced = entries[len(entries)-1].GetIndex()
	for _, entry := range entries {
		l.recent, l.recentBytes = append(l.recent, entry), l.recentBytes+len(entry.GetData())+entryOverhead
	}
	for l.recentBytes > recentBytes && len(l.recent) > len(entries) {
		l.recentBytes -= len(l.recent[0].GetData()) + entryOverhead
		l.recent[0] = nil
		l.recent = l.recent[1:]
	}
}

// bytesAfter returns about how much of the log follows an index.
func (l *raftLog) bytesAfter(index uint64) int64 {
	return l.engine.BytesAfter(l.state.toOwn(max(index, l.state.Base)))
}

// retain keeps the entries after an index, up to so many bytes.
func (l *raftLog) retain(after uint64, bytes int64) {
	l.engine.Retain(l.state.toOwn(max(after, l.state.Base)), bytes)
}
