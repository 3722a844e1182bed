package selector

import (
	"iter"
	"maps"
)

const (
	// fieldEffort is the effort of looking a message up by one field.
	fieldEffort = 16
	// shortBytes is the length up to which a selector that has a key counts for no effort.
	shortBytes = 256
)

// Index is a set of items that each have a selector. It finds those that match a message without
// trying the ones whose equality the message fails. So any number of selectors such as
// JMSCorrelationID = '...' cost what one does. The zero value is empty.
type Index[T comparable] struct {
	entries map[T]indexEntry
	// byKey has the items that are filed under an equality, and unkeyed the others.
	byKey   map[Key]map[T]*Selector
	unkeyed map[T]*Selector
	// fields counts the items that are filed under each field.
	fields map[Field]int
	effort int
}

type indexEntry struct {
	selector *Selector
	// filedUnder is nil for an item that has no key.
	filedUnder *Equality
}

func (e indexEntry) effort() int {
	if e.filedUnder != nil && len(e.selector.text) <= shortBytes {
		return 0
	}
	return len(e.selector.text)
}

// Len counts the items.
func (x *Index[T]) Len() int { return len(x.entries) }

// Has reports whether an item is in the index.
func (x *Index[T]) Has(item T) bool { return x.entries[item].selector != nil }

// Selector returns that of an item, or nil.
func (x *Index[T]) Selector(item T) *Selector { return x.entries[item].selector }

// All yields the items, in no order.
func (x *Index[T]) All() iter.Seq[T] { return maps.Keys(x.entries) }

// Effort is about how many bytes of selectors Matching evaluates for one message.
func (x *Index[T]) Effort() int { return x.effort + fieldEffort*len(x.fields) }

// Add adds an item, unless it is there. Its selector may not be nil.
func (x *Index[T]) Add(item T, s *Selector) {
	if x.Has(item) {
		return
	}
	if x.entries == nil {
		x.entries, x.byKey, x.unkeyed, x.fields = map[T]indexEntry{}, map[Key]map[T]*Selector{}, map[T]*Selector{}, map[Field]int{}
	}
	entry := indexEntry{s, x.rarest(s.equalities)}
	x.entries[item] = entry
	x.effort += entry.effort()
	e := entry.filedUnder
	if e == nil {
		x.unkeyed[item] = s
		return
	}
	if x.byKey[e.Key] == nil {
		x.byKey[e.Key] = map[T]*Selector{}
	}
	x.byKey[e.Key][item] = s
	x.fields[e.Field]++
}

// rarest returns the equality that the fewest items are filed under, or nil if there is none.
func (x *Index[T]) rarest(equalities []Equality) (rarest *Equality) {
	for i, e := range equalities {
		if rarest == nil || len(x.byKey[e.Key]) < len(x.byKey[rarest.Key]) {
			rarest = &equalities[i]
		}
	}
	return rarest
}

// Remove takes an item out, if it is there.
func (x *Index[T]) Remove(item T) {
	entry, found := x.entries[item]
	if !found {
		return
	}
	delete(x.entries, item)
	x.effort -= entry.effort()
	e := entry.filedUnder
	if e == nil {
		delete(x.unkeyed, item)
		return
	}
	delete(x.byKey[e.Key], item)
	if len(x.byKey[e.Key]) == 0 {
		delete(x.byKey, e.Key)
	}
	x.fields[e.Field]--
	if x.fields[e.Field] == 0 {
		delete(x.fields, e.Field)
	}
}

// Matching yields the items whose selectors match a message. The caller may remove those that it has been given.
func (x *Index[T]) Matching(m *Subject) iter.Seq[T] {
	return func(yield func(T) bool) {
		for items := range x.candidates(m) {
			for item, s := range items {
				if s.Matches(m) && !yield(item) {
					return
				}
			}
		}
	}
}

// candidates yields the sets of items that must be tried for a message.
func (x *Index[T]) candidates(m *Subject) iter.Seq[map[T]*Selector] {
	return func(yield func(map[T]*Selector) bool) {
		for field := range x.fields {
			if key, ok := field.KeyOf(m); ok && !yield(x.byKey[key]) {
				return
			}
		}
		yield(x.unkeyed)
	}
}
