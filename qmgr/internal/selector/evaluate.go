package selector

type operator uint8

const (
	// These give a value.
	opLiteral operator = iota
	opProperty
	opAnnotation
	opHeader
	opChain

	// These are the steps of a chain.
	opAdd
	opSubtract
	opMultiply
	opDivide

	// These give a truth.
	opEqual
	opUnequal
	opLess
	opAtMost
	opGreater
	opAtLeast
	opBetween
	opOutside
	opIn
	opLike
	opIsNull
	opNot
	opAnd
	opOr
)

// node is one operator with its operands. It is a struct and not an interface
// so that the compiler can see that a Subject stays on its caller's stack.
type node struct {
	op       operator
	convert  bool // a string that meets a number is read as one
	header   header
	operands []node
	steps    []operator // of a chain: steps[i] comes before operands[i+1]
	name     string
	literal  value
	set      map[string]bool
	pattern  *pattern
}

// truth is ordered so that AND is min, OR is max and NOT is negation.
type truth int8

const (
	no      truth = -1
	unknown truth = 0
	yes     truth = 1
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// test evaluates the node as a condition.
func (n *node) test(m *Subject) truth {
	switch n.op {
	case opAnd:
		result := yes
		for i := 0; i < len(n.operands) && result != no; i++ {
			result = min(result, n.operands[i].test(m))
		}
		return result
	case opOr:
		result := no
		for i := 0; i < len(n.operands) && result != yes; i++ {
			result = max(result, n.operands[i].test(m))
		}
		return result
	case opNot:
		return -n.operands[0].test(m)
	case opEqual, opUnequal, opLess, opAtMost, opGreater, opAtLeast:
		left, right := n.operands[0].value(m), &n.operands[1]
		if right.op == opLiteral {
			return n.compare(n.op, &left, &right.literal)
		}
		return n.compare(n.op, &left, new(right.value(m)))
	case opBetween, opOutside:
		return n.testRange(m)
	case opIn, opLike:
		return n.testText(n.operands[0].value(m))
	case opIsNull:
		return truthOf(n.operands[0].value(m).kind == kindNull)
	}
	if v := n.value(m); v.kind == kindBool {
		return truthOf(v.bits != 0)
	}
	return unknown
}

func (n *node) testRange(m *Subject) truth {
	v, low, high := n.operands[0].value(m), n.operands[1].value(m), n.operands[2].value(m)
	if n.op == opOutside {
		return max(n.compare(opLess, &v, &low), n.compare(opGreater, &v, &high))
	}
	return min(n.compare(opAtLeast, &v, &low), n.compare(opAtMost, &v, &high))
}

func (n *node) testText(v value) truth {
	switch {
	case v.kind == kindNull:
		return unknown
	case v.kind != kindText:
		return no
	case n.op == opIn:
		return truthOf(n.set[string(v.text)])
	}
	return truthOf(n.pattern.matches(v.text))
}

// value evaluates the node as an operand.
func (n *node) value(m *Subject) value {
	switch n.op {
	case opLiteral:
		return n.literal
	case opProperty, opAnnotation:
		switch noted, isNoted := m.Dead.Text(n.name); {
		case noted != "":
			return text([]byte(noted))
		case isNoted:
			return value{}
		case n.op == opProperty:
			return decode(m.Message.Property(n.name))
		}
		return m.annotation(n.name)
	case opHeader:
		return n.header.read(m)
	case opChain:
		result := n.numeric(n.operands[0].value(m))
		for i, step := range n.steps {
			result = calculate(step, result, n.numeric(n.operands[i+1].value(m)))
		}
		return result
	}
	if t := n.test(m); t != unknown {
		return boolean(t == yes)
	}
	return value{}
}

func (n *node) numeric(v value) value {
	if n.convert {
		return v.converted()
	}
	return v
}

// compare is UNKNOWN if either side is NULL, and FALSE, even for <>, if their types are unlike.
func (n *node) compare(op operator, a, b *value) truth {
	equality := op == opEqual || op == opUnequal
	if n.convert && (a.kind != b.kind || !equality) {
		a, b = new(a.converted()), new(b.converted())
	}
	switch {
	case a.kind == kindNull || b.kind == kindNull:
		return unknown
	case a.kind == kindText && b.kind == kindText && equality:
		return truthOf((string(a.text) == string(b.text)) == (op == opEqual))
	case a.kind == b.kind && (a.kind == kindInt || a.kind == kindBool && equality):
		return truthOf(compareNumbers(op, a.bits, b.bits))
	case a.isNumber() && b.isNumber():
		return truthOf(compareNumbers(op, a.float(), b.float()))
	}
	return no
}

func compareNumbers[T int64 | float64](op operator, a, b T) bool {
	switch op {
	case opEqual:
		return a == b
	case opUnequal:
		return a != b
	case opLess:
		return a < b
	case opAtMost:
		return a <= b
	case opGreater:
		return a > b
	}
	return a >= b
}

// calculate follows Java, except that what would throw there is NULL here.
func calculate(op operator, a, b value) value {
	switch {
	case !a.isNumber() || !b.isNumber():
		return value{}
	case a.kind == kindFloat || b.kind == kindFloat:
		return float(apply(op, a.float(), b.float()))
	case op == opDivide && b.bits == 0:
		return value{}
	}
	return integer(apply(op, a.bits, b.bits))
}

func apply[T int64 | float64](op operator, a, b T) T {
	switch op {
	case opAdd:
		return a + b
	case opSubtract:
		return a - b
	case opMultiply:
		return a * b
	}
	return a / b
}
