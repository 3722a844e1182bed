package store

import (
	"sync"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/qmgr/internal/budget"
)

// bodyOverhead is about what a map entry and its allocation cost.
const bodyOverhead = 64

// generation is a set of bodies and their size.
type generation struct {
	data  map[uint64][]byte
	bytes int
}

func (g *generation) add(id uint64, data []byte) {
	if g.data == nil {
		g.data = map[uint64][]byte{}
	}
	g.data[id] = data
	g.bytes += cap(data) + bodyOverhead
}

func (g *generation) remove(id uint64) bool {
	data, ok := g.data[id]
	if ok {
		delete(g.data, id)
		g.bytes -= cap(data) + bodyOverhead
	}
	return ok
}

// bodies has the bodies that are in memory, each under its own id or that of its first piece, and
// says which messages share one. It has a lock of its own, taken
// last, because bodies are read without the queue manager's.
type bodies struct {
	mu                   sync.Mutex
	budget               budget.Sizes
	volatile, young, old generation
	// pending and committing have what the engine may not have yet, whatever the cache does. A lane
	// shows a message before its commit. The batches hold these bytes anyway, so no budget counts them.
	pending, committing generation
	// shares is by the first id of each run.
	shares btree.Map[uint64, *share]
}

// SetBudget bounds the bodies that are kept in memory from now on. It needs no lock.
func (s *Store) SetBudget(sizes budget.Sizes) {
	s.bodies.mu.Lock()
	defer s.bodies.mu.Unlock()
	s.bodies.budget = sizes
}

// keepVolatile keeps a body in memory alone, and reports whether the budget allowed it.
func (b *bodies) keepVolatile(id uint64, data []byte) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.volatile.remove(id)
	if b.volatile.bytes+cap(data) > b.budget.NonPersistent {
		return false
	}
	b.volatile.add(id, data)
	return true
}

// keepUntilCommitted keeps a body until the next commit has ended.
func (b *bodies) keepUntilCommitted(id uint64, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending.add(id, data)
}

// beginCommit is called as the pending writes are taken, and endCommit once the engine has them.
func (b *bodies) beginCommit() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.committing, b.pending = b.pending, generation{}
}

func (b *bodies) endCommit() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.committing = generation{}
}

func (b *bodies) cache(id uint64, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cap(data) > b.budget.Cache/2 {
		return
	}
	b.young.remove(id)
	if b.young.bytes+cap(data) > b.budget.Cache/2 {
		b.old, b.young = b.young, generation{}
	}
	b.young.add(id, data)
}

// forget drops a body, and reports whether it was in memory alone.
func (b *bodies) forget(id uint64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.young.remove(id)
	b.old.remove(id)
	b.pending.remove(id)
	b.committing.remove(id)
	return b.volatile.remove(id)
}

// find returns the body of a message, or a note, if it is in memory. It returns the id of its first piece in any case, or zero if it has none.
func (b *bodies) find(id uint64) (data []byte, firstPiece uint64, inMemory bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, s := b.findShare(id); s != nil {
		id, firstPiece = s.firstPiece, s.firstPiece
	}
	for _, g := range [...]*generation{&b.volatile, &b.young, &b.old, &b.pending, &b.committing} {
		if data, ok := g.data[id]; ok {
			return data, firstPiece, true
		}
	}
	return nil, firstPiece, false
}
