package local

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// A message takes its space twice for a while: in the log, and then in Badger. A put is judged by what it will
// take in the end, and the reserve has room for a short log. So as the disk fills, checkpoints come sooner.
const (
	logInReserve      = store.ReserveBytes / 4
	shortBelow        = 2 * store.ReserveBytes
	logBytesWhenShort = wal.SegmentBytes / 2
)

// accounts are the bytes that the free space does not show.
type accounts struct {
	// recent and frozen are what checkpoints have yet to write for each layer.
	recent, frozen atomic.Int64
	// tables is the size of Badger's tables, and log that of the log's segments.
	tables, log atomic.Int64
}

// spare is what puts may use. It may be negative.
func (e *Engine) spare() int64 {
	a := &e.accounts
	return e.space.BeyondReserve() + min(a.log.Load(), logInReserve) - a.tables.Load() - a.recent.Load() - a.frozen.Load()
}

func (e *Engine) isShortOfSpace() bool { return e.spare() < shortBelow }

func (e *Engine) measure() error {
	e.accounts.log.Store(e.wal.Bytes())
	return e.space.Measure()
}

// Spare is part of store.Engine.
func (e *Engine) Spare() int64 { return max(0, e.spare()) }

// HasRoom is part of store.Engine. It measures again before it refuses, since an operator may just have freed some space.
func (e *Engine) HasRoom(bytes int64) bool {
	if e.spare() >= bytes || e.measure() == nil && e.spare() >= bytes {
		return true
	}
	e.db.ShortOfSpace()
	return false
}

// Disk is part of store.Engine.
func (e *Engine) Disk() (store.Disk, error) {
	disk, err := e.space.Disk()
	disk.Reserve += e.space.BeyondReserve() - e.spare()
	return disk, err
}

// trimLog gives back the segments that no replica needs any more, and the spare ones if commits have stopped or the space is needed.
func (e *Engine) trimLog() error {
	if e.wal.KeepsTooMuch() {
		if err := errors.Join(e.wal.Drop(0), e.measure()); err != nil {
			return err
		}
	}
	e.mu.Lock()
	isIdle := time.Since(e.recent.latest) >= e.limits.spares
	e.mu.Unlock()
	if !isIdle && !e.isShortOfSpace() {
		// That is as many as the layers can fill between two drops.
		return e.wal.TrimSpares(int(3 * e.limits.logBytes / wal.SegmentBytes))
	}
	return errors.Join(e.wal.TrimSpares(1), e.measure())
}

// watchDisk notices disk space that comes and goes, syncs the log's high-water mark, and makes its next segment.
func (e *Engine) watchDisk(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-e.wantSpare:
			if err = e.space.MakeRoom(wal.SegmentBytes); err == nil {
				err = errors.Join(e.wal.PrepareSpare(), e.measure())
			}
		case <-ticker.C:
			e.accounts.tables.Store(e.db.TableBytes())
			err = e.space.Restock()
			if err := e.wal.SyncHighWater(); err != nil {
				e.fail(err)
			}
		}
		// A commit that needs the space waits for it, and says so.
		if err != nil && !errors.Is(err, space.ErrNoRoom) {
			e.log.Error("cannot set disk space aside", "error", err)
		}
	}
}
