package local

import (
	"math"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/wal"
	"github.com/siding-mq/siding/xmitq"
)

// unnamed is the ids of the values that no message names: what was staged, and what Badger's collector has brought back.
type unnamed struct{ inLog, inBadger []uint64 }

// load visits each message, checks that the values that they name are there, and returns the other values.
func (v *view) load(visit func(store.Message) error) (_ unnamed, err error) {
	var named []uint64
	name := func(id uint64) {
		if len(named) == 0 || named[len(named)-1] != id {
			named = append(named, id)
		}
	}
	var lastShared uint64
	firstInLog := uint64(math.MaxUint64)
	for id := range v.changes.values {
		firstInLog = min(firstInLog, id)
	}
	err = v.messages(func(s *badgerdb.Stored) error {
		if s.FirstPiece == 0 {
			name(s.ValueID())
		} else if s.FirstPiece != lastShared {
			lastShared = s.FirstPiece
			for id := range s.Pieces() {
				name(id)
			}
		}
		// While a checkpoint is unfinished, a body may be both in a pack and in the log.
		if s.Ref.ID >= firstInLog {
			if _, isInLog := v.changes.values[s.Ref.ID]; isInLog {
				name(s.Ref.ID)
			}
		}
		if s.Ref.Flags.Has(xmitq.Noted) {
			name(s.Ref.ID | store.NoteBit)
		}
		return visit(s.Message)
	}, stopAtLoss)
	if err != nil {
		return unnamed{}, err
	}
	slices.Sort(named)
	return v.compareValues(slices.Compact(named))
}

// compareValues checks that the named values, whose ids are in order, are there, and returns the others.
func (v *view) compareValues(named []uint64) (others unnamed, err error) {
	isThere := make([]bool, len(named))
	found := func(id uint64, others *[]uint64) {
		if i, isNamed := slices.BinarySearch(named, id); isNamed {
			isThere[i] = true
		} else {
			*others = append(*others, id)
		}
	}
	if err := v.saved.ValueIDs(func(id uint64) { found(id, &others.inBadger) }); err != nil {
		return unnamed{}, err
	}
	for id, span := range v.changes.values {
		if span != (wal.Span{}) {
			found(id, &others.inLog)
		}
	}
	if i := slices.Index(isThere, false); i >= 0 {
		return unnamed{}, store.Missing(named[i])
	}
	return others, nil
}
