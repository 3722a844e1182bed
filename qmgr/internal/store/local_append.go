package store

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
)

const (
	memTableBytes = 8 << 20
	// transactionCost is under the 15% of a memtable that Badger takes in one transaction, and
	// well above foldCost. A batch that costs more goes through the journal.
	transactionCost = memTableBytes / 8
)

// write sets a key, or deletes it if the value is nil.
type write struct{ key, value []byte }

func (w write) cost() int { return costOf(len(w.key), len(w.value)) }

// Append is part of Engine. The batch is on disk when it returns.
func (le *LocalEngine) Append(ctx context.Context, b *Batch) error {
	return le.change(func() error {
		if b.DiscardStaged {
			if err := le.sweep(ctx); err != nil {
				return err
			}
		}
		writes, err := le.writesFor(b)
		if err != nil {
			return err
		}
		return le.commit(ctx, writes, b.LastID)
	})
}

// Barrier is part of Engine. It has nothing to wait for.
func (le *LocalEngine) Barrier(context.Context) error { return le.err() }

// change runs f as the only writer to Badger, unless the engine has failed. An error fails it.
func (le *LocalEngine) change(f func() error) error {
	le.writing.Lock()
	defer le.writing.Unlock()
	if le.err() == nil {
		if err := f(); err != nil {
			le.fail(fmt.Errorf("commit to the store in %s: %w", le.dir, err))
		}
	}
	return le.err()
}

// sweep deletes the bodies that no record named when the writer loaded the messages.
func (le *LocalEngine) sweep(ctx context.Context) error {
	for ids := range slices.Chunk(le.unnamed, foldCost/entryCost) {
		writes := make([]write, len(ids))
		for i, id := range ids {
			writes[i].key = idKey(bodyPrefix, id)
		}
		if err := le.transact(ctx, writes, le.savedID); err != nil {
			return err
		}
	}
	le.unnamed = nil
	return nil
}

// commit makes some writes, all or none.
func (le *LocalEngine) commit(ctx context.Context, writes []write, lastID uint64) error {
	defer clear(writes)
	cost := 0
	for _, w := range writes {
		cost += w.cost()
	}
	if cost > transactionCost {
		return le.transactLarge(ctx, writes, lastID)
	}
	return le.transact(ctx, writes, lastID)
}

func (le *LocalEngine) transact(ctx context.Context, writes []write, lastID uint64) error {
	if len(writes) == 0 {
		return nil
	}
	if le.intercept != nil {
		return le.intercept(func() error { return le.transactNow(ctx, writes, lastID) })
	}
	return le.transactNow(ctx, writes, lastID)
}

// Intercept has each transaction made by f, so that a test can fail one, before or after it is on disk.
func (le *LocalEngine) Intercept(f func(transact func() error) error) {
	le.writing.Lock()
	defer le.writing.Unlock()
	le.intercept = f
}

// sealBuffers is a pool so that the collector frees a large buffer once large commits have stopped.
var sealBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (le *LocalEngine) transactNow(ctx context.Context, writes []write, lastID uint64) error {
	txn := le.db.NewTransactionAt(le.version, true)
	defer txn.Discard()
	// The header is in every commit, so that no compaction can lower the highest version.
	key := []byte{headerPrefix}
	if err := txn.Set(key, seal(key, packNumbers(formatVersion, lastID))); err != nil {
		return err
	}
	size := 0
	for _, w := range writes {
		size += len(w.value) + crc32.Size
	}
	// Badger is done with the values once it has committed, so one buffer serves every transaction.
	buffer := sealBuffers.Get().(*[]byte)
	defer sealBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)
	sealed := *buffer
	for _, w := range writes {
		var err error
		if w.value == nil {
			err = txn.Delete(w.key)
		} else {
			start := len(sealed)
			sealed = appendSealed(sealed, w.key, w.value)
			err = txn.Set(w.key, sealed[start:])
		}
		if err != nil {
			return err
		}
	}
	if err := le.awaitRoom(ctx, int64(len(sealed)+entryCost*len(writes))); err != nil {
		return err
	}
	le.noteAppends(writes)
	le.version++
	if err := txn.CommitAt(le.version, nil); err != nil {
		return err
	}
	// Badger's log may have said that a sync failed.
	if err := le.err(); err != nil {
		return err
	}
	le.savedID = lastID
	le.db.SetDiscardTs(le.discardTs())
	return le.highWater.set(le.version)
}
