package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"
)

// journalBit makes a journal's body id from the version of its commit, which is never reused either.
const journalBit = 1 << 62

// transactLarge commits a unit that no Badger transaction can hold. Its bodies go
// first, being garbage until they are named. Its other writes are then listed in
// one body, and one small record that names that list commits the unit: from then
// on a restart finishes the job.
func (le *LocalEngine) transactLarge(ctx context.Context, writes []write, lastID uint64) error {
	var bodies, rest []write
	var list []byte
	for _, w := range writes {
		if w.key[0] == bodyPrefix && w.value != nil {
			bodies = append(bodies, w)
			continue
		}
		rest = append(rest, w)
		list = append(binary.AppendUvarint(list, uint64(len(w.key))), w.key...)
		list = append(binary.AppendUvarint(list, uint64(len(w.value))), w.value...)
	}
	if err := le.transactInParts(ctx, bodies, lastID); err != nil || len(rest) == 0 {
		return err
	}
	id := journalBit | le.version
	if err := le.transact(ctx, []write{{idKey(bodyPrefix, id), list}, {[]byte{journalPrefix}, packNumbers(id)}}, lastID); err != nil {
		return err
	}
	return le.finishJournal(ctx, id, rest)
}

func (le *LocalEngine) finishJournal(ctx context.Context, id uint64, writes []write) error {
	return le.transactInParts(ctx, append(writes, write{key: []byte{journalPrefix}}, write{key: idKey(bodyPrefix, id)}), le.savedID)
}

func (le *LocalEngine) transactInParts(ctx context.Context, writes []write, lastID uint64) error {
	for len(writes) > 0 {
		n := 0
		for cost, bytes := 0, 0; n < len(writes) && cost < foldCost && bytes < foldBytes; n++ {
			cost, bytes = cost+writes[n].cost(), bytes+len(writes[n].value)
		}
		if err := le.transact(ctx, writes[:n], lastID); err != nil {
			return err
		}
		writes = writes[n:]
	}
	return nil
}

// replayJournal finishes a large unit that a crash cut short.
func (le *LocalEngine) replayJournal() error {
	packed, err := le.read([]byte{journalPrefix})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	id, writes, err := readJournal(packed, le.body)
	if err != nil {
		return fmt.Errorf("read the journal: %w", err)
	}
	return le.finishJournal(context.Background(), id, writes)
}

// readJournal returns the id that the journal's record holds, and the writes that its body lists.
func readJournal(packed []byte, body func(id uint64) ([]byte, error)) (_ uint64, writes []write, err error) {
	var id [1]uint64
	var list []byte
	if err = unpackNumbers(packed, id[:]); err == nil {
		list, err = body(id[0])
	}
	if err != nil {
		return 0, nil, err
	}
	for len(list) > 0 {
		// Only a body can be empty, and none is listed, so no bytes means a deletion.
		var fields [2][]byte
		for i := range fields {
			size, n := binary.Uvarint(list)
			if n <= 0 || size > uint64(len(list)-n) {
				return 0, nil, fmt.Errorf("%w: the journal is cut short", ErrDamaged)
			}
			if size > 0 {
				fields[i] = list[n : n+int(size)]
			}
			list = list[n+int(size):]
		}
		if !wellFormedKey(fields[0]) {
			return 0, nil, fmt.Errorf("%w: the journal lists the key %.40q", ErrDamaged, fields[0])
		}
		writes = append(writes, write{fields[0], fields[1]})
	}
	return id[0], writes, nil
}
