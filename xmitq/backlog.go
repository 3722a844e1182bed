package xmitq

import (
	"iter"
	"slices"
	"sort"
)

// maxChunkRefs is the most messages in a chunk. It bounds the memory that one insertion or removal moves.
const maxChunkRefs = 256

// Backlog is a set of messages sorted by Order. The zero value is empty.
type Backlog struct {
	// chunks cut the sorted messages into runs, of which none is empty.
	chunks  [][]Ref
	len     int
	targets map[uint32]int
	// earliestExpiry is no later than the first expiry, or zero if nothing expires.
	earliestExpiry int64
}

// Len returns the number of messages.
func (b *Backlog) Len() int { return b.len }

// Targets counts the messages that may be routed again, by target. The caller must not change it.
func (b *Backlog) Targets() map[uint32]int { return b.targets }

// Get returns the message at order, if there is one.
func (b *Backlog) Get(order Order) (Ref, bool) {
	ref, ok := b.First(order)
	return ref, ok && ref.Order == order
}

// find returns the place of the first message at or after order.
func (b *Backlog) find(order Order) (chunk, index int) {
	chunk = sort.Search(len(b.chunks), func(i int) bool { return b.chunks[i][len(b.chunks[i])-1].Order >= order })
	if chunk < len(b.chunks) {
		refs := b.chunks[chunk]
		index = sort.Search(len(refs), func(i int) bool { return refs[i].Order >= order })
	}
	return chunk, index
}

// Add puts a message in its place.
func (b *Backlog) Add(ref Ref) {
	b.addToCounts(ref, 1)
	b.noteExpiry(ref)
	c, i := b.find(ref.Order)
	switch {
	case i == 0 && c > 0 && len(b.chunks[c-1]) < maxChunkRefs:
		b.chunks[c-1] = append(b.chunks[c-1], ref)
	case i == 0 && (c == len(b.chunks) || len(b.chunks[c]) >= maxChunkRefs):
		b.chunks = slices.Insert(b.chunks, c, []Ref{ref})
	case len(b.chunks[c]) >= maxChunkRefs:
		b.chunks = slices.Insert(b.chunks, c+1, slices.Clone(b.chunks[c][i:]))
		b.chunks[c] = append(b.chunks[c][:i], ref)
	default:
		b.chunks[c] = slices.Insert(b.chunks[c], i, ref)
	}
}

// First returns the first message at or after from.
func (b *Backlog) First(from Order) (Ref, bool) {
	c, i := b.find(from)
	if c == len(b.chunks) {
		return Ref{}, false
	}
	return b.chunks[c][i], true
}

// From yields the messages at or after from. The backlog must not change meanwhile.
func (b *Backlog) From(from Order) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for c, i := b.find(from); c < len(b.chunks); c, i = c+1, 0 {
			for _, ref := range b.chunks[c][i:] {
				if !yield(ref) {
					return
				}
			}
		}
	}
}

// Page returns up to limit messages at or after from.
func (b *Backlog) Page(from Order, limit int) (refs []Ref) {
	for ref := range b.From(from) {
		if len(refs) == limit {
			break
		}
		refs = append(refs, ref)
	}
	return refs
}

// Remove takes out the message at order, and reports whether there was one.
func (b *Backlog) Remove(order Order) bool {
	c, i := b.find(order)
	if c == len(b.chunks) || b.chunks[c][i].Order != order {
		return false
	}
	b.addToCounts(b.chunks[c][i], -1)
	switch {
	case b.len == 0:
		*b = Backlog{}
	case len(b.chunks[c]) == 1:
		b.chunks = removeAt(b.chunks, c)
	default:
		b.chunks[c] = removeAt(b.chunks[c], i)
	}
	return true
}

// removeAt removes an element, at no cost if it is the first, as it mostly is.
func removeAt[T any](s []T, i int) []T {
	if i == 0 {
		clear(s[:1])
		return s[1:]
	}
	return slices.Delete(s, i, i+1)
}

// Expire takes out and returns up to limit messages whose time is up. It looks
// at no message before the earliest expiry has come.
func (b *Backlog) Expire(now int64, limit int) []Ref {
	if b.earliestExpiry == 0 || b.earliestExpiry > now {
		return nil
	}
	b.earliestExpiry = 0
	var expired []Ref
	for ref := range b.From(0) {
		if len(expired) == limit {
			b.earliestExpiry = now
			break
		}
		if ref.Expired(now) {
			expired = append(expired, ref)
		} else {
			b.noteExpiry(ref)
		}
	}
	for _, ref := range expired {
		b.Remove(ref.Order)
	}
	return expired
}

// addToCounts adds n, which is 1 or -1, to the totals that a message is part of.
func (b *Backlog) addToCounts(ref Ref, n int) {
	b.len += n
	if ref.Target == 0 {
		return
	}
	if b.targets == nil {
		b.targets = map[uint32]int{}
	}
	b.targets[ref.Target] += n
	if b.targets[ref.Target] == 0 {
		delete(b.targets, ref.Target)
	}
}

func (b *Backlog) noteExpiry(ref Ref) {
	if ref.canExpire() && (b.earliestExpiry == 0 || ref.Expiry < b.earliestExpiry) {
		b.earliestExpiry = ref.Expiry
	}
}
