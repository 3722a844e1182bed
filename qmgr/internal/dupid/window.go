// Package dupid remembers the ids of the latest puts, so that a message that its producer sends again is stored once.
//
// Invariants:
//   - An id is written in the unit of the store that its caller has open, so it is on disk exactly when its message is.
//   - An address forgets its oldest id when it has more than its window. When all together
//     have more than the limit, the oldest of all is forgotten.
//   - No call but Load takes longer for a larger window.
//
// Callers hold the queue manager's lock, and commit.
package dupid

import (
	"container/list"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// blockIDs is how many ids share a record. It is part of what is stored, so it never falls.
	blockIDs = 128
	// forgetAtOnce bounds what one put forgets, so that a limit which has been lowered is reached over several.
	forgetAtOnce = 256
)

// Window is the ids that a queue manager remembers.
type Window struct {
	store     *store.Store
	known     map[Key]struct{}
	addresses map[Address]*history
	// full has the blocks that take no more ids, oldest first. New ids go to latest.
	full   list.List
	latest *block
}

// entry is one remembered id.
type entry struct {
	key Key
	// kept is how many ids its address had once this one was added. From that, Load tells which have been forgotten.
	kept uint32
}

// block is a run of consecutive puts' ids, to any addresses.
type block struct {
	number uint64
	// entries has those that are still remembered, oldest first.
	entries []entry
	// written is how many are in the store, forgotten ones included.
	written int
	// inFull is nil for the latest block.
	inFull *list.Element
}

// history says where one address's ids are.
type history struct {
	ids            int
	oldest, newest *span
}

// span is those of an address's ids that are in one block.
type span struct {
	block *block
	ids   int
	next  *span
}

// Len returns how many ids are remembered.
func (w *Window) Len() int { return len(w.known) }

// Has reports whether an id is remembered. Its message may not be on disk yet.
func (w *Window) Has(key Key) bool {
	_, known := w.known[key]
	return known
}

// Limits are the most ids to keep for one address, and for all. Neither is below one.
type Limits struct{ Address, Total int }

// Remember adds an id that the window does not have.
func (w *Window) Remember(key Key, limits Limits) {
	if w.latest.written == blockIDs {
		w.closeLatest()
	}
	h := w.add(w.latest, entry{key: key})
	for n := 0; n < forgetAtOnce && h.ids > limits.Address; n++ {
		w.forgetOldestOf(key.address)
	}
	for n := 0; n < forgetAtOnce && w.Len() > limits.Total; n++ {
		w.forgetOldest()
	}
	added := &w.latest.entries[len(w.latest.entries)-1]
	added.kept = uint32(h.ids)
	w.saveLatest(*added)
}

// add puts an entry at the end of the newest block, and returns its address's history.
func (w *Window) add(b *block, e entry) *history {
	h := w.addresses[e.key.address]
	switch {
	case h == nil:
		first := &span{block: b}
		h = &history{oldest: first, newest: first}
		w.addresses[e.key.address] = h
	case h.newest.block != b:
		h.newest.next = &span{block: b}
		h.newest = h.newest.next
	}
	h.ids++
	h.newest.ids++
	b.entries = append(b.entries, e)
	w.known[e.key] = struct{}{}
	return h
}

// closeLatest gives the latest block a record of its own, and starts another.
func (w *Window) closeLatest() {
	b := w.latest
	w.latest = &block{number: b.number + 1, entries: make([]entry, 0, blockIDs)}
	b.inFull = w.full.PushBack(b)
	w.saveBlock(b)
}

func (w *Window) forgetOldest() {
	oldest := w.latest
	if first := w.full.Front(); first != nil {
		oldest = first.Value.(*block)
	}
	w.forgetOldestOf(oldest.entries[0].key.address)
}

func (w *Window) forgetOldestOf(address Address) {
	h := w.addresses[address]
	b := h.oldest.block
	i := slices.IndexFunc(b.entries, func(e entry) bool { return e.key.address == address })
	delete(w.known, b.entries[i].key)
	if i == 0 {
		b.entries = b.entries[1:]
	} else {
		b.entries = slices.Delete(b.entries, i, i+1)
	}
	h.ids--
	h.oldest.ids--
	if h.ids == 0 {
		delete(w.addresses, address)
	} else if h.oldest.ids == 0 {
		h.oldest = h.oldest.next
	}
	// A quiet address's ids must not keep a busy one's forgotten ids on disk, or their room in memory.
	if b.inFull != nil && len(b.entries) <= b.written/4 {
		w.saveBlock(b)
	}
}
