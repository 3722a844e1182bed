package badgerdb

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

// Badger collects its value log only when asked, and only what a compaction has
// seen deleted. With few keys its memtable never fills, so there is none.
// Reclaiming therefore forces a flush, and then collects. Checkpoints go on meanwhile.

// effort says how hard to reclaim: when to begin, and how much waste may stay.
type effort struct {
	garbage int64 // bytes deleted since the last time
	slack   int64
	share   int64 // waste may also be this fraction of what is alive: 2 is a half
}

var (
	whileBusy = effort{garbage: 64 << 20, slack: 96 << 20, share: 2}
	whenQuiet = effort{garbage: 16 << 20, slack: 16 << 20, share: 2}
	whenShort = effort{garbage: 1, slack: 1 << 20, share: 4}
)

const (
	// Deletions are quiet when they have come to less than quietBytes in quietTime.
	quietTime  = 3 * time.Second
	quietBytes = 1 << 20
	// retryTime is the wait after a reclaim that failed, or that a backup held up.
	retryTime = 20 * time.Second

	// While a reclaim may rest, it frees busyRate bytes a second. Badger copies every value of a log that it collects, and the file system then frees the blocks.
	busyRate = 32 << 20
	// With more dead bytes than mostRestingWaste in the logs, it does not rest between them.
	mostRestingWaste = 1 << 30
	// It also reads measureStep keys at a time, and rests measureRests times as long.
	measureStep, measureRests = 4096, 3
)

// ShortOfSpace makes the DB try harder to give back space, since a put has been turned away.
func (db *DB) ShortOfSpace() {
	db.shortOfSpace.Store(true)
	db.pace.isUrgent.Store(true)
}

// reclaimUntil frees what disk space it can.
func (db *DB) reclaimUntil(ctx context.Context) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	var (
		// These are values of db.garbage. What earlier runs left is not known, so look once.
		reclaimed, noticed int64
		settled            = -whenQuiet.garbage
		busyAt, askedAt    = time.Now(), time.Now()
		retryAt            time.Time
	)
	for db.err() == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		garbage, short := db.garbage.Load(), false
		if garbage-noticed >= quietBytes {
			noticed, busyAt = garbage, time.Now()
		}
		if time.Since(askedAt) >= time.Second {
			askedAt, short = time.Now(), db.shortOfSpace.Swap(false)
		}
		var e effort
		switch due := time.Now().After(retryAt); {
		case due && short && garbage-settled >= whenShort.garbage:
			e = whenShort
		case due && time.Since(busyAt) >= quietTime && garbage-settled >= whenQuiet.garbage:
			e = whenQuiet
		case garbage-reclaimed >= whileBusy.garbage:
			e = whileBusy
		default:
			continue
		}
		done, err := db.reclaim(ctx, e)
		if errors.Is(err, store.ErrDamaged) {
			db.config.Fail(err)
		} else if err != nil && ctx.Err() == nil {
			db.config.Log.Error("cannot reclaim disk space", "error", err)
		}
		reclaimed = garbage
		if e != whileBusy && done {
			settled = garbage
		} else if e != whileBusy {
			retryAt = time.Now().Add(retryTime)
		}
	}
}

// reclaim gives back the space of deleted bodies, and reports whether the waste is within bounds.
func (db *DB) reclaim(ctx context.Context, e effort) (done bool, err error) {
	db.reclaiming.Lock()
	defer db.reclaiming.Unlock()
	db.pace.begin(e == whenShort)
	defer db.pace.end()
	garbage := db.garbage.Load()
	if e != whileBusy {
		// To be sure of finding nothing is cheaper than a flush.
		if u, err := db.measureUse(ctx); err != nil || u.tables+u.logs+u.aheadLogs-u.alive <= e.allows(u) {
			return err == nil, err
		}
	}
	// First the logs that are all but dead, which under steady traffic is enough.
	if err := db.flush(ctx); err != nil {
		return false, err
	}
	if err := db.collect(ctx, 0.9, 0); err != nil {
		return false, err
	}
	if e == whileBusy && time.Now().Before(db.measureAfter) {
		return false, nil
	}
	within := func(u usage) bool { return u.tables+u.logs-u.alive-(db.garbage.Load()-garbage) <= e.allows(u) }
	u, err := db.measureUse(ctx)
	if err != nil || within(u) {
		return err == nil, err
	}
	// The waste is in the newest log, in logs that are partly alive, or in levels that the deletions have not reached.
	if err := db.endValueLog(ctx); err != nil {
		return false, err
	}
	if err := db.flatten(ctx, u.inline); err != nil {
		return false, err
	}
	if err := db.collect(ctx, 0, e.allows(u)/2); err != nil {
		return false, err
	}
	u, err = db.measureUse(ctx)
	return err == nil && within(u), err
}

func (e effort) allows(u usage) int64 { return e.slack + u.alive/e.share }

// usage is the disk space that each kind of file takes, and how much of it all is alive.
type usage struct {
	tables, logs, aheadLogs int64
	alive, inline           int64 // inline is the part of alive that is not in a value log
}

// measureUse reads every key, so under traffic it is given a twentieth of the time at most.
func (db *DB) measureUse(ctx context.Context) (u usage, err error) {
	for kind, sum := range map[badgerfile.Kind]*int64{badgerfile.Table: &u.tables, badgerfile.ValueLog: &u.logs, badgerfile.AheadLog: &u.aheadLogs} {
		files, err := kind.List(db.config.Dir)
		if err != nil {
			return u, err
		}
		for _, f := range files {
			*sum += min(f.Used, f.Size)
		}
	}
	start := time.Now()
	resumed, worked, keys := start, time.Duration(0), 0
	txn := db.latest()
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{})
	defer it.Close()
	for it.Rewind(); it.Valid() && ctx.Err() == nil; it.Next() {
		const tableOverhead = 24
		size := it.Item().EstimatedSize() + tableOverhead
		u.alive += size
		if size < smallBytes {
			u.inline += size
		}
		if keys++; keys%measureStep == 0 {
			step := time.Since(resumed)
			db.pace.rest(ctx, measureRests*step)
			resumed, worked = time.Now(), worked+step
		}
	}
	db.measureAfter = start.Add(20 * (worked + time.Since(resumed)))
	return u, ctx.Err()
}

// collect rewrites value logs, the most dead first, while they are at least that
// share dead and all together have more than so many dead bytes.
func (db *DB) collect(ctx context.Context, share float64, tolerated int64) error {
	for ctx.Err() == nil {
		all, err := badgerfile.ReadDiscards(db.config.Dir)
		if err != nil {
			return err
		}
		var total int64
		for _, d := range all {
			total += d.Bytes
		}
		if total <= tolerated {
			return nil
		}
		// Badger makes the same choice.
		worst := slices.MaxFunc(all, func(a, b badgerfile.DeadBytes) int { return cmp.Compare(a.Bytes, b.Bytes) })
		if ready, err := db.readyToCollect(worst, share); !ready {
			return err
		}
		if err := db.badger.RunValueLogGC(max(share, 1e-9)); errors.Is(err, badger.ErrNoRewrite) {
			return nil
		} else if err != nil {
			return err
		}
		db.pace.freed(worst.Bytes)
		if total-worst.Bytes <= mostRestingWaste {
			db.pace.rest(ctx, time.Duration(worst.Bytes)*time.Second/busyRate)
		}
	}
	return ctx.Err()
}

// readyToCollect checks a log that still has something to save. At a damaged
// value the collector would stop in silence, and delete the rest with the file.
func (db *DB) readyToCollect(d badgerfile.DeadBytes, share float64) (bool, error) {
	path := filepath.Join(db.config.Dir, badgerfile.ValueLog.Name(d.Log))
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return true, nil // a count of a log that has gone, which Badger will clear
	} else if err != nil {
		return false, err
	}
	alive := info.Size() - badgerfile.LogHeaderBytes - d.Bytes
	if newest, err := db.newest(badgerfile.ValueLog); err != nil || newest.ID == d.Log || float64(d.Bytes) < share*float64(info.Size()) {
		return false, err
	} else if alive <= 0 {
		return true, nil
	}
	err = badgerfile.CheckEnded(badgerfile.File{Path: path, Size: info.Size()})
	if err == nil {
		err = db.config.Space.MakeRoom(alive)
	}
	return err == nil, err
}
