package badgerdb

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
)

// Format 1 had no log. It listed the writes of a unit of work that was too large for one transaction in one value,
// the journal, and committed the unit with a record that named that value. If it was killed while it
// made those writes, they remain to be made. All its other keys mean the same in format 2.

var journalKey = []byte{journalPrefix}

// Upgrade gives a folder that is new, or of format 1, a header of this format. It can be cut short and begun again.
func (db *DB) Upgrade() error {
	id, listed, err := readJournal(db.read)
	if err != nil || id == 0 && db.Header().Format == Format {
		return err
	}
	t := &transaction{db: db, header: db.Header()}
	for _, w := range listed {
		if w.value == nil {
			t.delete(w.key)
		} else {
			t.set(w.key, w.value)
		}
		if err := t.commitIfFull(space.NoWait); err != nil {
			return err
		}
	}
	if id != 0 {
		t.delete(journalKey)
		t.delete(idKey(valuePrefix, id))
	}
	if err := t.commit(space.NoWait); err != nil {
		return err
	}
	return db.Sync()
}

// listedWrite sets a key, or deletes it if the value is nil.
type listedWrite struct{ key, value []byte }

// readJournal returns the id of the journal, or zero if there is none, and the writes that it lists.
func readJournal(read func(key []byte) ([]byte, error)) (_ uint64, writes []listedWrite, err error) {
	data, err := read(journalKey)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return 0, nil, nil
	}
	var id [1]uint64
	if err == nil {
		_, err = durable.CutNumbers(data, id[:])
	}
	if err == nil {
		data, err = valueFrom(read, id[0])
	}
	if err == nil {
		writes, err = decodeJournal(data)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("read the journal: %w", err)
	}
	return id[0], writes, nil
}

func decodeJournal(list []byte) (writes []listedWrite, err error) {
	for len(list) > 0 {
		// Only a body can be empty, and none is listed, so no bytes means a deletion.
		var fields [2][]byte
		for i := range fields {
			size, n := binary.Uvarint(list)
			if n <= 0 || size > uint64(len(list)-n) {
				return nil, fmt.Errorf("%w: it is cut short", store.ErrDamaged)
			}
			if size > 0 {
				fields[i] = list[n : n+int(size)]
			}
			list = list[n+int(size):]
		}
		if !wellFormedKey(fields[0]) {
			return nil, fmt.Errorf("%w: it lists the key %.40q", store.ErrDamaged, fields[0])
		}
		writes = append(writes, listedWrite{fields[0], fields[1]})
	}
	return writes, nil
}
