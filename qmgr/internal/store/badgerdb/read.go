package badgerdb

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/xmitq"
)

// Progress returns a lane's numbering, which is zero if none is here.
func (db *DB) Progress(lane uint64) (xmitq.Progress, error) {
	data, err := db.read(idKey(progressPrefix, lane))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return xmitq.Progress{}, nil
	} else if err != nil {
		return xmitq.Progress{}, err
	}
	return decodeProgress(data)
}

// Body returns the bytes that have a message's id, or store.ErrMissing. If they are packed, it also gives readAhead
// those behind them on the same page and queue or lane, which are the next to be asked for.
func (db *DB) Body(ref xmitq.Ref, readAhead func(id uint64, body []byte)) ([]byte, error) {
	if !Packs(int(ref.BodySize())) {
		return db.Value(ref.ID)
	}
	read := func(txn *badger.Txn) ([]byte, error) { return unpack(txn, ref.ID, readAhead) }
	data, err := db.view(read)
	if errors.Is(err, store.ErrMissing) {
		// A transaction may have been replacing the pack, so look again between two.
		db.writing.Lock()
		defer db.writing.Unlock()
		return db.view(read)
	}
	return data, err
}

func unpack(txn *badger.Txn, id uint64, readAhead func(id uint64, body []byte)) ([]byte, error) {
	records, err := readPage(nil, txn, id)
	if err != nil {
		return nil, err
	}
	i, found := findRecord(records, id)
	if !found && slices.ContainsFunc(records, func(s Stored) bool { return s.pack == id }) {
		// In format 1 a pack had the id of its first message, and may outlive it.
		return nil, store.Missing(id)
	} else if !found {
		return valueIn(txn, id)
	}
	reader := packReaderOn(txn)
	data, err := reader.body(&records[i])
	for j := i + 1; j < len(records); j++ {
		next := &records[j]
		if next.Place != records[i].Place || next.pack == 0 {
			continue
		}
		// Damage there is reported when its own message is read.
		if ahead, err := reader.body(next); err == nil {
			readAhead(next.Ref.ID, bytes.Clone(ahead))
		}
	}
	return bytes.Clone(data), err
}

// Value returns a piece, a note, or a body that is in no pack, or store.ErrMissing.
func (db *DB) Value(id uint64) ([]byte, error) { return valueFrom(db.read, id) }

func valueIn(txn *badger.Txn, id uint64) ([]byte, error) {
	return valueFrom(func(key []byte) ([]byte, error) { return readIn(txn, key) }, id)
}

func valueFrom(read func(key []byte) ([]byte, error), id uint64) ([]byte, error) {
	data, err := read(idKey(valuePrefix, id))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, store.Missing(id)
	}
	return data, err
}

func (db *DB) read(key []byte) ([]byte, error) {
	return db.view(func(txn *badger.Txn) ([]byte, error) { return readIn(txn, key) })
}

// view reads the latest of everything, and keeps Badger open meanwhile.
func (db *DB) view(read func(*badger.Txn) ([]byte, error)) ([]byte, error) {
	db.reading.RLock()
	defer db.reading.RUnlock()
	if db.closed {
		return nil, store.ErrClosed
	}
	txn := db.latest()
	defer txn.Discard()
	return read(txn)
}

func (db *DB) latest() *badger.Txn { return db.badger.NewTransactionAt(math.MaxUint64, false) }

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
	if err == nil || badgerfile.LogOf(item) == "" {
		return value, err
	}
	// The collector may have moved the value, and deleted its log, since it was looked up.
	again, err := txn.Get(item.Key())
	if err != nil {
		return nil, err
	} else if log := badgerfile.LogOf(item); badgerfile.LogOf(again) == log {
		return nil, durable.Damaged(log, "fails its checksum at key %s", badgerfile.KeyName(item.Key()))
	}
	return valueOf(txn, again)
}
