package store

import (
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// keysAtOnce bounds how long a pin keeps an iterator open.
const keysAtOnce = 1024

// pin reads an open store at one version. While it lasts, compaction keeps what
// that version sees, and so the value-log collector moves it instead of dropping it.
//
// It keeps no iterator between reads. One would hold a flushed memtable's log on
// disk, for a crash to replay, and would make Close wait for a slow reader.
type pin struct {
	engine  *LocalEngine
	version uint64
}

// Snapshot is part of Engine.
func (le *LocalEngine) Snapshot() (Contents, error) {
	le.writing.Lock()
	defer le.writing.Unlock()
	// A batch that failed may be half written.
	if err := le.err(); err != nil {
		return nil, err
	}
	p := &pin{le, le.version}
	le.pins = append(le.pins, p)
	return &keyContents{source: p, lastID: le.savedID}, nil
}

// discardTs returns the oldest version that anything reads. The caller holds le.writing.
func (le *LocalEngine) discardTs() uint64 {
	if len(le.pins) > 0 {
		return le.pins[0].version
	}
	return le.version
}

func (p *pin) release() {
	le := p.engine
	le.writing.Lock()
	defer le.writing.Unlock()
	le.pins = slices.DeleteFunc(le.pins, func(other *pin) bool { return other == p })
	if le.version > p.version {
		// An attempt to reclaim space may have come to nothing meanwhile.
		le.garbage.Add(whenQuiet.garbage)
	}
}

// iterate opens an iterator, which also keeps the collector from deleting a file under a read.
func (p *pin) iterate(prefix byte, read func(*badger.Txn, *badger.Iterator) error) error {
	le := p.engine
	le.reading.RLock()
	defer le.reading.RUnlock()
	if le.closed {
		return ErrClosed
	}
	txn := le.db.NewTransactionAt(p.version, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{prefix}})
	defer it.Close()
	return read(txn, it)
}

func (p *pin) value(key []byte) (value []byte, err error) {
	err = p.iterate(headerPrefix, func(txn *badger.Txn, _ *badger.Iterator) (err error) {
		value, err = readIn(txn, key)
		return err
	})
	return value, err
}

func (p *pin) keys(prefix byte, visit func(key []byte) error) error {
	for from := []byte{prefix}; from != nil; {
		var keys [][]byte
		err := p.iterate(prefix, func(_ *badger.Txn, it *badger.Iterator) error {
			for it.Seek(from); it.Valid() && len(keys) < keysAtOnce; it.Next() {
				keys = append(keys, it.Item().KeyCopy(nil))
			}
			from = nil
			if it.Valid() {
				from = it.Item().KeyCopy(nil)
			}
			return nil
		})
		for i := 0; err == nil && i < len(keys); i++ {
			err = visit(keys[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
