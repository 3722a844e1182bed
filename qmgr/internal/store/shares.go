package store

// share is a run of ids whose messages are the copies of one, and the body that they have in common.
type share struct {
	lastID, firstPiece uint64
	// copies counts those that have not been deleted.
	copies int
}

// findShare returns the run that has a message's id, and the first id of the run. The caller holds b.mu.
func (b *bodies) findShare(id uint64) (firstID uint64, found *share) {
	b.shares.Descend(id, func(first uint64, s *share) bool {
		if id <= s.lastID {
			firstID, found = first, s
		}
		return false
	})
	return firstID, found
}

// share notes that so many messages, with ids from firstID, have the body that begins with a piece.
// The ids of the calls for one body must rise, with no other body's between them.
func (b *bodies) share(firstID uint64, copies int, firstPiece uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, s, ok := b.shares.Max()
	if !ok || s.firstPiece != firstPiece {
		s = &share{firstPiece: firstPiece}
		b.shares.Set(firstID, s)
	}
	s.lastID, s.copies = firstID+uint64(copies)-1, s.copies+copies
}

// firstPiece returns that of a message's body, or zero if the body has the message's own id.
func (b *bodies) firstPiece(id uint64) uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, s := b.findShare(id); s != nil {
		return s.firstPiece
	}
	return 0
}

// unshare is firstPiece for a message that is being deleted. It also reports whether no other needs the body.
func (b *bodies) unshare(id uint64) (firstPiece uint64, wasLast bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	firstID, s := b.findShare(id)
	if s == nil {
		return 0, false
	}
	s.copies--
	if s.copies == 0 {
		b.shares.Delete(firstID)
	}
	return s.firstPiece, s.copies == 0
}
