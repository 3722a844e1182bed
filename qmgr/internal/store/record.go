package store

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MaxNameBytes bounds a record's name, with its table's. Badger takes a key of one byte more.
const MaxNameBytes = 65000 - 1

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
	s.saveRecord(t.RecordName(name), data)
}

// saveRecord deletes the record if the value is nil.
func (s *Store) saveRecord(name string, value []byte) {
	if len(name) > MaxNameBytes {
		// Once it was in the log, no checkpoint could get past it.
		s.Fail(fmt.Errorf("the name of record %.60q has %d bytes, and the limit is %d", name, len(name), MaxNameBytes))
		return
	}
	s.pending.Records = append(s.pending.Records, RecordChange{name, value})
	s.pending.bytes += changeBytes + len(name) + len(value)
}

// Delete removes a record, if there is one.
func (t Table[T]) Delete(s *Store, name string) { s.saveRecord(t.RecordName(name), nil) }

// RecordReader is the part of an Engine that reads named records.
type RecordReader interface {
	Records(prefix string, visit func(name string, value []byte) error) error
}

// Load gives each committed record to visit, in the order of their names.
func (t Table[T]) Load(s *Store, visit func(name string, value T)) error {
	return t.Read(s.engine, "", visit)
}

// Read is Load with no writer, for the records whose names begin with a prefix.
func (t Table[T]) Read(from RecordReader, prefix string, visit func(name string, value T)) error {
	return from.Records(t.RecordName(prefix), func(name string, data []byte) error {
		var value T
		if err := json.Unmarshal(data, &value); err != nil {
			return fmt.Errorf("%w: record %q: %w", ErrDamaged, name, err)
		}
		visit(strings.TrimPrefix(name, t.RecordName("")), value)
		return nil
	})
}

// RecordName is the name that a record of the table has in a batch.
func (t Table[T]) RecordName(name string) string { return string(t) + " " + name }
