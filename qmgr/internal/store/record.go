package store

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
)

// A named record's first byte says whether the rest is its value or the id of a body.
const (
	inlineRecord = iota
	overflowRecord
)

// Table is a set of named records of one type, stored as JSON. Its value is the
// prefix of their keys, so it never changes.
type Table[T any] string

// Save writes a record.
func (t Table[T]) Save(s *Store, name string, value T) {
	data, err := json.Marshal(value)
	if err != nil {
		s.Fail(fmt.Errorf("encode %s record %q: %w", t, name, err))
		return
	}
	s.saveRecord(t.key(name), data)
}

func (s *Store) saveRecord(key string, data []byte) {
	s.dropOverflow(key)
	if 1+len(data)+crc32.Size < smallBytes {
		s.write([]byte(key), append([]byte{inlineRecord}, data...))
		return
	}
	id := s.NextID()
	s.overflow[key] = id
	s.write(idKey(bodyPrefix, id), data)
	s.write([]byte(key), packNumbers(overflowRecord, id))
}

// Delete removes a record, if there is one.
func (t Table[T]) Delete(s *Store, name string) {
	key := t.key(name)
	s.dropOverflow(key)
	s.write([]byte(key), nil)
}

// Load gives each committed record to visit, in the order of their names.
func (t Table[T]) Load(s *Store, visit func(name string, value T)) error {
	prefix := t.key("")
	return s.scan([]byte(prefix), true, func(key, data []byte) error {
		id, err := overflowID(data)
		if err != nil {
			return err
		}
		if data = data[1:]; id != 0 {
			if data, err = s.body(id); err != nil {
				return fmt.Errorf("record %q: %w", key[1:], err)
			}
		}
		var value T
		if err := json.Unmarshal(data, &value); err != nil {
			return fmt.Errorf("%w: record %q: %w", ErrDamaged, key[1:], err)
		}
		visit(strings.TrimPrefix(string(key), prefix), value)
		return nil
	})
}

func (t Table[T]) key(name string) string { return string(recordPrefix) + string(t) + " " + name }

func (s *Store) dropOverflow(key string) {
	if id, ok := s.overflow[key]; ok {
		delete(s.overflow, key)
		s.write(idKey(bodyPrefix, id), nil)
	}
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
