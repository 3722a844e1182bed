package selector

import (
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// compiler turns a syntax tree into nodes, and refuses what is wrong for every
// message, such as 'a' + 1. It keeps the first mistake and carries on.
type compiler struct {
	dialect
	err error
}

// typed is a node with what is known of its value before any message is seen.
type typed struct {
	node
	at   lexer.Position
	kind kind // kindNull if only a message can tell; kindInt stands for any number
}

func (c *compiler) fail(at lexer.Position, format string, args ...any) {
	if c.err == nil {
		c.err = mistake(at, format, args...)
	}
}

var kindNames = map[kind]string{kindBool: "a condition", kindInt: "a number", kindText: "a string"}

func (c *compiler) expect(t typed, want kind) node {
	converts := c.convertStrings && t.kind == kindText && want == kindInt
	if t.kind != want && t.kind != kindNull && !converts {
		c.fail(t.at, "%s is needed here, not %s", kindNames[want], kindNames[t.kind])
	}
	return t.node
}

func (c *compiler) disjunction(d *disjunction) typed {
	terms := make([]typed, len(d.Terms))
	for i, term := range d.Terms {
		factors := make([]typed, len(term.Factors))
		for j, factor := range term.Factors {
			factors[j] = c.negation(factor)
		}
		terms[i] = c.join(opAnd, factors)
	}
	return c.join(opOr, terms)
}

func (c *compiler) join(op operator, parts []typed) typed {
	if len(parts) == 1 {
		return parts[0]
	}
	joined := node{op: op, operands: make([]node, len(parts))}
	for i, part := range parts {
		joined.operands[i] = c.expect(part, kindBool)
	}
	return typed{joined, parts[0].at, kindBool}
}

func (c *compiler) negation(n *negation) typed {
	t := c.predicate(n.Predicate)
	if len(n.Nots) == 0 {
		return t
	}
	negated := not(c.expect(t, kindBool))
	if len(n.Nots)%2 == 0 {
		negated = not(negated)
	}
	return typed{negated, n.Pos, kindBool}
}

func not(n node) node { return node{op: opNot, operands: []node{n}} }

var operators = map[string]operator{
	"=": opEqual, "<>": opUnequal, "<": opLess, "<=": opAtMost, ">": opGreater, ">=": opAtLeast,
	"+": opAdd, "-": opSubtract, "*": opMultiply, "/": opDivide,
}

func (c *compiler) predicate(p *predicate) typed {
	left := c.sum(p.Left)
	var n node
	switch {
	case p.Right != nil:
		n = c.comparison(operators[p.Operator], left, c.sum(p.Right))
	case p.Null != nil:
		n = node{op: opIsNull, operands: []node{left.node}}
		if p.Null.Not {
			n = not(n)
		}
	case p.Plain != nil:
		n = c.membership(left, p.Plain)
	case p.Negated != nil && p.Negated.Low != nil:
		n = c.between(opOutside, left, p.Negated)
	case p.Negated != nil:
		n = not(c.membership(left, p.Negated))
	default:
		return left
	}
	return typed{n, left.at, kindBool}
}

func (c *compiler) comparison(op operator, left, right typed) node {
	if op != opEqual && op != opUnequal {
		c.expect(left, kindInt)
		c.expect(right, kindInt)
	}
	return node{op: op, convert: c.convertStrings, operands: []node{left.node, right.node}}
}

// between is a node of its own because as two comparisons it would evaluate its subject twice.
func (c *compiler) between(op operator, left typed, m *membership) node {
	return node{op: op, convert: c.convertStrings, operands: []node{
		c.expect(left, kindInt), c.expect(c.sum(m.Low), kindInt), c.expect(c.sum(m.High), kindInt),
	}}
}

func (c *compiler) membership(left typed, m *membership) node {
	if m.Low != nil {
		return c.between(opBetween, left, m)
	}
	operands := []node{c.expect(left, kindText)}
	if m.Pattern != nil {
		pattern, err := compilePattern(m.Pattern, m.Escape)
		if c.err == nil {
			c.err = err
		}
		return node{op: opLike, operands: operands, pattern: pattern}
	}
	set := make(map[string]bool, len(m.Set))
	for _, member := range m.Set {
		set[unquote(member)] = true
	}
	return node{op: opIn, operands: operands, set: set}
}

func (c *compiler) sum(s *sum) typed {
	first := c.product(s.First)
	if len(s.Rest) == 0 {
		return first
	}
	chain := c.chain(first)
	for _, next := range s.Rest {
		c.extend(&chain, next.Operator, c.product(next.Product))
	}
	return chain
}

func (c *compiler) product(p *product) typed {
	first := c.signed(p.First)
	if len(p.Rest) == 0 {
		return first
	}
	chain := c.chain(first)
	for _, next := range p.Rest {
		c.extend(&chain, next.Operator, c.signed(next.Signed))
	}
	return chain
}

func (c *compiler) chain(first typed) typed {
	return typed{node{op: opChain, convert: c.convertStrings, operands: []node{c.expect(first, kindInt)}}, first.at, kindInt}
}

func (c *compiler) extend(chain *typed, symbol string, next typed) {
	chain.steps = append(chain.steps, operators[symbol])
	chain.operands = append(chain.operands, c.expect(next, kindInt))
}

func (c *compiler) signed(s *signed) typed {
	negative := strings.Count(strings.Join(s.Signs, ""), "-")%2 == 1
	if s.Number != "" {
		number, ok := numberLiteral(s.Number, negative)
		if !ok {
			c.fail(s.Pos, "%.40q is not a number, or does not fit in 64 bits", s.Number)
		}
		return typed{node{op: opLiteral, literal: number}, s.Pos, kindInt}
	}
	t := c.primary(s)
	if len(s.Signs) == 0 {
		return t
	}
	sign := integer(1)
	if negative {
		sign = integer(-1)
	}
	chain := c.chain(t)
	c.extend(&chain, "*", typed{node: node{op: opLiteral, literal: sign}})
	return chain
}

func (c *compiler) primary(s *signed) typed {
	switch {
	case s.Nested != nil:
		return c.disjunction(s.Nested)
	case s.Text != "":
		return typed{node{op: opLiteral, literal: text([]byte(unquote(s.Text)))}, s.Pos, kindText}
	case s.Keyword == "NULL":
		return typed{node{op: opLiteral}, s.Pos, kindNull}
	case s.Keyword != "":
		return typed{node{op: opLiteral, literal: boolean(s.Keyword == "TRUE")}, s.Pos, kindBool}
	}
	name := s.Name
	if name[0] == '"' {
		name = unquote(name)
	}
	if header, ok := headers[name]; ok {
		return typed{node{op: opHeader, header: header}, s.Pos, kindNull}
	}
	if key, ok := strings.CutPrefix(name, "m."); ok {
		return typed{node{op: opAnnotation, name: key}, s.Pos, kindNull}
	}
	return typed{node{op: opProperty, name: name}, s.Pos, kindNull}
}
