package store

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

func (s *Store) loadHeader() error {
	packed, err := s.read([]byte{headerPrefix})
	switch {
	case errors.Is(err, badger.ErrKeyNotFound) && s.version == 0:
		s.nextID = 1
		return nil
	case errors.Is(err, badger.ErrKeyNotFound):
		return fmt.Errorf("%w: it has no header", ErrDamaged)
	case err != nil:
		return err
	}
	var header [2]uint64
	if err := unpackNumbers(packed, header[:1]); err != nil {
		return err
	}
	if header[0] != formatVersion {
		return fmt.Errorf("it has format %d and this siding reads format %d; use a newer siding", header[0], formatVersion)
	}
	if err := unpackNumbers(packed, header[:]); err != nil {
		return err
	}
	s.nextID, s.savedID, s.loadedID = header[1], header[1], header[1]
	if err := s.replayJournal(); err != nil {
		return err
	}
	return s.scan([]byte{recordPrefix}, true, func(key, data []byte) error {
		id, err := overflowID(data)
		if id != 0 {
			s.overflow[string(key)] = id
		}
		return err
	})
}

// LoadMessages gives each stored message to visit, checks that its body is
// there, and sweeps the bodies that nothing names. Call it once, at start, in
// the same hold of the lock as any writes before it.
func (s *Store) LoadMessages(visit func(Message) error) error {
	var named []uint64
	var records []placed
	err := s.scan([]byte{messagePrefix}, true, func(key, packed []byte) error {
		var err error
		if records, err = appendRecords(records[:0], key, packed); err != nil {
			return err
		}
		s.noteSparse(records)
		for _, p := range records {
			if len(named) == 0 || named[len(named)-1] != p.bodyID() {
				named = append(named, p.bodyID())
			}
			if p.Ref.Flags.Has(xmitq.DeadLetter) {
				named = append(named, p.Ref.ID|noteBit)
			}
			if err := visit(p.Message); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for id := range maps.Values(s.overflow) {
		if id <= s.loadedID {
			named = append(named, id)
		}
	}
	slices.Sort(named)
	named = slices.Compact(named)
	err = s.scan([]byte{bodyPrefix}, false, func(key, _ []byte) error {
		switch id := keyID(key); {
		case len(named) > 0 && named[0] == id:
			named = named[1:]
		case len(named) == 0 || named[0] > id:
			s.write(idKey(bodyPrefix, id), nil)
			s.CommitLazily()
		}
		return nil
	})
	if err == nil && len(named) > 0 {
		err = fmt.Errorf("%w (id %d)", ErrMissing, named[0]&^noteBit)
	}
	return err
}

// scan visits the keys with a prefix, and their values if asked. Both are borrowed.
func (s *Store) scan(prefix []byte, values bool, visit func(key, value []byte) error) error {
	txn := s.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
	return s.scanIn(txn, prefix, values, visit)
}

func (s *Store) scanIn(txn *badger.Txn, prefix []byte, values bool, visit func(key, value []byte) error) error {
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	for it.Rewind(); it.Valid(); it.Next() {
		key := it.Item().Key()
		var err error
		if values {
			err = it.Item().Value(func(sealed []byte) error {
				value, err := unseal(key, sealed)
				if err != nil {
					return err
				}
				return visit(key, value)
			})
		} else {
			err = visit(key, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
