package mqsc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

type operator string

// operators says which comparisons suit each shape of value.
var operators = map[shape][]string{
	shapeText:   {"EQ", "NE", "LT", "GT", "LE", "GE", "LK", "NL"},
	shapeName:   {"EQ", "NE", "LT", "GT", "LE", "GE", "LK", "NL"},
	shapeNumber: {"EQ", "NE", "LT", "GT", "LE", "GE"},
	shapeChoice: {"EQ", "NE"},
	shapeFlag:   {"EQ", "NE"},
	shapeList:   {"CT", "EX", "CTG", "EXG"},
}

// filter is the condition of a WHERE.
type filter struct {
	attr     Attr
	operator operator
	value    string
	numeric  bool
	at       span
}

func (p *parser) where(t term) *SyntaxError {
	c := &p.command
	p.inFilter = true
	if c.filter != nil {
		return p.fail(t.span(), "expected only one WHERE")
	}
	if len(t.Values) != 3 {
		return p.fail(t.span(), "expected one attribute, operator and value, as in WHERE(CURDEPTH GT 0)")
	}
	found, ok := c.form.parameter(c.kinds, Attr(t.Values[0].text()))
	if !ok || found.isOption || found.typ.secret {
		return p.fail(spanOf(t.Values[0].Pos, t.Values[0].Raw), "expected an attribute that %s shows", c.form).suggest(t.Values[0].Raw, p.keywords())
	}
	typ, op := found.typ, t.Values[1].text()
	if !slices.Contains(operators[typ.shape], op) {
		return p.fail(spanOf(t.Values[1].Pos, t.Values[1].Raw), "expected %s after %s", either(operators[typ.shape]), found.name)
	}
	patterned := op == "LK" || op == "NL" || op == "CTG" || op == "EXG"
	switch {
	case typ.shape == shapeNumber:
		// WHERE may compare with a number that the attribute itself could not have.
		typ.min, typ.max = 0, max(typ.max, most)
	case typ.shape == shapeList && patterned:
		typ = text(64)
	}
	typ.valid, typ.about = nil, ""
	value, fault := p.value(t, string(found.name), typ, t.Values[2:], patterned)
	c.filter = &filter{attr: found.name, operator: operator(op), value: value, numeric: typ.shape == shapeNumber, at: t.span()}
	p.inFilter = false
	return fault
}

func (f *filter) passes(value string) bool {
	switch f.operator {
	case "EQ":
		return value == f.value
	case "NE":
		return value != f.value
	case "LK", "NL":
		return matches(f.value, value) == (f.operator == "LK")
	case "CT", "CTG", "EX", "EXG":
		found := slices.ContainsFunc(strings.Split(value, ","), func(item string) bool { return matches(f.value, item) })
		return found == (f.operator == "CT" || f.operator == "CTG")
	}
	order := strings.Compare(value, f.value)
	if f.numeric {
		left, leftErr := strconv.ParseInt(value, 10, 64)
		right, rightErr := strconv.ParseInt(f.value, 10, 64)
		if leftErr != nil || rightErr != nil {
			// A word such as AUTO is neither above nor below any number.
			return false
		}
		order = cmp.Compare(left, right)
	}
	switch f.operator {
	case "LT":
		return order < 0
	case "GT":
		return order > 0
	case "LE":
		return order <= 0
	}
	return order >= 0
}
