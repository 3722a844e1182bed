package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/siding-mq/siding/xmitq"
)

// ErrDropped is returned for an entry that a log no longer has.
var ErrDropped = errors.New("the entry has been dropped from the log")

// ReplicaEngine is the engine of one instance of a replicated queue manager. Its log runs ahead of its contents: an entry
// changes them only when it is applied, and until then it may be cut off again. Append writes, syncs and applies at once,
// and is for a store that is in no group yet.
//
// One goroutine calls Write, Sync, Truncate and Last, and one at a time calls Apply.
type ReplicaEngine interface {
	Engine

	// Write adds an entry to the log. Once ctx is done it waits for nothing that may never come.
	Write(ctx context.Context, entry Entry) error
	// Sync returns once every entry is on disk.
	Sync() error
	// Truncate cuts off the entries after an index, none of which has been applied. It is on disk when it returns.
	Truncate(last uint64) error
	// Apply applies the entries up to an index, which are synced.
	Apply(index uint64) error

	// First is the lowest index that Entry can read. Applied and Last are those of the last entry that was applied, and written.
	First() uint64
	Applied() uint64
	Last() uint64
	// Entry reads an entry, or returns ErrDropped.
	Entry(index uint64) (Entry, error)
	// BytesAfter returns about how long the entries after an index are, as far as the log has them.
	BytesAfter(index uint64) int64
	// Retain asks that the entries after an index stay in the log, up to so many bytes, and while the disk has room.
	Retain(after uint64, bytes int64)

	// Export returns the contents as of the last entry that was applied.
	Export() (Export, error)
	Close() error
}

// Export is all that an engine held between two batches, with what was only staged.
type Export interface {
	Contents
	// Staged visits the bodies, pieces and notes that no message names, each as a change that sets it.
	Staged(visit func(MessageChange) error) error
}

// exportBytes is the size from which a batch of an export is full.
const exportBytes = 1 << 20

// ExportBatches gives visit, one at a time, the batches that make an empty store equal to an export. It may not keep them.
func ExportBatches(export Export, lastID uint64, visit func(*Batch) error) error {
	x := &exporter{batch: Batch{LastID: lastID}, visit: visit}
	// What is staged goes first: in a store of format 1 it may include a pack that has the id of a message.
	if err := export.Staged(x.change); err != nil {
		return err
	}
	if err := export.Walk(x, func(loss Loss) error { return fmt.Errorf("%s: %w", loss.What, loss.Cause) }); err != nil {
		return err
	}
	return visit(&x.batch)
}

// exporter is a Visitor that gathers batches.
type exporter struct {
	batch Batch
	bytes int
	visit func(*Batch) error
	// lastPiece is the FirstPiece of the last message that had one.
	lastPiece uint64
}

func (x *exporter) added(bytes int) error {
	x.bytes += changeBytes + bytes
	if x.bytes < exportBytes {
		return nil
	}
	err := x.visit(&x.batch)
	x.batch, x.bytes = Batch{LastID: x.batch.LastID, Messages: x.batch.Messages[:0]}, 0
	return err
}

func (x *exporter) change(c MessageChange) error {
	x.batch.Messages = append(x.batch.Messages, c)
	return x.added(len(c.Data))
}

func (x *exporter) set(action Action, id uint64, data []byte) error {
	return x.change(MessageChange{Message{Ref: xmitq.Ref{ID: id}}, action, notNil(data)})
}

func (x *exporter) Record(name string, value []byte) error {
	x.batch.Records = append(x.batch.Records, RecordChange{name, notNil(value)})
	return x.added(len(name) + len(value))
}

func (x *exporter) Progress(lane uint64, p xmitq.Progress) error {
	x.batch.Lanes = append(x.batch.Lanes, LaneChange{Lane: lane, Progress: p})
	return x.added(0)
}

func (x *exporter) Message(m Message, body, note []byte) error {
	if m.Ref.Flags.Has(xmitq.Noted) {
		if err := x.set(SetNote, m.Ref.ID, note); err != nil {
			return err
		}
	}
	switch {
	case m.FirstPiece == 0:
		// A body stays in the batch of its message, so that a checkpoint can pack it.
		x.batch.Messages = append(x.batch.Messages, MessageChange{Message{Ref: xmitq.Ref{ID: m.Ref.ID}}, SetBody, notNil(body)})
		x.bytes += len(body)
	case m.FirstPiece != x.lastPiece:
		x.lastPiece = m.FirstPiece
		for id, length := range m.Pieces() {
			if err := x.set(SetPiece, id, body[:length]); err != nil {
				return err
			}
			body = body[length:]
		}
	}
	return x.change(MessageChange{Message: m, Action: SetMessage})
}
