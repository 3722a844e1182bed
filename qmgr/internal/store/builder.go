package store

import (
	"fmt"

	"github.com/siding-mq/siding/xmitq"
)

// MaxID bounds the ids of messages, pieces, queues and lanes.
const MaxID = 1<<60 - 1

// Builder is a Visitor that fills a new store. Until Close has succeeded the store is worth nothing.
type Builder struct {
	store *Store
	dir   string
	// givenPiece is the FirstPiece of the last message that came with one, and ownPiece what that became here.
	givenPiece, ownPiece uint64
}

// NewBuilder takes over the writer of an empty store in dir, which will then give only ids above lastID.
func NewBuilder(s *Store, dir string, lastID uint64) *Builder {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.nextID = max(s.nextID, lastID)
	return &Builder{store: s, dir: dir}
}

// NextID returns an id that nothing in the store has.
func (b *Builder) NextID() uint64 {
	b.store.lock.Lock()
	defer b.store.lock.Unlock()
	return b.store.NextID()
}

// Record adds a named record.
func (b *Builder) Record(name string, value []byte) error {
	return b.add(len(value), func(s *Store) { s.saveRecord(name, notNil(value)) })
}

// Progress adds a lane's numbering.
func (b *Builder) Progress(lane uint64, p xmitq.Progress) error {
	return b.add(0, func(s *Store) { s.SaveProgress(lane, p) })
}

// Message adds a message. FirstPiece only tells it that the body is that of the message before: pieces get new ids.
func (b *Builder) Message(m Message, body, note []byte) error {
	isStored := m.FirstPiece != 0 && m.FirstPiece == b.givenPiece
	size := len(body)
	if isStored {
		size = 0
	}
	return b.add(size, func(s *Store) {
		switch b.givenPiece = m.FirstPiece; {
		case isStored:
			s.bodies.share(m.Ref.ID, 1, b.ownPiece)
		case m.FirstPiece != 0 || IsLarge(size):
			b.ownPiece = s.savePieces(body, true, func(int) { s.endUnit() })
			s.bodies.share(m.Ref.ID, 1, b.ownPiece)
		default:
			s.SaveBody(m.Ref, body)
		}
		if m.Ref.Flags.Has(xmitq.Noted) {
			s.SaveNote(m.Ref, note)
		}
		s.SaveMessage(m.Place, m.Ref, m.At)
	})
}

// Amend replaces the record of a message that has been added.
func (b *Builder) Amend(m Message) error {
	return b.add(0, func(s *Store) { s.SaveMessage(m.Place, m.Ref, m.At) })
}

// add waits for the disk after each batch's worth, which bounds memory.
func (b *Builder) add(size int, write func(*Store)) error {
	s := b.store
	s.lock.Lock()
	defer s.lock.Unlock()
	if !s.HasSpace(size) {
		return fmt.Errorf("the disk of %s is too full to hold the store and keep %d MiB free; free some space", b.dir, ReserveBytes>>20)
	}
	write(s)
	if s.pending.bytes > foldBytes {
		return s.Wait()
	}
	return nil
}

// Close puts the rest on disk.
func (b *Builder) Close() error { return b.store.Close() }
