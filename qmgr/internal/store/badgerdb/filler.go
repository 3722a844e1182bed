package badgerdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

// Badger's one call that forces a flush, DropPrefix, stops all reads and writes
// until a compaction has finished too, and none ends a value log. Filler does both
// between transactions. It is born expired, so no reader sees it, and is not part
// of any transaction. It always has the same version, so that in the memtable each
// batch replaces the last and little is left to flush.
const (
	fillerBatch = 96
	// logEntries is how many values end a value log, if their size has not. It bounds the filler for that at 16 MiB.
	logEntries = 1024
	// compactionWait is how long a compaction is waited for. What it has done by then is collected.
	compactionWait = 10 * time.Second
)

func (db *DB) fill(valueBytes int, key func(i int) []byte) error {
	if err := db.config.Space.MakeRoom(int64(fillerBatch * valueBytes)); err != nil {
		return err
	}
	batch, value := db.badger.NewManagedWriteBatch(), make([]byte, valueBytes)
	defer batch.Cancel()
	for i := range fillerBatch {
		if err := batch.SetEntryAt(&badger.Entry{Key: key(i), Value: value, ExpiresAt: 1}, 1); err != nil {
			return err
		}
	}
	return batch.Flush()
}

func (db *DB) newest(kind badgerfile.Kind) (badgerfile.File, error) {
	files, err := kind.List(db.config.Dir)
	if err != nil {
		return badgerfile.File{}, err
	} else if len(files) == 0 {
		return badgerfile.File{}, fmt.Errorf("%s has no %s file", db.config.Dir, kind)
	}
	return files[len(files)-1], nil
}

func (db *DB) exists(name string) (bool, error) {
	_, err := os.Stat(filepath.Join(db.config.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// fillUp writes filler until Badger has begun the log that follows this one.
func (db *DB) fillUp(ctx context.Context, kind badgerfile.Kind, log badgerfile.File, valueBytes int, key func(i int) []byte) error {
	for ctx.Err() == nil {
		if ended, err := db.exists(kind.Name(log.ID + 1)); ended || err != nil {
			return err
		}
		if current, err := db.exists(kind.Name(log.ID)); !current || err != nil {
			return err
		}
		if err := db.fill(valueBytes, key); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// endValueLog makes the newest value log, which cannot be collected, an old one.
func (db *DB) endValueLog(ctx context.Context) error {
	log, err := db.newest(badgerfile.ValueLog)
	if err != nil || log.Used < 1<<20 {
		return err
	}
	// Each has a key of its own, or no compaction would count it as dead.
	n := uint64(0)
	return db.fillUp(ctx, badgerfile.ValueLog, log, smallBytes, func(int) []byte { n++; return idKey(fillerPrefix, n) })
}

// flush has all that is written so far moved to a table, and compacted out of level 0.
func (db *DB) flush(ctx context.Context) error {
	log, err := db.newest(badgerfile.AheadLog)
	if err != nil {
		return err
	}
	if err := db.fillUp(ctx, badgerfile.AheadLog, log, smallBytes-1, func(i int) []byte { return []byte{fillerPrefix, byte(i)} }); err != nil {
		return err
	}
	// Badger deletes a write-ahead log once it is flushed.
	var lastTable uint64
	for deadline := time.Now().Add(compactionWait); time.Now().Before(deadline); {
		unflushed, err := db.exists(badgerfile.AheadLog.Name(log.ID))
		if err != nil {
			return err
		}
		if !unflushed {
			oldest, newest := db.levelZero()
			if lastTable == 0 {
				lastTable = newest
			}
			if oldest == 0 || oldest > lastTable {
				break
			}
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// levelZero returns the range of the ids of the tables in level 0, or zeros.
func (db *DB) levelZero() (oldest, newest uint64) {
	for _, t := range db.badger.Tables() {
		if t.Level == 0 {
			newest = max(newest, t.ID)
			if oldest == 0 || t.ID < oldest {
				oldest = t.ID
			}
		}
	}
	return oldest, newest
}

// flatten flushes, and brings every deletion down to what it deletes. It may rewrite all that is alive in the tables.
func (db *DB) flatten(ctx context.Context, aliveBytes int64) error {
	// A key below all others takes the compaction through tables where a backup made it keep both.
	if err := db.fill(0, func(i int) []byte { return []byte{0, byte(i)} }); err != nil {
		return err
	}
	if err := db.flush(ctx); err != nil {
		return err
	}
	if err := db.config.Space.MakeRoom(aliveBytes); err != nil {
		return err
	}
	levels := slices.DeleteFunc(db.badger.Levels(), func(l badger.LevelInfo) bool { return l.NumTables == 0 })
	if len(levels) < 2 || !db.flattening.CompareAndSwap(false, true) {
		return nil
	}
	// Flatten goes on for as long as traffic refills level 0, and collection must not wait for that.
	ended := make(chan error, 1)
	db.workers.Go(func() {
		defer db.flattening.Store(false)
		ended <- db.badger.Flatten(1)
	})
	select {
	case err := <-ended:
		return err
	case <-time.After(compactionWait):
		return nil
	}
}
