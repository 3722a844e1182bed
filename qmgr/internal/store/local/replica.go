package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// ReplicaFile lies in the store of an instance, and has what Raft must remember. Open refuses a store that has it.
const ReplicaFile = "INSTANCE"

// ErrLeftOpen is among the errors of a Close after which the folder may still be written to, until the process ends.
var ErrLeftOpen = badgerdb.ErrLeftOpen

// allCommitted is the commit index of a store that is not replicated.
const allCommitted = 1<<64 - 1

func checkIsNoReplica(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, ReplicaFile)); err == nil {
		return fmt.Errorf("the store in %s belongs to one instance of a replicated queue manager, and only its group may change it; start it with --instance and --instances", dir)
	}
	return nil
}

// OpenReplica is Open for a store.ReplicaEngine. It applies the entries up to one that is known to be committed, and those that a checkpoint has or counts on.
func OpenReplica(dir string, log *slog.Logger, committed uint64) (*Engine, error) {
	e := newEngine(dir, log, defaultLimits)
	e.committedAtOpen = committed
	if err := e.open(); err != nil {
		return nil, err
	}
	e.startWorkers()
	return e, nil
}

// Write is part of store.ReplicaEngine.
func (e *Engine) Write(ctx context.Context, entry store.Entry) error {
	head, parts, err := entry.Cut()
	if err != nil {
		return err
	}
	e.keepPaceWithCheckpoint(ctx)
	return e.commitStep(func() error {
		if err := e.awaitRoom(ctx, wal.EntryBytes(head, parts)); err != nil {
			return err
		}
		index, spans, err := e.wal.Append(head, parts)
		if err == nil {
			e.leaveUnapplied(wal.Entry{Index: index, Head: head, Spans: spans})
		}
		return err
	})
}

// leaveUnapplied keeps a copy of an entry for Apply.
func (e *Engine) leaveUnapplied(entry wal.Entry) {
	entry.Head, entry.Spans = slices.Clone(entry.Head), slices.Clone(entry.Spans)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unapplied = append(e.unapplied, entry)
}

// Sync is part of store.ReplicaEngine.
func (e *Engine) Sync() error {
	err := e.commitStep(func() error { return e.do(Commit, e.wal.Sync) })
	if e.wal.NeedsSpare() {
		signal(e.wantSpare)
	}
	return err
}

// Truncate is part of store.ReplicaEngine.
func (e *Engine) Truncate(last uint64) error {
	return e.commitStep(func() error {
		if applied := e.Applied(); last < applied {
			return fmt.Errorf("entry %d has been applied, and cannot be cut off", applied)
		}
		e.mu.Lock()
		e.unapplied = slices.DeleteFunc(e.unapplied, func(entry wal.Entry) bool { return entry.Index > last })
		e.mu.Unlock()
		return e.wal.Truncate(last)
	})
}

// Apply is part of store.ReplicaEngine.
func (e *Engine) Apply(index uint64) error {
	return e.commitStep(func() error {
		for entry, ok := e.takeUnapplied(index); ok; entry, ok = e.takeUnapplied(index) {
			if err := e.decoded.Decode(entry.Head, len(entry.Spans)); err != nil {
				return fmt.Errorf("commit %d of the log: %w", entry.Index, err)
			}
			e.apply(entry, &e.decoded)
		}
		return nil
	})
}

// takeUnapplied returns the first entry that waits, if it is at or below an index.
func (e *Engine) takeUnapplied(index uint64) (entry wal.Entry, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.unapplied) == 0 || e.unapplied[0].Index > index {
		return entry, false
	}
	entry, e.unapplied[0] = e.unapplied[0], entry
	e.unapplied = e.unapplied[1:]
	return entry, true
}

// First is part of store.ReplicaEngine.
func (e *Engine) First() uint64 { return e.wal.First() }

// Last is part of store.ReplicaEngine.
func (e *Engine) Last() uint64 { return e.wal.Last() }

// Applied is part of store.ReplicaEngine.
func (e *Engine) Applied() uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.recent.index
}

// Entry is part of store.ReplicaEngine.
func (e *Engine) Entry(index uint64) (store.Entry, error) {
	sections, err := e.wal.Entry(index)
	if errors.Is(err, wal.ErrDropped) {
		return nil, store.ErrDropped
	} else if err != nil {
		return nil, err
	}
	return store.JoinEntry(sections), nil
}

// BytesAfter is part of store.ReplicaEngine.
func (e *Engine) BytesAfter(index uint64) int64 { return e.wal.BytesAfter(index) }

// Retain is part of store.ReplicaEngine. The log never takes the space that would bring checkpoints forward.
func (e *Engine) Retain(after uint64, bytes int64) {
	room := e.spare() + e.accounts.log.Load() - 2*shortBelow
	e.wal.Retain(wal.Retention{After: after, Bytes: min(bytes, room)})
}

// Export is part of store.ReplicaEngine.
func (e *Engine) Export() (store.Export, error) {
	v, err := e.view((*layer).copy)
	if err != nil {
		return nil, err
	}
	return v, nil
}

// Staged is part of store.Export.
func (v *view) Staged(visit func(store.MessageChange) error) error {
	staged, err := v.load(func(store.Message) error { return nil })
	if err != nil {
		return err
	}
	for _, id := range slices.Concat(staged.inLog, staged.inBadger) {
		if badgerdb.IsLocal(id) || v.changes.deletes(id) {
			continue
		}
		// This engine keeps a body as it does a piece.
		change := store.MessageChange{Action: store.SetPiece}
		change.Ref.ID = id &^ store.NoteBit
		if id != change.Ref.ID {
			change.Action = store.SetNote
		}
		if change.Data, err = v.value(id); err != nil {
			return err
		}
		if err := visit(change); err != nil {
			return err
		}
	}
	return nil
}

// sweep discards what earlier writers only staged, after a batch that asks for that has come from another instance.
// It is for the checkpointer. If a restart comes first, they stay until the next such batch.
func (e *Engine) sweep() error {
	through := e.sweepThrough.Swap(0)
	if through == 0 {
		return nil
	}
	v, err := e.view((*layer).copy)
	if err != nil {
		return err
	}
	defer v.Close()
	staged, err := v.load(func(store.Message) error { return nil })
	if err != nil {
		return err
	}
	isCurrent := func(id uint64) bool { return !badgerdb.IsLocal(id) && id&^store.NoteBit > through }
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recent.discard(unnamed{slices.DeleteFunc(staged.inLog, isCurrent), slices.DeleteFunc(staged.inBadger, isCurrent)})
	return nil
}
