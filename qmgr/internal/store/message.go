package store

import (
	"fmt"

	"github.com/siding-mq/siding/xmitq"
)

// NoteBit turns a message's id into one for its dead-letter note, which no body or piece has.
const NoteBit = 1 << 63

// ErrMissing is returned for a body that is not there. That is damage only if its message still exists.
var ErrMissing = fmt.Errorf("%w: a message has no body", ErrDamaged)

// Missing is ErrMissing for the body, piece or note with an id.
func Missing(id uint64) error { return fmt.Errorf("%w (id %d)", ErrMissing, id&^NoteBit) }

// LoadMessages gives each stored message to visit, and discards the bodies that earlier writers only staged.
// Call it once, at start, in the same hold of the lock as any writes before it.
func (s *Store) LoadMessages(visit func(Message) error) error {
	err := s.engine.Messages(func(m Message) error {
		if m.FirstPiece != 0 {
			s.bodies.share(m.Ref.ID, 1, m.FirstPiece)
		}
		return visit(m)
	})
	if err != nil {
		return err
	}
	s.pending.DiscardStaged = true
	s.pending.bytes += changeBytes
	s.CommitLazily()
	return nil
}

// SaveBody keeps the bytes of a new message under the id that it has. They must not change afterwards.
func (s *Store) SaveBody(ref xmitq.Ref, data []byte) {
	s.saveBytes(SetBody, ref.ID, ref.Flags.Has(xmitq.Persistent), data)
}

// SaveNote keeps the note of a message that is to have one of the Noted flags, in place of any that it had.
func (s *Store) SaveNote(ref xmitq.Ref, note []byte) {
	s.bodies.forget(ref.ID | NoteBit)
	s.saveBytes(SetNote, ref.ID|NoteBit, ref.Flags.Has(xmitq.Persistent), note)
}

// saveBytes keeps a body or a note, which has that id in memory.
func (s *Store) saveBytes(action Action, id uint64, persistent bool, data []byte) {
	data = notNil(data)
	// Past the memory budget a non-persistent body goes to the engine too. No record
	// names it, so the next writer discards it.
	if !persistent && s.bodies.keepVolatile(id, data) {
		return
	}
	s.bodies.cache(id, data)
	s.bodies.keepUntilCommitted(id, data)
	s.changeMessage(action, xmitq.Ref{ID: id &^ NoteBit}, data)
}

// notNil keeps an empty value from being taken for none.
func notNil(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

func (s *Store) changeMessage(action Action, ref xmitq.Ref, data []byte) {
	s.pending.addMessage(MessageChange{Message{Ref: ref}, action, data})
}

// SaveMessage records where a message is, replacing any earlier record of it.
func (s *Store) SaveMessage(place uint64, ref xmitq.Ref, at xmitq.Position) {
	if ref.Flags.Has(xmitq.Persistent) {
		s.pending.addMessage(MessageChange{Message: Message{place, ref, at, s.bodies.firstPiece(ref.ID)}, Action: SetMessage})
	}
}

// DeleteMessage deletes a message's record and note, and its body unless another copy still needs that. Call it once for a message.
func (s *Store) DeleteMessage(ref xmitq.Ref) {
	persistent := ref.Flags.Has(xmitq.Persistent)
	if firstPiece, wasLast := s.bodies.unshare(ref.ID); firstPiece != 0 {
		if persistent {
			s.changeMessage(DeleteMessage, xmitq.Ref{ID: ref.ID}, nil)
		}
		if wasLast {
			s.deletePieces(firstPiece, ref.BodySize())
		}
	} else if inMemoryAlone := s.bodies.forget(ref.ID); persistent || !inMemoryAlone {
		s.changeMessage(DeleteMessage, xmitq.Ref{ID: ref.ID, Size: ref.BodySize()}, nil)
	}
	if !ref.Flags.Has(xmitq.Noted) {
		return
	}
	if noteInMemoryAlone := s.bodies.forget(ref.ID | NoteBit); !noteInMemoryAlone {
		s.changeMessage(DeleteNote, xmitq.Ref{ID: ref.ID}, nil)
	}
}

// SaveProgress records a lane's numbering.
func (s *Store) SaveProgress(lane uint64, p xmitq.Progress) {
	s.changeLane(LaneChange{Lane: lane, Progress: p})
}

// DeleteProgress forgets a lane's numbering.
func (s *Store) DeleteProgress(lane uint64) { s.changeLane(LaneChange{Lane: lane, Delete: true}) }

func (s *Store) changeLane(c LaneChange) {
	s.pending.Lanes = append(s.pending.Lanes, c)
	s.pending.bytes += changeBytes
}

// Progress reads a lane's numbering as of the last commit. It is zero if none was saved.
func (s *Store) Progress(lane uint64) (xmitq.Progress, error) { return s.engine.Progress(lane) }

// Body returns a message's bytes, which the caller must not change.
// It may read the disk, and needs no lock.
func (s *Store) Body(ref xmitq.Ref) ([]byte, error) {
	data, firstPiece, inMemory := s.bodies.find(ref.ID)
	switch {
	case inMemory:
		return data, nil
	case firstPiece == 0:
		return s.engine.Body(ref, s.bodies.cache)
	}
	data, err := (&Message{Ref: ref, FirstPiece: firstPiece}).JoinPieces(s.engine.Piece)
	if err == nil {
		// The other copies are likely to be read soon.
		s.bodies.cache(firstPiece, data)
	}
	return data, err
}

// Cached returns a message's bytes if they are in memory.
func (s *Store) Cached(ref xmitq.Ref) ([]byte, bool) {
	data, _, inMemory := s.bodies.find(ref.ID)
	return data, inMemory
}

// Note is as Body, for a dead letter's note.
func (s *Store) Note(ref xmitq.Ref) ([]byte, error) {
	if note, _, inMemory := s.bodies.find(ref.ID | NoteBit); inMemory {
		return note, nil
	}
	return s.engine.Note(ref.ID)
}
