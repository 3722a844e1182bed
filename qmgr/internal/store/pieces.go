package store

import (
	"fmt"
	"iter"
	"slices"

	"github.com/siding-mq/siding/xmitq"
)

// A body is stored under its message's id, unless it is large or the message has several copies. Then it
// is stored once, in pieces with ids of their own, which each copy's record names. How many copies
// share it is not stored: the writer counts them as it loads, and deletes the pieces with the last.
const (
	// PieceBytes is the length of every piece of a body but the last.
	PieceBytes = 1 << 20
	// largeBytes is the most that goes in one commit with its message. It is over the default MAXMSGL,
	// because a producer waits for each piece of a larger body and so cannot send the next meanwhile.
	largeBytes = 5 << 20
)

// IsLarge reports whether StageBody has anything to do for a body of that length.
func IsLarge(size int) bool { return size > largeBytes }

// pieces gives the id and the length of each piece of a body. An empty body has one.
func pieces(first uint64, size uint32) iter.Seq2[uint64, uint32] {
	return func(yield func(uint64, uint32) bool) {
		for id := first; yield(id, min(size, PieceBytes)) && size > PieceBytes; id++ {
			size -= PieceBytes
		}
	}
}

// Pieces gives the id and the length of each piece that the record names.
func (m *Message) Pieces() iter.Seq2[uint64, uint32] {
	if m.FirstPiece == 0 {
		return func(func(uint64, uint32) bool) {}
	}
	return pieces(m.FirstPiece, m.Ref.BodySize())
}

// JoinPieces reads the body of a message that has pieces.
func (m *Message) JoinPieces(read func(id uint64) ([]byte, error)) (body []byte, err error) {
	size := int(m.Ref.BodySize())
	for id, length := range m.Pieces() {
		piece, err := read(id)
		switch {
		case err != nil:
			return nil, err
		case len(piece) != int(length):
			return nil, fmt.Errorf("%w: piece %d has %d bytes of %d", ErrDamaged, id, len(piece), length)
		case len(piece) == size:
			return piece, nil
		}
		body = append(slices.Grow(body, size-len(body)), piece...)
	}
	return body, nil
}

// Body is the bytes of a new message, which must not change, on their way into the store.
type Body struct {
	Data []byte
	// Persistent says that some copy of the message is.
	Persistent bool
	// staged is the id of its first piece, from StageBody until SaveCopies or DiscardBody.
	staged uint64
}

// UnsavedBytes is the space that the body has yet to take.
func (b *Body) UnsavedBytes() int {
	if b.staged != 0 {
		return 0
	}
	return len(b.Data)
}

// StageBody stores a large body ahead of its message, a piece to a commit, so that no other work waits for
// all of it. It releases the lock meanwhile, and leaves a failure of the store for the next commit to report.
// It does nothing for a body that is not large. SaveCopies or DiscardBody must follow.
func (s *Store) StageBody(b *Body) {
	if !IsLarge(len(b.Data)) {
		return
	}
	s.staging += len(b.Data)
	b.staged = s.savePieces(b.Data, b.Persistent, func(saved int) {
		s.staging -= saved
		_ = s.Rest()
	})
}

// savePieces returns the id of the first. It tells saved of the bytes that it has dealt with, as it goes.
func (s *Store) savePieces(data []byte, persistent bool, saved func(bytes int)) (first uint64) {
	data = notNil(data)
	first = s.nextID + 1
	for range pieces(first, uint32(len(data))) {
		s.NextID()
	}
	if !persistent && s.bodies.keepVolatile(first, data) {
		saved(len(data))
		return first
	}
	s.bodies.cache(first, data)
	s.bodies.keepUntilCommitted(first, data)
	for id, length := range pieces(first, uint32(len(data))) {
		s.changeMessage(SetPiece, xmitq.Ref{ID: id}, data[:length:length])
		data = data[length:]
		saved(int(length))
	}
	return first
}

// SaveCopies keeps one body for so many new messages. It returns the id of the first,
// and the others have those that follow.
func (s *Store) SaveCopies(b *Body, copies int) (firstID uint64) {
	switch {
	case copies == 0:
		s.DiscardBody(b)
		return 0
	case copies == 1 && !IsLarge(len(b.Data)):
		id := s.NextID()
		s.saveBytes(SetBody, id, b.Persistent, b.Data)
		return id
	case b.staged == 0:
		b.staged = s.savePieces(b.Data, b.Persistent, func(int) {})
	}
	firstID = s.nextID + 1
	s.nextID += uint64(copies)
	s.bodies.share(firstID, copies, b.staged)
	b.staged = 0
	return firstID
}

// DiscardBody deletes a body that was staged and has no message. It does nothing for any other.
func (s *Store) DiscardBody(b *Body) {
	if b.staged != 0 {
		s.deletePieces(b.staged, uint32(len(b.Data)))
		b.staged = 0
	}
}

func (s *Store) deletePieces(first uint64, size uint32) {
	if inMemoryAlone := s.bodies.forget(first); inMemoryAlone {
		return
	}
	for id, length := range pieces(first, size) {
		s.changeMessage(DeletePiece, xmitq.Ref{ID: id, Size: length}, nil)
	}
}
