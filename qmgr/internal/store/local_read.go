package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/xmitq"
)

// Progress is part of Engine.
func (le *LocalEngine) Progress(lane uint64) (xmitq.Progress, error) {
	packed, err := le.read(idKey(progressPrefix, lane))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return xmitq.Progress{}, nil
	}
	var n [3]uint64
	if err == nil {
		err = unpackNumbers(packed, n[:])
	}
	return xmitq.Progress{Epoch: n[0], Settled: xmitq.Position{Epoch: n[1], Number: n[2]}}, err
}

// Body is part of Engine.
func (le *LocalEngine) Body(ref xmitq.Ref, readAhead func(id uint64, body []byte)) ([]byte, error) {
	if !packable(ref) {
		return le.body(ref.ID)
	}
	read := func(txn *badger.Txn) ([]byte, error) { return unpack(txn, ref.ID, readAhead) }
	data, err := le.view(read)
	if errors.Is(err, ErrMissing) {
		// A commit may have been replacing the pack, so look again between two commits.
		le.writing.Lock()
		defer le.writing.Unlock()
		return le.view(read)
	}
	return data, err
}

// unpack reads a small body. It also gives readAhead those behind it on the same page
// and queue or lane, which are the next to be asked for.
func unpack(txn *badger.Txn, id uint64, readAhead func(id uint64, body []byte)) ([]byte, error) {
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
			readAhead(next.Ref.ID, notNil(bytes.Clone(ahead)))
		}
	}
	return bytes.Clone(data), err
}

// Note is part of Engine.
func (le *LocalEngine) Note(id uint64) ([]byte, error) { return le.body(id | noteBit) }

func (le *LocalEngine) body(id uint64) ([]byte, error) {
	return le.view(func(txn *badger.Txn) ([]byte, error) { return bodyIn(txn, id) })
}

func bodyIn(txn *badger.Txn, id uint64) ([]byte, error) {
	data, err := readIn(txn, idKey(bodyPrefix, id))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, fmt.Errorf("%w (id %d)", ErrMissing, id&^noteBit)
	}
	return data, err
}

func (le *LocalEngine) read(key []byte) ([]byte, error) {
	return le.view(func(txn *badger.Txn) ([]byte, error) { return readIn(txn, key) })
}

// view reads the latest of everything, and keeps Badger open meanwhile.
func (le *LocalEngine) view(read func(*badger.Txn) ([]byte, error)) ([]byte, error) {
	le.reading.RLock()
	defer le.reading.RUnlock()
	if le.closed {
		return nil, ErrClosed
	}
	txn := le.db.NewTransactionAt(math.MaxUint64, false)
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
