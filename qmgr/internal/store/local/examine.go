package local

import (
	"errors"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerdb"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// idMargin is more ids than a store can have given in commits that damage has hidden.
const idMargin = 1 << 40

// Examine returns what can be read of a store that is not open, however damaged, and
// changes nothing. It reports each damaged file; the snapshot's Walk tells what that has cost.
func Examine(dir string, report func(damage error)) (*store.Snapshot, error) {
	// Two checks may find the same.
	reported := map[string]bool{}
	reportOnce := func(damage error) {
		if !reported[damage.Error()] {
			reported[damage.Error()] = true
			report(damage)
		}
	}
	format, err := readFormat(dir)
	if errors.Is(err, store.ErrDamaged) {
		reportOnce(err)
	} else if err != nil {
		return nil, err
	}
	saved, err := badgerdb.Examine(dir, reportOnce)
	if err != nil {
		return nil, err
	}
	v := &view{saved: saved, changes: newLayer(saved.Header.Saved, saved.Header.LastID), log: &wal.Reader{}}
	// The header may be older than the rest of Badger, so every deletion must be kept.
	v.changes.newAbove = store.MaxID
	if needsLog(format, saved.Header) || wal.Exists(logDir(dir)) {
		var batch store.Batch
		apply := func(entry wal.Entry) error { return v.changes.applyEntry(entry, &batch) }
		if v.log, err = wal.Examine(logDir(dir), knownOfLog(saved.Header), apply, reportOnce); err != nil {
			return nil, err
		}
	}
	if len(reported) > 0 {
		v.changes.lastID += idMargin
	}
	return &store.Snapshot{Contents: v, Index: v.changes.index}, nil
}
