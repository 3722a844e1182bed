package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"syscall"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
)

// raftID stands for one store of one instance. Zero is none.
type raftID uint64

// newRaftID stays clear of the highest values, which Raft uses for itself.
func newRaftID() raftID { return raftID(1 + rand.Uint64N(1<<62)) }

// seat is the note of the Home slot. It outlasts the instance's store. One that brings a store has none until it is in a group.
type seat struct {
	Self      string
	Instances Instances
	Bind      string `json:",omitempty"`
	// IsNew marks an instance that has had no store and been in no group. Its name and list may still be corrected.
	IsNew bool `json:",omitempty"`
}

// raftState is the note of the Live slot: what Raft must remember beside the log.
type raftState struct {
	ID, Vote raftID
	Term     uint64
	// Commit is an index that was committed. The log may not have got that far.
	Commit uint64
	// Base is the index as of which the store came into the group, or was refilled. The log has only entries above it.
	Base uint64
	// Offset is what to add to an index of the store's own log to get Raft's, since a refilled store begins its log anew.
	Offset int64
	// Terms has the terms of the log's entries, and of the one before them. So an entry need not carry its own.
	Terms terms
	// Recovering marks a store that Recover has begun to change.
	Recovering bool `json:",omitempty"`
	// SupersededBy is zero unless the store's group has been found to have a successor.
	SupersededBy GroupID `json:",omitempty"`
}

// newRaftState is that of a store whose last entry, which is applied, has an index and a term in Raft.
func newRaftState(id raftID, index, term, ownIndex uint64) *raftState {
	return &raftState{ID: id, Term: term, Commit: index, Base: index, Offset: int64(index - ownIndex), Terms: terms{{index, term}}}
}

func (s *raftState) toOwn(index uint64) uint64     { return index - uint64(s.Offset) }
func (s *raftState) toRaft(ownIndex uint64) uint64 { return ownIndex + uint64(s.Offset) }

// terms is the runs of entries that share a term, oldest first. Its methods never change it in place.
type terms []termRun

type termRun struct{ First, Term uint64 }

// countThrough returns how many runs begin at or below an index.
func (t terms) countThrough(index uint64) int {
	return sort.Search(len(t), func(i int) bool { return t[i].First > index })
}

// at returns the term of an entry, or zero if it is older than the first run.
func (t terms) at(index uint64) uint64 {
	if n := t.countThrough(index); n > 0 {
		return t[n-1].Term
	}
	return 0
}

// between returns the runs that cover the entries from one index to another.
func (t terms) between(first, last uint64) terms {
	return t[max(1, t.countThrough(first))-1 : t.countThrough(last)]
}

// with returns the runs once an entry has been put at the end of the log.
func (t terms) with(index, term uint64) terms {
	if t.at(index) == term {
		return t
	}
	return slices.Concat(t, terms{{index, term}})
}

// A note is JSON, and a checksum.
var noteSeal = []byte(local.ReplicaFile)

func saveNote[T seat | raftState](disk Disk, slot Slot, note *T) error {
	text, err := json.Marshal(note)
	if err == nil {
		err = disk.SetNote(slot, durable.AppendSealed(nil, noteSeal, text))
	}
	if err != nil {
		return fmt.Errorf("write %s/%s: %w", slot, local.ReplicaFile, err)
	}
	return nil
}

// saveNoteOnceThereIsRoom is saveNote, tried again for as long as the disk is full, or until ctx is done.
func saveNoteOnceThereIsRoom[T seat | raftState](ctx context.Context, disk Disk, slot Slot, note *T) error {
	for {
		err := saveNote(disk, slot, note)
		if !errors.Is(err, syscall.ENOSPC) {
			return err
		}
		select {
		case <-time.After(tickTime):
		case <-ctx.Done():
			return err
		}
	}
}

// loadNote returns nil if the slot has none.
func loadNote[T seat | raftState](disk Disk, slot Slot) (*T, error) {
	sealed, err := disk.Note(slot)
	if err != nil || sealed == nil {
		return nil, err
	}
	note := new(T)
	if text, ok := durable.Unseal(noteSeal, sealed); !ok || json.Unmarshal(text, note) != nil {
		return nil, fmt.Errorf("%w: %s/%s fails its checksum", store.ErrDamaged, slot, local.ReplicaFile)
	}
	return note, nil
}

// Locator returns a function that gives the term and the index in Raft of an entry in the store of
// a queue manager's folder. That is nil if the store is in no group. The instance is not running.
func Locator(dir string) (func(ownIndex uint64) (term, index uint64), error) {
	state, err := loadNote[raftState](folder{dir: dir}, Live)
	if state == nil {
		return nil, err
	}
	return func(ownIndex uint64) (term, index uint64) {
		return state.Terms.at(state.toRaft(ownIndex)), state.toRaft(ownIndex)
	}, nil
}
