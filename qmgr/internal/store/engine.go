package store

import (
	"context"

	"github.com/siding-mq/siding/xmitq"
)

// Engine keeps what a writer commits. It serves one writer at a time, and may outlast it.
// Only the committer calls Append and Barrier. The other methods are safe for concurrent use.
type Engine interface {
	// Append adds a batch, whole or not at all, after those before it. It may keep the bodies and
	// values, but not the batch's lists. After an error the batch may or may not have been kept.
	// Once ctx is done it waits for nothing that may never come, such as disk space.
	Append(ctx context.Context, b *Batch) error
	// Barrier returns once every batch appended so far is safe, and can be read.
	Barrier(ctx context.Context) error
	// AwaitActive returns once it is known that no other writer has lately taken this one's place. That is nearly always at once.
	AwaitActive() error

	// LastID returns that of the last batch, or zero if there has been none.
	LastID() uint64
	// Messages visits every message, by rising id. A writer calls it once, before it appends any.
	Messages(visit func(Message) error) error
	// Records visits the named records whose names have a prefix, in order. The value is borrowed.
	Records(prefix string, visit func(name string, value []byte) error) error
	// Progress returns a lane's numbering, which is zero if none was set.
	Progress(lane uint64) (xmitq.Progress, error)
	// Body returns the bytes that have a message's id, or ErrMissing. It may give readAhead those likely to be asked for next.
	Body(ref xmitq.Ref, readAhead func(id uint64, body []byte)) ([]byte, error)
	// Piece returns a piece of a body, and Note a dead letter's note, or ErrMissing.
	Piece(id uint64) ([]byte, error)
	Note(id uint64) ([]byte, error)
	// Snapshot returns all that is kept, as it is between two batches.
	Snapshot() (Contents, error)

	// HasRoom reports whether so many bytes of new messages fit, and Spare how many do.
	HasRoom(bytes int64) bool
	Spare() int64
	Disk() (Disk, error)
	Checkpoints() Checkpoints

	// Health is cancelled, with the cause, once the engine can keep nothing more.
	Health() context.Context
	// Damaged tells the engine that what it gave a reader was wrong, which ends its health.
	Damaged(cause error)
}

// ReserveBytes is the disk space that puts leave, beyond room to rewrite Badger's tables.
const ReserveBytes = 128 << 20

// Disk is the store's use of its file system, in bytes.
type Disk struct {
	// Used is what the store's files take. Free and Size are the file system's.
	Used, Free, Size int64
	// Reserve is the free space below which puts are refused.
	Reserve int64
}

// Checkpoints says how an engine's checkpoints are going.
type Checkpoints struct {
	// Finished counts them since the engine was opened.
	Finished uint64
	Running  bool
	// Behind says that commits will soon have to wait for one.
	Behind bool
}
