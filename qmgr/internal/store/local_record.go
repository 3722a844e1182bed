package store

import (
	"fmt"
	"hash/crc32"
)

// A named record's first byte says whether the rest is its value or the id of a body.
const (
	inlineRecord = iota
	overflowRecord
)

// fitsInline reports whether a named record with that value stays out of the value log.
func fitsInline(value []byte) bool { return 1+len(value)+crc32.Size < smallBytes }

// appendRecordWrites appends the writes that a change comes to. The caller holds le.writing.
func (le *LocalEngine) appendRecordWrites(writes []write, c RecordChange) []write {
	key := string(recordPrefix) + c.Name
	if id, ok := le.overflow[key]; ok {
		delete(le.overflow, key)
		writes = append(writes, write{key: idKey(bodyPrefix, id)})
	}
	switch {
	case c.Value == nil:
		return append(writes, write{key: []byte(key)})
	case fitsInline(c.Value):
		return append(writes, write{[]byte(key), append([]byte{inlineRecord}, c.Value...)})
	}
	le.overflow[key] = c.ID
	return append(writes, write{idKey(bodyPrefix, c.ID), c.Value}, write{[]byte(key), packNumbers(overflowRecord, c.ID)})
}

// Records is part of Engine.
func (le *LocalEngine) Records(prefix string, visit func(name string, value []byte) error) error {
	return le.scan([]byte(string(recordPrefix)+prefix), true, func(key, data []byte) error {
		id, err := overflowID(data)
		if err != nil {
			return err
		}
		name, value := string(key[1:]), data[1:]
		if id != 0 {
			if value, err = le.body(id); err != nil {
				return fmt.Errorf("record %q: %w", name, err)
			}
		}
		return visit(name, value)
	})
}

// overflowID returns the id of a named record's body, or zero if its value is inline.
func overflowID(data []byte) (uint64, error) {
	if len(data) > 0 && data[0] == inlineRecord {
		return 0, nil
	}
	var n [2]uint64
	err := unpackNumbers(data, n[:])
	return n[1], err
}
