package store

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Badger collects its value log only when asked, and only what a compaction has
// seen deleted. With few keys its memtable never fills, so there is none.
// Reclaiming therefore forces a flush, and then collects. Commits go on meanwhile.

// effort says how hard to reclaim: when to begin, and how much waste may stay.
type effort struct {
	garbage int64 // bytes deleted since the last time
	slack   int64
	share   int64 // waste may also be this fraction of what is alive: 2 is a half
}

var (
	whileBusy = effort{garbage: 96 << 20, slack: 160 << 20, share: 2}
	whenQuiet = effort{garbage: 16 << 20, slack: 16 << 20, share: 2}
	whenShort = effort{garbage: 1, slack: 1 << 20, share: 4}
)

const (
	// Deletions are quiet when they have come to less than quietBytes in quietTime.
	quietTime  = 3 * time.Second
	quietBytes = 1 << 20
	// retryTime is the wait after a reclaim that failed, or that a backup held up.
	retryTime = 20 * time.Second
)

// keepHouse frees what disk space it can.
func (le *LocalEngine) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	var (
		// These are values of le.garbage. What earlier runs left is not known, so look once.
		reclaimed, noticed int64
		settled            = -whenQuiet.garbage
		busyAt, repackedAt = time.Now(), time.Now()
		retryAt            time.Time
	)
	for le.err() == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		garbage, short := le.garbage.Load(), false
		if garbage-noticed >= quietBytes {
			noticed, busyAt = garbage, time.Now()
		}
		if time.Since(repackedAt) >= time.Second {
			le.repack(ctx, time.Second)
			repackedAt, short = time.Now(), le.disk.refused.Swap(false)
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
		done, err := le.reclaim(ctx, e)
		if errors.Is(err, ErrDamaged) {
			le.fail(err)
		} else if err != nil && ctx.Err() == nil {
			le.log.Error("cannot reclaim disk space", "error", err)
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
func (le *LocalEngine) reclaim(ctx context.Context, e effort) (done bool, err error) {
	le.reclaiming.Lock()
	defer le.reclaiming.Unlock()
	le.pace.begin()
	defer le.pace.end()
	garbage := le.garbage.Load()
	if e != whileBusy {
		// To be sure of finding nothing is cheaper than a flush.
		if u, err := le.measureUse(ctx); err != nil || u.tables+u.logs+u.aheadLogs-u.alive <= e.allows(u) {
			return err == nil, err
		}
	}
	// First the logs that are all but dead, which under steady traffic is enough.
	if err := le.flush(ctx); err != nil {
		return false, err
	}
	if err := le.collect(ctx, 0.9, 0); err != nil {
		return false, err
	}
	if e == whileBusy && time.Now().Before(le.measureAfter) {
		return false, nil
	}
	within := func(u usage) bool { return u.tables+u.logs-u.alive-(le.garbage.Load()-garbage) <= e.allows(u) }
	u, err := le.measureUse(ctx)
	if err != nil || within(u) {
		return err == nil, err
	}
	// The waste is in the newest log, in logs that are partly alive, or in levels that the deletions have not reached.
	if err := le.endValueLog(ctx); err != nil {
		return false, err
	}
	if err := le.flatten(ctx, u.inline); err != nil {
		return false, err
	}
	if err := le.collect(ctx, 0, e.allows(u)/2); err != nil {
		return false, err
	}
	u, err = le.measureUse(ctx)
	return err == nil && within(u), err
}

func (e effort) allows(u usage) int64 { return e.slack + u.alive/e.share }

// usage is the disk space that each kind of file takes, and how much of it all is alive.
type usage struct {
	tables, logs, aheadLogs int64
	alive, inline           int64 // inline is the part of alive that is not in a value log
}

// measureUse reads every key, so under traffic it is given a twentieth of the time at most.
func (le *LocalEngine) measureUse(ctx context.Context) (u usage, err error) {
	for kind, sum := range map[fileKind]*int64{tableFile: &u.tables, valueLog: &u.logs, aheadLog: &u.aheadLogs} {
		files, err := kind.list(le.dir)
		if err != nil {
			return u, err
		}
		for _, f := range files {
			*sum += min(f.used, f.size)
		}
	}
	start := time.Now()
	txn := le.db.NewTransactionAt(math.MaxUint64, false)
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
	}
	le.measureAfter = start.Add(20 * time.Since(start))
	return u, ctx.Err()
}

// collect rewrites value logs, the most dead first, while they are at least that
// share dead and all together have more than so many dead bytes.
func (le *LocalEngine) collect(ctx context.Context, share float64, tolerated int64) error {
	for ctx.Err() == nil {
		all, err := readDiscards(le.dir)
		if err != nil {
			return err
		}
		var total int64
		for _, d := range all {
			total += d.bytes
		}
		if total <= tolerated {
			return nil
		}
		// Badger makes the same choice.
		worst := slices.MaxFunc(all, func(a, b deadBytes) int { return cmp.Compare(a.bytes, b.bytes) })
		if ready, err := le.readyToCollect(worst, share); !ready {
			return err
		}
		if err := le.db.RunValueLogGC(max(share, 1e-9)); errors.Is(err, badger.ErrNoRewrite) {
			return nil
		} else if err != nil {
			return err
		}
		le.pace.lead.Add(-worst.bytes)
	}
	return ctx.Err()
}

// readyToCollect checks a log that still has something to save. At a damaged
// value the collector would stop in silence, and delete the rest with the file.
func (le *LocalEngine) readyToCollect(d deadBytes, share float64) (bool, error) {
	path := filepath.Join(le.dir, valueLog.name(d.log))
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return true, nil // a count of a log that has gone, which Badger will clear
	} else if err != nil {
		return false, err
	}
	alive := info.Size() - logHeaderBytes - d.bytes
	if newest, err := le.newest(valueLog); err != nil || newest.id == d.log || float64(d.bytes) < share*float64(info.Size()) {
		return false, err
	} else if alive <= 0 {
		return true, nil
	}
	end, _, err := walkLog(path, func(fileEntry) error { return nil })
	if err == nil && end < info.Size() {
		err = damaged(path, "fails its checksum at byte %d", end)
	}
	if err == nil {
		err = le.disk.makeRoom(alive)
	}
	return err == nil, err
}
