package store

import "github.com/siding-mq/siding/xmitq"

// Batch is the only way that stored state changes. Its changes are logical, saying nothing of how an
// engine lays them out, and absolute: each gives the state that results, so they can be replayed.
// Each list is in order, and does not depend on the others.
type Batch struct {
	// DiscardStaged first deletes every body, piece and note that no message names. An earlier writer
	// left them: they were put in a unit of work that never committed, or were not persistent.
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

// Action is what a MessageChange does. Its values are stored, so they never change.
type Action uint8

// The actions. A body, piece or note is staged until SetMessage names it.
const (
	SetBody Action = iota
	SetNote
	// SetMessage adds a message, or moves it.
	SetMessage
	// DeleteMessage deletes a message, if there is one, and a body that has its id.
	DeleteMessage
	DeleteNote
	SetPiece
	DeletePiece
)

// HasData reports whether a change with this action has Data.
func (a Action) HasData() bool { return a == SetBody || a == SetNote || a == SetPiece }

// MessageChange is a change to the message, or the piece, with Ref's id. SetMessage has the whole Message.
// A deletion has the Size of the body or piece that goes with it, so that an engine knows what it can free.
type MessageChange struct {
	Message
	Action Action
	// Data is the body, piece or note to set. It is not nil, and never changes.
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
}

// Message is a stored message's record.
type Message struct {
	// Place is the id of the queue or lane that holds it.
	Place uint64
	Ref   xmitq.Ref
	At    xmitq.Position
	// FirstPiece is zero if the body has the message's own id. Otherwise the body is in
	// pieces, with ids that rise by one from this, and the next messages may share them.
	FirstPiece uint64
}
