// Package memory is a store engine for tests. It keeps its batches in an Image, which a test can
// copy, wipe and open again, and it lets the test delay or fail a commit on either side of the write.
package memory

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// room is the space that an engine always has left.
const room = 1 << 40

// Commit makes one batch safe by calling write. It may take its time, and may fail before or after that call.
type Commit func(b *store.Batch, write func()) error

// Engine is a store.Engine in memory. A batch reaches the image only at the barrier that follows it.
type Engine struct {
	commit Commit
	// appended has the batches that wait for a barrier. Only the committer uses it.
	appended []store.Batch

	health context.Context
	fail   context.CancelCauseFunc

	mu    sync.Mutex
	image *Image
}

// Open returns an engine that changes the image, through commit unless that is nil.
func Open(image *Image, commit Commit) *Engine {
	if commit == nil {
		commit = func(_ *store.Batch, write func()) error {
			write()
			return nil
		}
	}
	e := &Engine{image: image, commit: commit}
	e.health, e.fail = context.WithCancelCause(context.Background())
	return e
}

// Append is part of store.Engine.
func (e *Engine) Append(_ context.Context, b *store.Batch) error {
	own := *b
	own.Messages, own.Lanes, own.Records = slices.Clone(b.Messages), slices.Clone(b.Lanes), slices.Clone(b.Records)
	e.appended = append(e.appended, own)
	return context.Cause(e.health)
}

// Barrier is part of store.Engine.
func (e *Engine) Barrier(context.Context) error {
	for len(e.appended) > 0 && e.health.Err() == nil {
		b := &e.appended[0]
		e.appended = e.appended[1:]
		if err := e.commit(b, func() { e.write(b) }); err != nil {
			e.Crash(err)
		}
	}
	return context.Cause(e.health)
}

func (e *Engine) write(b *store.Batch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.health.Err() == nil {
		e.image.apply(b)
	}
}

// Crash ends the engine at once: when it returns, the image changes no more. Reads still work,
// so that the writer can be closed, but from a copy.
func (e *Engine) Crash(cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.health.Err() == nil {
		e.image = e.image.Clone()
		e.fail(cause)
	}
}

// AwaitActive is part of store.Engine.
func (e *Engine) AwaitActive() error { return nil }

// Health is part of store.Engine.
func (e *Engine) Health() context.Context { return e.health }

// Damaged is part of store.Engine.
func (e *Engine) Damaged(cause error) { e.Crash(cause) }

// LastID is part of store.Engine.
func (e *Engine) LastID() uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.image.LastID
}

// copyImage lets a visitor call the engine.
func (e *Engine) copyImage() *Image {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.image.Clone()
}

// Snapshot is part of store.Engine.
func (e *Engine) Snapshot() (store.Contents, error) { return e.copyImage(), nil }

// Messages is part of store.Engine.
func (e *Engine) Messages(visit func(store.Message) error) error {
	image := e.copyImage()
	for _, id := range slices.Sorted(maps.Keys(image.Messages)) {
		if _, err := image.bodyOf(image.Messages[id]); err != nil {
			return err
		}
		if err := visit(image.Messages[id]); err != nil {
			return err
		}
	}
	return nil
}

// Records is part of store.Engine.
func (e *Engine) Records(prefix string, visit func(name string, value []byte) error) error {
	found := map[string][]byte{}
	e.mu.Lock()
	for name, value := range e.image.Records {
		if strings.HasPrefix(name, prefix) {
			found[name] = value
		}
	}
	e.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if err := visit(name, found[name]); err != nil {
			return err
		}
	}
	return nil
}

// Progress is part of store.Engine.
func (e *Engine) Progress(lane uint64) (xmitq.Progress, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.image.Lanes[lane], nil
}

// Body is part of store.Engine.
func (e *Engine) Body(ref xmitq.Ref, _ func(uint64, []byte)) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return find(e.image.Bodies, ref.ID)
}

// Piece is part of store.Engine.
func (e *Engine) Piece(id uint64) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return find(e.image.Pieces, id)
}

// Note is part of store.Engine.
func (e *Engine) Note(id uint64) ([]byte, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return find(e.image.Notes, id)
}

func find(values map[uint64][]byte, id uint64) ([]byte, error) {
	if data, ok := values[id]; ok {
		return data, nil
	}
	return nil, store.Missing(id)
}

// HasRoom is part of store.Engine.
func (e *Engine) HasRoom(bytes int64) bool { return bytes <= room }

// Spare is part of store.Engine.
func (e *Engine) Spare() int64 { return room }

// Checkpoints is part of store.Engine. It makes none.
func (e *Engine) Checkpoints() store.Checkpoints { return store.Checkpoints{} }

// Disk is part of store.Engine.
func (e *Engine) Disk() (store.Disk, error) { return store.Disk{Free: room, Size: room}, nil }
