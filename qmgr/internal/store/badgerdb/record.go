package badgerdb

import (
	"errors"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// A named record's first byte says whether the rest is its value, or the id of a value that is too long to stay out of the value log.
const (
	shortRecord = iota
	longRecord
)

// setRecord deletes the record if the value is nil.
func (t *transaction) setRecord(name string, value []byte) error {
	key := append([]byte{recordPrefix}, name...)
	if err := t.deleteLongValue(key); err != nil {
		return err
	}
	switch {
	case value == nil:
		t.delete(key)
	case 1+len(value)+durable.SealBytes < smallBytes:
		t.set(key, append([]byte{shortRecord}, value...))
	default:
		id := t.newLocalID()
		t.set(idKey(valuePrefix, id), value)
		t.set(key, durable.AppendNumbers(nil, longRecord, id))
	}
	return nil
}

func (t *transaction) deleteLongValue(key []byte) error {
	data, err := t.db.read(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	id, err := longValueID(data)
	if err != nil || id == 0 {
		return err
	}
	return t.deleteValue(id)
}

// longValueID returns the id of a named record's value, or zero if the record has the value itself.
func longValueID(data []byte) (uint64, error) {
	if len(data) > 0 && data[0] == shortRecord {
		return 0, nil
	}
	var n [2]uint64
	_, err := durable.CutNumbers(data, n[:])
	return n[1], err
}
