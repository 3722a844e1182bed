package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// checkpointEntries is how many entries a Replica applies between checkpoints.
const checkpointEntries = 16

// Log stands for the disk of a Replica. It is safe for concurrent use.
type Log struct {
	mu sync.Mutex
	// saved has the entries up to savedIndex.
	saved      *Image
	savedIndex uint64
	// entries begin with index first. Those up to synced outlast a power cut.
	entries       []store.Entry
	first, synced uint64
}

// NewLog returns the disk of a store that has an image and no entries.
func NewLog(image *Image) *Log { return &Log{saved: image, first: 1} }

func (l *Log) last() uint64 { return l.first + uint64(len(l.entries)) - 1 }

// Clone returns the disk as a kill would leave it, or as a power cut would, without what was not synced.
func (l *Log) Clone(powerCut bool) *Log {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &Log{saved: l.saved.Clone(), savedIndex: l.savedIndex, entries: slices.Clone(l.entries), first: l.first, synced: l.synced}
	if powerCut {
		c.entries = c.entries[:c.synced+1-c.first]
	}
	return c
}

// Replica is a store.ReplicaEngine in memory. Its checkpoints are frequent, and it retains few entries, so that snapshots are common.
type Replica struct {
	*Engine
	log *Log
	// awaitDisk is called before each sync. It may take its time, or fail.
	awaitDisk func() error

	// These are under the log's lock.
	applied, retainAfter uint64
}

// retainedEntries is the most that a Replica retains behind a checkpoint.
const retainedEntries = 64

// OpenReplica opens a disk, and applies its entries up to one that is committed.
func OpenReplica(log *Log, committed uint64, awaitDisk func() error) (*Replica, error) {
	log.mu.Lock()
	r := &Replica{Engine: Open(log.saved.Clone(), nil), log: log, awaitDisk: awaitDisk, applied: log.savedIndex}
	log.synced = log.last()
	committed = min(committed, log.synced)
	log.mu.Unlock()
	return r, r.Apply(committed)
}

// Append is part of store.Engine.
func (r *Replica) Append(ctx context.Context, b *store.Batch) error {
	return cmp.Or(r.Write(ctx, b.Entry()), r.Sync(), r.Apply(r.Last()))
}

// change runs f under the log's lock, unless the engine has failed.
func (r *Replica) change(f func(*Log) error) error {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if err := context.Cause(r.health); err != nil {
		return err
	}
	return f(r.log)
}

// Write is part of store.ReplicaEngine.
func (r *Replica) Write(_ context.Context, entry store.Entry) error {
	return r.change(func(l *Log) error {
		l.entries = append(l.entries, entry)
		return nil
	})
}

// Sync is part of store.ReplicaEngine.
func (r *Replica) Sync() error {
	if err := r.awaitDisk(); err != nil {
		r.Crash(err)
	}
	return r.change(func(l *Log) error {
		l.synced = l.last()
		return nil
	})
}

// Truncate is part of store.ReplicaEngine.
func (r *Replica) Truncate(last uint64) error {
	return r.change(func(l *Log) error {
		if last < l.last() {
			l.entries, l.synced = l.entries[:last+1-l.first], last
		}
		return nil
	})
}

// Apply is part of store.ReplicaEngine.
func (r *Replica) Apply(index uint64) error {
	return r.change(func(l *Log) error {
		for ; r.applied < index; r.applied++ {
			b, err := l.entries[r.applied+1-l.first].Batch()
			if err != nil {
				return err
			}
			r.write(b)
		}
		if r.applied >= l.savedIndex+checkpointEntries {
			l.saved, l.savedIndex = r.copyImage(), r.applied
			dropped := min(r.applied, max(r.retainAfter, l.first-1, r.applied-min(r.applied, retainedEntries)))
			l.entries, l.first = l.entries[dropped+1-l.first:], dropped+1
		}
		return nil
	})
}

func underLock[T any](l *Log, f func() T) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return f()
}

// First is part of store.ReplicaEngine.
func (r *Replica) First() uint64 { return underLock(r.log, func() uint64 { return r.log.first }) }

// Applied is part of store.ReplicaEngine.
func (r *Replica) Applied() uint64 { return underLock(r.log, func() uint64 { return r.applied }) }

// Last is part of store.ReplicaEngine.
func (r *Replica) Last() uint64 { return underLock(r.log, r.log.last) }

// Entry is part of store.ReplicaEngine.
func (r *Replica) Entry(index uint64) (store.Entry, error) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if index < r.log.first || index > r.log.last() {
		return nil, store.ErrDropped
	}
	return r.log.entries[index-r.log.first], nil
}

// BytesAfter is part of store.ReplicaEngine.
func (r *Replica) BytesAfter(index uint64) (sum int64) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	for i, entry := range r.log.entries {
		if r.log.first+uint64(i) > index {
			sum += int64(len(entry))
		}
	}
	return sum
}

// Retain is part of store.ReplicaEngine.
func (r *Replica) Retain(after uint64, _ int64) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	r.retainAfter = after
}

// Export is part of store.ReplicaEngine.
func (r *Replica) Export() (store.Export, error) { return r.copyImage(), nil }

// Close is part of store.ReplicaEngine.
func (r *Replica) Close() error { return context.Cause(r.health) }

// Staged is part of store.Export.
func (im *Image) Staged(visit func(store.MessageChange) error) error {
	named := im.named()
	for action, values := range []map[uint64][]byte{store.SetBody: im.Bodies, store.SetNote: im.Notes, store.SetPiece: im.Pieces} {
		for _, id := range slices.Sorted(maps.Keys(values)) {
			if named[id] {
				continue
			}
			if err := visit(store.MessageChange{Message: store.Message{Ref: xmitq.Ref{ID: id}}, Action: store.Action(action), Data: values[id]}); err != nil {
				return err
			}
		}
	}
	return nil
}
