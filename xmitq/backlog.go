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
	chunks  []chunk
	len     int
	targets map[uint32]int
	// earliestExpiry is no later than the first expiry, or zero if nothing expires.
	earliestExpiry int64
}

type chunk struct {
	refs []Ref
	// earliestExpiry is as the backlog's, for these messages alone.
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
	reaches := func(i int) bool { return b.chunks[i].refs[len(b.chunks[i].refs)-1].Order >= order }
	// Most messages join the end.
	if n := len(b.chunks); n == 0 || !reaches(n-1) {
		return n, 0
	}
	// And most leave from the front.
	if b.chunks[0].refs[0].Order >= order {
		return 0, 0
	}
	chunk = sort.Search(len(b.chunks), reaches)
	refs := b.chunks[chunk].refs
	return chunk, sort.Search(len(refs), func(i int) bool { return refs[i].Order >= order })
}

// Add puts a message in its place.
func (b *Backlog) Add(ref Ref) {
	b.addToCounts(ref, 1)
	c, i := b.find(ref.Order)
	switch {
	case i == 0 && c > 0 && len(b.chunks[c-1].refs) < maxChunkRefs:
		c--
		b.chunks[c].refs = append(b.chunks[c].refs, ref)
	case c > 0 && c == len(b.chunks):
		// The last chunk has filled, and so is this one likely to. Growing it step by step would leave as much again in garbage.
		b.chunks = append(b.chunks, chunk{refs: append(make([]Ref, 0, maxChunkRefs), ref)})
	case i == 0 && (c == len(b.chunks) || len(b.chunks[c].refs) >= maxChunkRefs):
		b.chunks = slices.Insert(b.chunks, c, chunk{refs: []Ref{ref}})
	case len(b.chunks[c].refs) >= maxChunkRefs:
		b.chunks = slices.Insert(b.chunks, c+1, chunk{slices.Clone(b.chunks[c].refs[i:]), b.chunks[c].earliestExpiry})
		b.chunks[c].refs = append(b.chunks[c].refs[:i], ref)
	default:
		b.chunks[c].refs = slices.Insert(b.chunks[c].refs, i, ref)
	}
	if ref.canExpire() {
		b.earliestExpiry = earlierExpiry(b.earliestExpiry, ref.Expiry)
		b.chunks[c].earliestExpiry = earlierExpiry(b.chunks[c].earliestExpiry, ref.Expiry)
	}
}

// First returns the first message at or after from.
func (b *Backlog) First(from Order) (Ref, bool) {
	c, i := b.find(from)
	if c == len(b.chunks) {
		return Ref{}, false
	}
	return b.chunks[c].refs[i], true
}

// From yields the messages at or after from. The backlog must not change meanwhile.
func (b *Backlog) From(from Order) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for c, i := b.find(from); c < len(b.chunks); c, i = c+1, 0 {
			for _, ref := range b.chunks[c].refs[i:] {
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
	if c == len(b.chunks) || b.chunks[c].refs[i].Order != order {
		return false
	}
	b.addToCounts(b.chunks[c].refs[i], -1)
	switch {
	case b.len == 0:
		*b = Backlog{}
	case len(b.chunks[c].refs) == 1:
		b.chunks = removeAt(b.chunks, c)
	default:
		b.chunks[c].refs = removeAt(b.chunks[c].refs, i)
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

// EarliestExpiry returns a time, in Unix milliseconds, before which Expire finds nothing. It is zero if nothing expires.
func (b *Backlog) EarliestExpiry() int64 { return b.earliestExpiry }

// Expire takes out and returns up to limit messages whose time is up. It looks
// only at the few messages around each one whose expiry has come.
func (b *Backlog) Expire(now int64, limit int) []Ref {
	if b.earliestExpiry == 0 || b.earliestExpiry > now {
		return nil
	}
	b.earliestExpiry = 0
	var expired []Ref
	for i := range b.chunks {
		c := &b.chunks[i]
		if len(expired) == limit {
			b.earliestExpiry = now
			break
		}
		if c.earliestExpiry != 0 && c.earliestExpiry <= now {
			expired = c.appendExpired(expired, now, limit)
		}
		b.earliestExpiry = earlierExpiry(b.earliestExpiry, c.earliestExpiry)
	}
	for _, ref := range expired {
		b.Remove(ref.Order)
	}
	return expired
}

// appendExpired lists the messages whose time is up, until the list has limit, and notes the earliest expiry of the rest.
func (c *chunk) appendExpired(expired []Ref, now int64, limit int) []Ref {
	c.earliestExpiry = 0
	for _, ref := range c.refs {
		if ref.Expired(now) && len(expired) < limit {
			expired = append(expired, ref)
		} else if ref.canExpire() {
			c.earliestExpiry = earlierExpiry(c.earliestExpiry, ref.Expiry)
		}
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

// earlierExpiry returns the earlier of two expiries, of which zero means none.
func earlierExpiry(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
