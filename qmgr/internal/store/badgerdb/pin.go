package badgerdb

import (
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// keysAtOnce bounds how long a pin keeps an iterator open, and how many small values it has in memory.
const keysAtOnce = 256

// pin reads an open DB at one version. While it lasts, compaction keeps what
// that version sees, and so the value-log collector moves it instead of dropping it.
//
// It keeps no iterator between reads. One would hold a flushed memtable's log on
// disk, for a crash to replay, and would make Close wait for a slow reader.
type pin struct {
	db      *DB
	version uint64
}

// View returns the DB as it is between two transactions. Until the view is closed, the space of what is deleted meanwhile does not come back.
func (db *DB) View() (*View, error) {
	db.writing.Lock()
	defer db.writing.Unlock()
	// A transaction that failed may be half written.
	if err := db.err(); err != nil {
		return nil, err
	}
	p := &pin{db, db.version}
	db.pins = append(db.pins, p)
	v := newView(p, db.header)
	v.sparse = &db.sparse
	return v, nil
}

// discardTs returns the oldest version that anything reads. The caller holds db.writing.
func (db *DB) discardTs() uint64 {
	if len(db.pins) > 0 {
		return db.pins[0].version
	}
	return db.version
}

func (p *pin) release() {
	db := p.db
	db.writing.Lock()
	defer db.writing.Unlock()
	db.pins = slices.DeleteFunc(db.pins, func(other *pin) bool { return other == p })
	if db.version > p.version {
		db.badger.SetDiscardTs(db.discardTs())
		// An attempt to reclaim space may have come to nothing meanwhile.
		db.garbage.Add(whenQuiet.garbage)
	}
}

// iterate opens an iterator, which also keeps the collector from deleting a file under a read.
func (p *pin) iterate(prefix []byte, read func(*badger.Txn, *badger.Iterator) error) error {
	db := p.db
	db.reading.RLock()
	defer db.reading.RUnlock()
	if db.closed {
		return store.ErrClosed
	}
	txn := db.badger.NewTransactionAt(p.version, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	return read(txn, it)
}

func (p *pin) read(key []byte) (value []byte, err error) {
	err = p.iterate(headerKey, func(txn *badger.Txn, _ *badger.Iterator) (err error) {
		value, err = readIn(txn, key)
		return err
	})
	return value, err
}

func (p *pin) scan(prefix []byte, visit func(scanned) error) error {
	var found []scanned
	for from := prefix; from != nil; {
		found = found[:0]
		err := p.iterate(prefix, func(txn *badger.Txn, it *badger.Iterator) error {
			for it.Seek(from); it.Valid() && len(found) < keysAtOnce; it.Next() {
				s := scanned{key: it.Item().KeyCopy(nil)}
				if prefix[0] != valuePrefix {
					s.value, s.err = valueOf(txn, it.Item())
				}
				found = append(found, s)
			}
			from = nil
			if it.Valid() {
				from = it.Item().KeyCopy(nil)
			}
			return nil
		})
		for i := 0; err == nil && i < len(found); i++ {
			err = visit(found[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
