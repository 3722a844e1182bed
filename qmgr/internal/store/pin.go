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
	store   *Store
	version uint64
}

// Snapshot commits what waits, and returns the store as it then is. Until the
// snapshot is closed, the space of what is deleted meanwhile does not come back.
// The caller does not hold the lock.
func (s *Store) Snapshot() (*Snapshot, error) {
	settle := func() error {
		s.lock.Lock()
		defer s.lock.Unlock()
		return s.Wait()
	}
	if err := settle(); err != nil {
		return nil, err
	}
	s.writing.Lock()
	p := &pin{s, s.version}
	s.pins = append(s.pins, p)
	snapshot := &Snapshot{source: p, lastID: s.savedID}
	s.writing.Unlock()
	// The committer holds s.writing for all the transactions of a large unit, unless one fails.
	if err := settle(); err != nil {
		snapshot.Close()
		return nil, err
	}
	return snapshot, nil
}

// discardTs returns the oldest version that anything reads. The caller holds s.writing.
func (s *Store) discardTs() uint64 {
	if len(s.pins) > 0 {
		return s.pins[0].version
	}
	return s.version
}

func (p *pin) release() {
	s := p.store
	s.writing.Lock()
	defer s.writing.Unlock()
	s.pins = slices.DeleteFunc(s.pins, func(other *pin) bool { return other == p })
	if s.version > p.version {
		// An attempt to reclaim space may have come to nothing meanwhile.
		s.garbage.Add(whenQuiet.garbage)
	}
}

// iterate opens an iterator, which also keeps the collector from deleting a file under a read.
func (p *pin) iterate(prefix byte, read func(*badger.Txn, *badger.Iterator) error) error {
	s := p.store
	s.bodies.reading.RLock()
	defer s.bodies.reading.RUnlock()
	if s.bodies.closed {
		return ErrClosed
	}
	txn := s.db.NewTransactionAt(p.version, false)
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
			if from = nil; it.Valid() {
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
