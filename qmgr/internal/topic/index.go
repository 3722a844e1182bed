package topic

import (
	"slices"
	"strings"
)

// Index finds the patterns that match a name, at a cost that does not follow the number of those that do not.
// The zero value is empty. It is for one goroutine at a time, even to match.
type Index[V comparable] struct {
	exact map[string][]V
	// trees has the patterns with wildcards, by their delimiter.
	trees map[string]*node[V]
	// step marks the nodes that have been reached at one level of one match.
	step uint64
}

// node is the patterns that begin with the same levels.
type node[V comparable] struct {
	next     map[string]*node[V]
	values   []V
	isAny    bool
	lastStep uint64
}

// IsEmpty reports whether it has no pattern.
func (x *Index[V]) IsEmpty() bool { return len(x.exact)+len(x.trees) == 0 }

// Add files a value under a pattern.
func (x *Index[V]) Add(p Pattern, value V) {
	if x.exact == nil {
		x.exact, x.trees = map[string][]V{}, map[string]*node[V]{}
	}
	if p.words == nil {
		x.exact[p.text] = append(x.exact[p.text], value)
		return
	}
	if x.trees[p.delimiter] == nil {
		x.trees[p.delimiter] = &node[V]{}
	}
	n := x.trees[p.delimiter]
	for _, word := range p.words {
		if n.next == nil {
			n.next = map[string]*node[V]{}
		}
		if n.next[word] == nil {
			n.next[word] = &node[V]{isAny: word == AnyLevels}
		}
		n = n.next[word]
	}
	n.values = append(n.values, value)
}

// Remove undoes Add. It does nothing for a value that is not there.
func (x *Index[V]) Remove(p Pattern, value V) {
	if p.words != nil {
		if x.trees[p.delimiter].remove(p.words, value) {
			delete(x.trees, p.delimiter)
		}
	} else if rest := without(x.exact[p.text], value); len(rest) > 0 {
		x.exact[p.text] = rest
	} else {
		delete(x.exact, p.text)
	}
}

func without[V comparable](values []V, value V) []V {
	return slices.DeleteFunc(values, func(v V) bool { return v == value })
}

// remove reports whether nothing is left at or below the node.
func (n *node[V]) remove(words []string, value V) (isEmpty bool) {
	switch {
	case n == nil:
		return true
	case len(words) == 0:
		n.values = without(n.values, value)
	case n.next[words[0]].remove(words[1:], value):
		delete(n.next, words[0])
	}
	return len(n.values)+len(n.next) == 0
}

// Exact returns the values whose pattern is that name, with no wildcard. The caller must not change them.
func (x *Index[V]) Exact(name string) []V { return x.exact[name] }

// Match returns the value of each pattern that matches a name, once and in no order. A wildcard in the name is plain text.
func (x *Index[V]) Match(name string) []V {
	found := slices.Clone(x.exact[name])
	for delimiter, root := range x.trees {
		x.step++
		reached := x.reach(nil, root)
		var spare []*node[V]
		for word := range strings.SplitSeq(name, delimiter) {
			x.step++
			for _, n := range reached {
				if n.isAny {
					spare = x.reach(spare, n)
				}
				spare = x.reach(x.reach(spare, n.next[word]), n.next[OneLevel])
			}
			reached, spare = spare, reached[:0]
		}
		for _, n := range reached {
			found = append(found, n.values...)
		}
	}
	return found
}

// reach adds a node, and those after it that may stand for no level, unless this step has reached them already.
func (x *Index[V]) reach(reached []*node[V], n *node[V]) []*node[V] {
	for ; n != nil && n.lastStep != x.step; n = n.next[AnyLevels] {
		n.lastStep = x.step
		reached = append(reached, n)
	}
	return reached
}
