package store

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

func (le *LocalEngine) loadHeader() error {
	packed, err := le.read([]byte{headerPrefix})
	switch {
	case errors.Is(err, badger.ErrKeyNotFound) && le.version == 0:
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
	le.savedID = header[1]
	if err := le.replayJournal(); err != nil {
		return err
	}
	return le.scan([]byte{recordPrefix}, true, func(key, data []byte) error {
		id, err := overflowID(data)
		if id != 0 {
			le.overflow[string(key)] = id
		}
		return err
	})
}

// LastID is part of Engine.
func (le *LocalEngine) LastID() uint64 {
	le.writing.Lock()
	defer le.writing.Unlock()
	return le.savedID
}

// Messages is part of Engine. It also checks that each body is there, and
// finds the bodies that nothing names and the pages that are due for repacking.
func (le *LocalEngine) Messages(visit func(Message) error) error {
	le.repacking.Lock()
	defer le.repacking.Unlock()
	var named, sparse []uint64
	var records []placed
	err := le.scan([]byte{messagePrefix}, true, func(key, packed []byte) error {
		var err error
		if records, err = appendRecords(records[:0], key, packed); err != nil {
			return err
		}
		if hasSparsePack(records) {
			sparse = append(sparse, keyID(key)*pageIDs)
		}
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
	le.writing.Lock()
	defer le.writing.Unlock()
	if le.unnamed, err = le.compareBodies(slices.AppendSeq(named, maps.Values(le.overflow))); err != nil {
		return err
	}
	for _, first := range sparse {
		le.layout.sparse[first] = time.Now()
	}
	return nil
}

// compareBodies checks that the named bodies are there, and returns the others.
func (le *LocalEngine) compareBodies(named []uint64) (unnamed []uint64, err error) {
	slices.Sort(named)
	named = slices.Compact(named)
	err = le.scan([]byte{bodyPrefix}, false, func(key, _ []byte) error {
		switch id := keyID(key); {
		case len(named) > 0 && named[0] == id:
			named = named[1:]
		case len(named) == 0 || named[0] > id:
			unnamed = append(unnamed, id)
		}
		return nil
	})
	if err == nil && len(named) > 0 {
		err = fmt.Errorf("%w (id %d)", ErrMissing, named[0]&^noteBit)
	}
	return unnamed, err
}

// scan visits the keys with a prefix, and their values if asked. Both are borrowed.
func (le *LocalEngine) scan(prefix []byte, values bool, visit func(key, value []byte) error) error {
	txn := le.db.NewTransactionAt(math.MaxUint64, false)
	defer txn.Discard()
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
