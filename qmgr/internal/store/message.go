package store

import (
	"fmt"

	"github.com/siding-mq/siding/xmitq"
)

// ErrMissing is returned for a body that is not there. That is damage only if its message still exists.
var ErrMissing = fmt.Errorf("%w: a message has no body", ErrDamaged)

// LoadMessages gives each stored message to visit, and discards the bodies that earlier writers only staged.
// Call it once, at start, in the same hold of the lock as any writes before it.
func (s *Store) LoadMessages(visit func(Message) error) error {
	if err := s.engine.Messages(visit); err != nil {
		return err
	}
	s.pending.DiscardStaged = true
	s.pending.count(entryCost, 0)
	s.CommitLazily()
	return nil
}

// SaveBody keeps a new message's bytes, which must not change afterwards.
func (s *Store) SaveBody(ref xmitq.Ref, data []byte) { s.saveBytes(SetBody, ref.ID, ref, data) }

// SaveNote keeps the note of a message that has the DeadLetter flag.
func (s *Store) SaveNote(ref xmitq.Ref, note []byte) { s.saveBytes(SetNote, ref.ID|noteBit, ref, note) }

// saveBytes keeps a body or a note, which has that id in memory.
func (s *Store) saveBytes(action Action, id uint64, ref xmitq.Ref, data []byte) {
	data = notNil(data)
	// Past the memory budget a non-persistent body goes to the engine too. No record
	// names it, so the next writer discards it.
	if !ref.Flags.Has(xmitq.Persistent) && s.bodies.hold(id, data) {
		return
	}
	s.bodies.cache(id, data)
	cost := costOf(idKeyBytes, len(data))
	if action == SetBody && packable(ref) {
		cost = len(data)
	}
	s.changeMessage(MessageChange{Message{Ref: ref}, action, data}, cost)
}

func (s *Store) changeMessage(c MessageChange, cost int) {
	s.pending.Messages = append(s.pending.Messages, c)
	s.pending.count(cost, len(c.Data))
}

// SaveMessage records where a message is, replacing any earlier record of it.
func (s *Store) SaveMessage(place uint64, ref xmitq.Ref, at xmitq.Position) {
	if ref.Flags.Has(xmitq.Persistent) {
		s.changeMessage(MessageChange{Message: Message{place, ref, at}, Action: SetMessage}, entryCost)
	}
}

// DeleteMessage deletes a message's record, body and note.
func (s *Store) DeleteMessage(ref xmitq.Ref) {
	inMemoryAlone := s.bodies.forget(ref.ID)
	if !inMemoryAlone || ref.Flags.Has(xmitq.Persistent) {
		s.changeMessage(MessageChange{Message: Message{Ref: ref}, Action: DeleteMessage}, entryCost)
	}
	if !ref.Flags.Has(xmitq.DeadLetter) {
		return
	}
	if noteInMemoryAlone := s.bodies.forget(ref.ID | noteBit); !noteInMemoryAlone {
		s.changeMessage(MessageChange{Message: Message{Ref: ref}, Action: DeleteNote}, entryCost)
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
	s.pending.count(entryCost, 0)
}

// Progress reads a lane's numbering as of the last commit. It is zero if none was saved.
func (s *Store) Progress(lane uint64) (xmitq.Progress, error) { return s.engine.Progress(lane) }

// Body returns a committed message's bytes, which the caller must not change.
// It may read the disk, and needs no lock.
func (s *Store) Body(ref xmitq.Ref) ([]byte, error) {
	if data, ok := s.bodies.get(ref.ID); ok {
		return data, nil
	}
	return s.engine.Body(ref, s.bodies.cache)
}

// Cached returns a message's bytes if they are in memory.
func (s *Store) Cached(ref xmitq.Ref) ([]byte, bool) { return s.bodies.get(ref.ID) }

// Note is as Body, for a dead letter's note.
func (s *Store) Note(ref xmitq.Ref) ([]byte, error) {
	if note, ok := s.bodies.get(ref.ID | noteBit); ok {
		return note, nil
	}
	return s.engine.Note(ref.ID)
}
