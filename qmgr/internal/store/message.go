package store

import (
	"errors"
	"fmt"
	"math"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// ErrMissing is returned for a body that is not there. That is damage only if its message still exists.
var ErrMissing = fmt.Errorf("%w: a message has no body", ErrDamaged)

// SaveBody keeps a new message's bytes, which must not change afterwards.
func (s *Store) SaveBody(ref xmitq.Ref, data []byte) { s.saveBody(ref.ID, ref.Flags, data) }

// SaveNote keeps the note of a message that has the DeadLetter flag.
func (s *Store) SaveNote(ref xmitq.Ref, note []byte) { s.saveBody(ref.ID|noteBit, ref.Flags, note) }

func (s *Store) saveBody(id uint64, flags xmitq.Flags, data []byte) {
	if data == nil {
		data = []byte{}
	}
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
		s.write(idKey(messagePrefix, ref.ID), Message{place, ref, at}.pack())
	}
}

// DeleteMessage deletes a message's record, body and note.
func (s *Store) DeleteMessage(ref xmitq.Ref) {
	if ref.Flags.Has(xmitq.Persistent) {
		s.write(idKey(messagePrefix, ref.ID), nil)
	}
	s.deleteBody(ref.ID, ref.Size)
	if ref.Flags.Has(xmitq.DeadLetter) {
		s.deleteBody(ref.ID|noteBit, 0)
	}
}

func (s *Store) deleteBody(id uint64, size uint32) {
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
func (s *Store) Body(ref xmitq.Ref) ([]byte, error) { return s.body(ref.ID) }

// Cached returns a message's bytes if they are in memory.
func (s *Store) Cached(ref xmitq.Ref) ([]byte, bool) { return s.bodies.get(ref.ID) }

// Note is as Body, for a dead letter's note.
func (s *Store) Note(ref xmitq.Ref) ([]byte, error) { return s.body(ref.ID | noteBit) }

func (s *Store) body(id uint64) ([]byte, error) {
	if data, ok := s.bodies.get(id); ok {
		return data, nil
	}
	data, err := s.read(idKey(bodyPrefix, id))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, fmt.Errorf("%w (id %d)", ErrMissing, id&^noteBit)
	}
	return data, err
}

func (s *Store) read(key []byte) ([]byte, error) {
	s.bodies.reading.RLock()
	defer s.bodies.reading.RUnlock()
	if s.bodies.closed {
		return nil, ErrClosed
	}
	txn := s.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	item, err := txn.Get(key)
	if err != nil {
		return nil, err
	}
	sealed, err := item.ValueCopy(nil)
	if err != nil {
		return nil, err
	}
	return unseal(key, sealed)
}
