package badgerdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

const (
	// A transaction is full at either bound. transactionBytes is small, since a commit to the log may have to wait for the
	// disk behind it. transactionCost is what it adds to the memtable, of which Badger takes up to 15% at once.
	transactionBytes = 1 << 20
	transactionCost  = badgerfile.MemTableBytes / 16
	// hurriedBytes takes the place of transactionBytes while commits are about to wait for the checkpoint anyway.
	hurriedBytes = 4 << 20
	// keyCost is about what Badger counts for a key, besides its length and that of a small value.
	keyCost = 100

	// localIDBits leaves room for more ids than a transaction has keys.
	localIDBits = 16
)

// write sets a key to a sealed value, or deletes it if that is nil.
type write struct{ key, sealed []byte }

// transaction is writes that wait to be made together. Its buffers serve one after another.
type transaction struct {
	db *DB
	// header is written with it.
	header    Header
	isHurried bool
	writes    []write
	values    []byte
	cost      int
	garbage   int64
	localIDs  uint64
}

// set copies the value.
func (t *transaction) set(key, value []byte) {
	start := len(t.values)
	t.values = durable.AppendSealed(t.values, key, value)
	t.writes = append(t.writes, write{key, t.values[start:]})
	t.cost += keyCost + len(key)
	if len(value) < smallBytes {
		t.cost += len(value)
	}
}

func (t *transaction) delete(key []byte) {
	t.writes = append(t.writes, write{key: key})
	t.cost += keyCost + len(key)
}

// newLocalID returns an id for a value in this transaction. It is made from the version, which is never used again.
func (t *transaction) newLocalID() uint64 {
	t.localIDs++
	return localBit | (t.db.version+1)<<localIDBits | t.localIDs
}

func (t *transaction) fullAt() int {
	if t.isHurried {
		return hurriedBytes
	}
	return transactionBytes
}

// commitIfFull is called between groups of writes that belong together.
func (t *transaction) commitIfFull(ctx context.Context) error {
	if t.cost < transactionCost && len(t.values) < t.fullAt() {
		return nil
	}
	return t.commit(ctx)
}

// commit makes the writes, all or none, and syncs them. While the disk is full it waits, until ctx is done.
func (t *transaction) commit(ctx context.Context) error {
	db, bytes := t.db, int64(len(t.values)+keyCost*len(t.writes))
	db.pace.admit(ctx, bytes)
	if err := db.config.Space.AwaitRoom(ctx, bytes); err != nil {
		return err
	}
	if err := db.config.Transact(t.write); err != nil {
		return err
	}
	db.garbage.Add(t.garbage)
	clear(t.writes)
	*t = transaction{db: db, header: t.header, isHurried: t.isHurried, writes: t.writes[:0], values: t.values[:0]}
	return nil
}

func (t *transaction) write() error {
	db := t.db
	db.writing.Lock()
	defer db.writing.Unlock()
	if err := db.err(); err != nil {
		return err
	}
	txn := db.badger.NewTransactionAt(db.version, true)
	defer txn.Discard()
	err := txn.Set(headerKey, durable.AppendSealed(nil, headerKey, t.header.encode()))
	for i := 0; err == nil && i < len(t.writes); i++ {
		if w := t.writes[i]; w.sealed == nil {
			err = txn.Delete(w.key)
		} else {
			err = txn.Set(w.key, w.sealed)
		}
	}
	if err != nil {
		return err
	}
	db.version++
	if err := txn.CommitAt(db.version, nil); err != nil {
		db.failOnDisk(fmt.Errorf("checkpoint the store in %s: %w", db.config.Dir, err))
	}
	// Badger may say only in its log that a sync failed.
	if err := db.err(); err != nil {
		return err
	}
	db.header = t.header
	db.header.Format = Format
	db.badger.SetDiscardTs(db.discardTs())
	return nil
}

// Sync makes sure of all that has been written. Badger syncs each transaction, but begins new files with no sync
// of their folder, and on macOS its syncs stop at the drive's cache.
func (db *DB) Sync() error {
	if err := durable.SyncPath(db.config.Dir); err != nil {
		return err
	}
	return errors.Join(db.highWater.Set(db.version), db.highWater.Sync())
}
