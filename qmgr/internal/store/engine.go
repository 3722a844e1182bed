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

	// LastID returns that of the last batch, or zero if there has been none.
	LastID() uint64
	// Messages visits every message. A writer calls it once, before it appends any.
	Messages(visit func(Message) error) error
	// Records visits the named records whose names have a prefix, in order. The value is borrowed.
	Records(prefix string, visit func(name string, value []byte) error) error
	// Progress returns a lane's numbering, which is zero if none was set.
	Progress(lane uint64) (xmitq.Progress, error)
	// Body returns a message's bytes or ErrMissing. It may give readAhead those likely to be asked for next.
	Body(ref xmitq.Ref, readAhead func(id uint64, body []byte)) ([]byte, error)
	// Note returns a dead letter's note or ErrMissing.
	Note(id uint64) ([]byte, error)
	// Snapshot returns all that is kept, as it is between two batches.
	Snapshot() (Contents, error)

	// HasRoom reports whether so many bytes of new messages fit, and Spare how many do.
	HasRoom(bytes int64) bool
	Spare() int64
	Disk() (Disk, error)

	// Health is cancelled, with the cause, once the engine can keep nothing more.
	Health() context.Context
	// Damaged tells the engine that what it gave a reader was wrong, which ends its health.
	Damaged(cause error)
}

// Batch is the only way that stored state changes. Its changes are logical, saying nothing of how an
// engine lays them out, and absolute: each gives the state that results, so they can be replayed.
// Each list is in order, and does not depend on the others.
type Batch struct {
	// DiscardStaged first deletes every body and note that has no message. An earlier writer left
	// them: they were put in a unit of work that never committed, or were not persistent.
	DiscardStaged bool

	Messages []MessageChange
	Lanes    []LaneChange
	Records  []RecordChange
	// LastID is the highest id that the writer has given.
	LastID uint64
}

// Empty reports whether the batch changes nothing.
func (b *Batch) Empty() bool {
	return !b.DiscardStaged && len(b.Messages)+len(b.Lanes)+len(b.Records) == 0
}

// Action is what a MessageChange does.
type Action uint8

// The actions. A body or note is staged until SetMessage says that its message exists.
const (
	SetBody Action = iota
	SetNote
	// SetMessage adds a message, or moves it.
	SetMessage
	// DeleteMessage deletes a message, if there is one, and its body.
	DeleteMessage
	DeleteNote
)

// MessageChange is a change to the message with Ref's id. Only SetMessage has a place and a position.
type MessageChange struct {
	Message
	Action Action
	// Data is the body or note to set. It is not nil, and never changes.
	Data []byte
}

// LaneChange sets or deletes a lane's numbering.
type LaneChange struct {
	Lane     uint64
	Progress xmitq.Progress
	Delete   bool
}

// RecordChange sets a named record, or deletes it if the value is nil.
type RecordChange struct {
	Name  string
	Value []byte
	// ID is given to a long value, so that an engine can keep it apart from its name.
	ID uint64
}

// Message is a stored message's record.
type Message struct {
	// Place is the id of the queue or lane that holds it.
	Place uint64
	Ref   xmitq.Ref
	At    xmitq.Position
}
