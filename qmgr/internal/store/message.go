package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// ErrMissing is returned for a body that is not there. That is damage only if its message still exists.
var ErrMissing = fmt.Errorf("%w: a message has no body", ErrDamaged)

// SaveBody keeps a new message's bytes, which must not change afterwards.
func (s *Store) SaveBody(ref xmitq.Ref, data []byte) {
	if data = notNil(data); !packable(ref) {
		s.saveAlone(ref.ID, ref.Flags, data)
		return
	}
	s.bodies.cache(ref.ID, data)
	s.change(change{Message: Message{Ref: ref}, kind: newBody, data: data}, len(data), len(data))
}

func packable(ref xmitq.Ref) bool { return ref.Flags.Has(xmitq.Persistent) && ref.Size < smallBytes }

// SaveNote keeps the note of a message that has the DeadLetter flag.
func (s *Store) SaveNote(ref xmitq.Ref, note []byte) {
	s.saveAlone(ref.ID|noteBit, ref.Flags, notNil(note))
}

func (s *Store) saveAlone(id uint64, flags xmitq.Flags, data []byte) {
	// Past the memory budget a non-persistent body goes to disk too. No record
	// names it, so a restart sweeps it.
	if !flags.Has(xmitq.Persistent) && s.bodies.hold(id, data) {
		return
	}
	s.bodies.cache(id, data)
	s.write(idKey(bodyPrefix, id), data)
}

// SaveMessage records where a message is, replacing any earlier record of it.
func (s *Store) SaveMessage(place uint64, ref xmitq.Ref, at xmitq.Position) {
	if ref.Flags.Has(xmitq.Persistent) {
		s.change(change{Message: Message{place, ref, at}, kind: newRecord}, entryCost, 0)
	}
}

// DeleteMessage deletes a message's record, body and note.
func (s *Store) DeleteMessage(ref xmitq.Ref) {
	if ref.Flags.Has(xmitq.Persistent) {
		s.bodies.forget(ref.ID)
		s.change(change{Message: Message{Ref: ref}, kind: deletion}, entryCost, 0)
	} else {
		s.deleteAlone(ref.ID, ref.Size)
	}
	if ref.Flags.Has(xmitq.DeadLetter) {
		s.deleteAlone(ref.ID|noteBit, 0)
	}
}

func (s *Store) deleteAlone(id uint64, size uint32) {
	if !s.bodies.forget(id) {
		s.garbage.Add(int64(size))
		s.write(idKey(bodyPrefix, id), nil)
	}
}

// SaveProgress records a lane's numbering.
func (s *Store) SaveProgress(lane uint64, p xmitq.Progress) {
	s.write(idKey(progressPrefix, lane), packNumbers(p.Epoch, p.Settled.Epoch, p.Settled.Number))
}

// DeleteProgress forgets a lane's numbering.
func (s *Store) DeleteProgress(lane uint64) { s.write(idKey(progressPrefix, lane), nil) }

// Progress reads a lane's numbering as of the last commit. It is zero if none was saved.
func (s *Store) Progress(lane uint64) (xmitq.Progress, error) {
	packed, err := s.read(idKey(progressPrefix, lane))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return xmitq.Progress{}, nil
	}
	var n [3]uint64
	if err == nil {
		err = unpackNumbers(packed, n[:])
	}
	return xmitq.Progress{Epoch: n[0], Settled: xmitq.Position{Epoch: n[1], Number: n[2]}}, err
}

// Body returns a committed message's bytes, which the caller must not change.
// It may read the disk, and needs no lock.
func (s *Store) Body(ref xmitq.Ref) ([]byte, error) {
	if !packable(ref) {
		return s.body(ref.ID)
	}
	if data, ok := s.bodies.get(ref.ID); ok {
		return data, nil
	}
	unpack := func(txn *badger.Txn) ([]byte, error) { return s.unpack(txn, ref.ID) }
	data, err := s.view(unpack)
	if errors.Is(err, ErrMissing) {
		// A commit may have been replacing the pack, so look again between two commits.
		s.writing.Lock()
		defer s.writing.Unlock()
		return s.view(unpack)
	}
	return data, err
}

// unpack reads a small body. It also caches those behind it on the same page
// and queue or lane, which are the next to be asked for.
func (s *Store) unpack(txn *badger.Txn, id uint64) ([]byte, error) {
	records, err := readPage(nil, txn, id)
	if err != nil {
		return nil, err
	}
	i, found := findRecord(records, id)
	if !found {
		return bodyIn(txn, id)
	}
	reader := packReader{txn: txn}
	data, err := reader.body(records[i])
	for _, next := range records[i+1:] {
		if next.Place != records[i].Place || next.pack == 0 {
			continue
		}
		// Damage there is reported when its own message is read.
		if ahead, err := reader.body(next); err == nil {
			s.bodies.cache(next.Ref.ID, notNil(bytes.Clone(ahead)))
		}
	}
	return bytes.Clone(data), err
}

// Cached returns a message's bytes if they are in memory.
func (s *Store) Cached(ref xmitq.Ref) ([]byte, bool) { return s.bodies.get(ref.ID) }

// Note is as Body, for a dead letter's note.
func (s *Store) Note(ref xmitq.Ref) ([]byte, error) { return s.body(ref.ID | noteBit) }

func (s *Store) body(id uint64) ([]byte, error) {
	if data, ok := s.bodies.get(id); ok {
		return data, nil
	}
	return s.view(func(txn *badger.Txn) ([]byte, error) { return bodyIn(txn, id) })
}

func bodyIn(txn *badger.Txn, id uint64) ([]byte, error) {
	data, err := readIn(txn, idKey(bodyPrefix, id))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, fmt.Errorf("%w (id %d)", ErrMissing, id&^noteBit)
	}
	return data, err
}

func (s *Store) read(key []byte) ([]byte, error) {
	return s.view(func(txn *badger.Txn) ([]byte, error) { return readIn(txn, key) })
}

// view reads the latest of everything, and keeps Badger open meanwhile.
func (s *Store) view(read func(*badger.Txn) ([]byte, error)) ([]byte, error) {
	s.bodies.reading.RLock()
	defer s.bodies.reading.RUnlock()
	if s.bodies.closed {
		return nil, ErrClosed
	}
	txn := s.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	return read(txn)
}

func readIn(txn *badger.Txn, key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if err != nil {
		return nil, err
	}
	return valueOf(txn, item)
}

// valueOf checks and copies a value. Badger gives no bytes, and no error, for one that it cannot read from a value log.
func valueOf(txn *badger.Txn, item *badger.Item) ([]byte, error) {
	sealed, err := item.ValueCopy(nil)
	if err != nil {
		return nil, err
	}
	value, err := unseal(item.Key(), sealed)
	if err == nil || logOf(item) == "" {
		return value, err
	}
	// The collector may have moved the value, and deleted its log, since it was looked up.
	again, err := txn.Get(item.Key())
	if err != nil {
		return nil, err
	} else if logOf(again) == logOf(item) {
		return nil, damaged(logOf(item), "fails its checksum at key %s", keyName(item.Key()))
	}
	return valueOf(txn, again)
}
