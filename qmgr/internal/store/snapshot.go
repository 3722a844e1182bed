package store

import (
	"github.com/siding-mq/siding/xmitq"
)

// Visitor is given what a store holds, apart from how it is laid out: the named
// records by name, then the lanes' numbering, then the messages by id. It may keep
// the bytes, and must not change them.
type Visitor interface {
	// Record's name is a table, a space and the name in that table. Its value is JSON.
	Record(name string, value []byte) error
	Progress(lane uint64, p xmitq.Progress) error
	// Message's note is nil unless it is a dead letter. Copies that share a body come one after another, each with all of it.
	Message(m Message, body, note []byte) error
}

// Loss is something that a store should hold and that cannot be read.
type Loss struct {
	What string
	// Place is the queue or lane that it belongs to, if that is known.
	Place uint64
	Cause error
}

// Extent is how much a store holds.
type Extent struct {
	// LastID is the highest id that the store has given.
	LastID          uint64
	Messages, Bytes uint64
}

// Contents is what an engine held between two batches. It is for one goroutine, which holds no lock.
type Contents interface {
	// Extent counts the messages without reading them. It leaves damage for Walk to report.
	Extent() (Extent, error)
	// Walk gives v everything that is whole, and lost the rest. It stops at an error from either.
	Walk(v Visitor, lost func(Loss) error) error
	// Close lets go of the contents.
	Close()
}

// Snapshot is a store as it was between two units of work.
type Snapshot struct {
	Contents
	// Index is that of the last entry of the log, if the snapshot is of a store that is not open.
	Index uint64
}
