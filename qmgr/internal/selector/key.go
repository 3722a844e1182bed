package selector

import (
	"hash/maphash"
	"slices"
)

// maxEqualities bounds the equalities that are noted of one selector.
const maxEqualities = 4

var keySeed = maphash.MakeSeed()

// Field is a header, a property or an annotation that a selector names.
type Field struct {
	op     operator
	header header
	name   string
}

// Key stands for a field with one value. Equal values have the same key, and unequal ones almost never do.
type Key uint64

// Equality is a condition of the form FIELD = LITERAL that a selector cannot be true without.
type Equality struct {
	Field Field
	Key   Key
}

// Equalities returns those of the selector. A message whose key for any of their fields is another does not match.
func (s *Selector) Equalities() []Equality { return s.equalities }

// KeyOf returns the key of the field's value in a message. It is false for a value that no Equality has.
func (f Field) KeyOf(m *Subject) (Key, bool) {
	operand := node{op: f.op, header: f.header, name: f.name}
	return f.key(operand.value(m))
}

func (f Field) key(v value) (Key, bool) {
	field := maphash.Comparable(keySeed, f)
	switch {
	case v.kind == kindText:
		return Key(field ^ maphash.Bytes(keySeed, v.text)), true
	case v.isNumber():
		// An integer equals the float of the same value.
		return Key(field ^ maphash.Comparable(keySeed, v.float())), true
	}
	return 0, false
}

// appendEqualities appends those that the node cannot be true without.
func (n *node) appendEqualities(found []Equality) []Equality {
	if n.op == opAnd {
		for i := range n.operands {
			found = n.operands[i].appendEqualities(found)
		}
	}
	// Where strings are read as numbers, values that are spelled differently may be equal.
	if n.op != opEqual || n.convert || len(found) == maxEqualities {
		return found
	}
	named, literal := &n.operands[0], &n.operands[1]
	if named.op == opLiteral {
		named, literal = literal, named
	}
	if literal.op != opLiteral || !slices.Contains([]operator{opProperty, opAnnotation, opHeader}, named.op) {
		return found
	}
	field := Field{named.op, named.header, named.name}
	if key, ok := field.key(literal.literal); ok {
		found = append(found, Equality{field, key})
	}
	return found
}
