package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Badger's one call that forces a flush, DropPrefix, stops all reads and writes
// until a compaction has finished too, and none ends a value log. Filler does both
// between other commits. It is born expired, so no reader sees it, and is not part
// of any transaction. It always has the same version, so that in the memtable each
// batch replaces the last and little is left to flush.
const (
	fillerBatch = 96
	// logEntries is how many values end a value log, if their size has not. It bounds the filler for that at 16 MiB.
	logEntries = 1024
	// compactionWait is how long a compaction is waited for. What it has done by then is collected.
	compactionWait = 10 * time.Second
)

func (le *LocalEngine) fill(valueBytes int, key func(i int) []byte) error {
	if err := le.disk.makeRoom(int64(fillerBatch * valueBytes)); err != nil {
		return err
	}
	batch, value := le.db.NewManagedWriteBatch(), make([]byte, valueBytes)
	defer batch.Cancel()
	for i := range fillerBatch {
		if err := batch.SetEntryAt(&badger.Entry{Key: key(i), Value: value, ExpiresAt: 1}, 1); err != nil {
			return err
		}
	}
	return batch.Flush()
}

func (le *LocalEngine) newest(kind fileKind) (numberedFile, error) {
	files, err := kind.list(le.dir)
	if err != nil {
		return numberedFile{}, err
	} else if len(files) == 0 {
		return numberedFile{}, fmt.Errorf("%s has no %s file", le.dir, kind)
	}
	return files[len(files)-1], nil
}

// fillUp writes filler until Badger has begun the log that follows this one.
func (le *LocalEngine) fillUp(ctx context.Context, kind fileKind, log numberedFile, valueBytes int, key func(i int) []byte) error {
	for ctx.Err() == nil {
		if ended, err := le.exists(kind.name(log.id + 1)); ended || err != nil {
			return err
		}
		if current, err := le.exists(kind.name(log.id)); !current || err != nil {
			return err
		}
		if err := le.fill(valueBytes, key); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// endValueLog makes the newest value log, which cannot be collected, an old one.
func (le *LocalEngine) endValueLog(ctx context.Context) error {
	log, err := le.newest(valueLog)
	if err != nil || log.used < 1<<20 {
		return err
	}
	// Each has a key of its own, or no compaction would count it as dead.
	n := uint64(0)
	return le.fillUp(ctx, valueLog, log, smallBytes, func(int) []byte { n++; return idKey(fillerPrefix, n) })
}

// flush has all that is written so far moved to a table, and compacted out of level 0.
func (le *LocalEngine) flush(ctx context.Context) error {
	log, err := le.newest(aheadLog)
	if err != nil {
		return err
	}
	if err := le.fillUp(ctx, aheadLog, log, smallBytes-1, func(i int) []byte { return []byte{fillerPrefix, byte(i)} }); err != nil {
		return err
	}
	// Badger deletes a write-ahead log once it is flushed.
	var lastTable uint64
	for deadline := time.Now().Add(compactionWait); time.Now().Before(deadline); {
		unflushed, err := le.exists(aheadLog.name(log.id))
		if err != nil {
			return err
		}
		if !unflushed {
			oldest, newest := le.levelZero()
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
func (le *LocalEngine) levelZero() (oldest, newest uint64) {
	for _, t := range le.db.Tables() {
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
func (le *LocalEngine) flatten(ctx context.Context, aliveBytes int64) error {
	// A key below all others takes the compaction through tables where a backup made it keep both.
	if err := le.fill(0, func(i int) []byte { return []byte{0, byte(i)} }); err != nil {
		return err
	}
	if err := le.flush(ctx); err != nil {
		return err
	}
	if err := le.disk.makeRoom(aliveBytes); err != nil {
		return err
	}
	levels := slices.DeleteFunc(le.db.Levels(), func(l badger.LevelInfo) bool { return l.NumTables == 0 })
	if len(levels) < 2 || !le.flattening.CompareAndSwap(false, true) {
		return nil
	}
	// Flatten goes on for as long as traffic refills level 0, and collection must not wait for that.
	ended := make(chan error, 1)
	le.workers.Go(func() {
		defer le.flattening.Store(false)
		ended <- le.db.Flatten(1)
	})
	select {
	case err := <-ended:
		return err
	case <-time.After(compactionWait):
		return nil
	}
}
