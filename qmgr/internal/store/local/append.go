package local

import (
	"context"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// measureEvery is how stale the free space may be while commits go on. The log's own space is allocated ahead.
const measureEvery = 10 * time.Millisecond

// Append is part of store.Engine. The batch is on disk when it returns.
func (e *Engine) Append(ctx context.Context, b *store.Batch) error {
	e.keepPaceWithCheckpoint(ctx)
	return e.commitStep(func() error { return e.append(ctx, b) })
}

// commitStep takes a step of a commit, unless the engine has failed. If the step fails, so does the engine.
func (e *Engine) commitStep(take func() error) error {
	if e.err() == nil {
		if err := take(); err != nil {
			e.fail(fmt.Errorf("commit to the store in %s: %w", e.dir, err))
		}
	}
	return e.err()
}

// Barrier is part of store.Engine. It has nothing to wait for.
func (e *Engine) Barrier(context.Context) error { return e.err() }

// AwaitActive is part of store.Engine. No other writer can take over.
func (e *Engine) AwaitActive() error { return nil }

func (e *Engine) append(ctx context.Context, b *store.Batch) error {
	e.head, e.parts = b.Encode(reuse(e.head), reuse(e.parts))
	defer clear(e.parts)
	if err := e.awaitRoom(ctx, wal.EntryBytes(e.head, e.parts)); err != nil {
		return err
	}
	entry := wal.Entry{Head: e.head}
	err := e.do(Commit, func() (err error) {
		if entry.Index, entry.Spans, err = e.wal.Append(e.head, e.parts); err != nil {
			return err
		}
		return e.wal.Sync()
	})
	if err != nil {
		return err
	}
	e.apply(entry, b)
	if e.wal.NeedsSpare() {
		signal(e.wantSpare)
	}
	return nil
}

// reuse empties a buffer, and lets go of one that a rare large batch grew.
func reuse[T any](buffer []T) []T {
	if cap(buffer) > 1<<20 {
		return nil
	}
	return buffer[:0]
}

func (e *Engine) awaitRoom(ctx context.Context, entryBytes int64) error {
	if growth := e.wal.Growth(entryBytes); growth > 0 {
		return e.space.AwaitRoom(ctx, growth)
	}
	if time.Since(e.measuredAt) < measureEvery {
		return nil
	}
	e.measuredAt = time.Now()
	return e.measure()
}

func (e *Engine) apply(entry wal.Entry, b *store.Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// On a replica, another instance's entries may have named some of those values since they were found.
	if b.DiscardStaged && e.unnamed != nil && e.unnamedAt == e.recent.index {
		e.recent.discard(*e.unnamed)
	} else if b.DiscardStaged {
		e.sweepThrough.Store(e.recent.lastID)
	}
	e.unnamed = nil
	e.recent.apply(entry, b)
	e.accounts.recent.Store(e.recent.unsavedBytes())
	if fullness := e.fullness(); fullness >= 1 || e.frozen != nil && fullness >= graceFullness {
		signal(e.wakeCheckpointer)
	}
}

// keepPaceWithCheckpoint delays a commit while the log is too far ahead of Badger. That bounds the log and the layers.
func (e *Engine) keepPaceWithCheckpoint(ctx context.Context) {
	for e.leadLeft() <= 0 {
		signal(e.wakeCheckpointer)
		select {
		case <-e.progressed:
		case <-e.health.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}
