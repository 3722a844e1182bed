package selector

import (
	"math"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindInt
	kindFloat
	kindText
	kindOther // an AMQP type that JMS lacks: not NULL, and unlike everything until it is converted
)

// value is what an expression gives. The zero value is NULL.
type value struct {
	kind kind
	bits int64  // an integer, a float's bits, or 1 for TRUE
	text []byte // a string, or the encoding of a kindOther
}

func integer(n int64) value { return value{kind: kindInt, bits: n} }
func float(f float64) value { return value{kind: kindFloat, bits: int64(math.Float64bits(f))} }
func text(b []byte) value   { return value{kind: kindText, text: b} }

func boolean(b bool) value {
	if b {
		return value{kind: kindBool, bits: 1}
	}
	return value{kind: kindBool}
}

func (v value) isNumber() bool { return v.kind == kindInt || v.kind == kindFloat }

func (v value) float() float64 {
	if v.kind == kindInt {
		return float64(v.bits)
	}
	return math.Float64frombits(uint64(v.bits))
}

// converted reads a string as the number or boolean that it spells, if it does, and a type that JMS lacks as its Spelling.
func (v value) converted() value {
	if v.kind == kindOther {
		return text([]byte(Spelling(v.text)))
	}
	if v.kind != kindText {
		return v
	}
	s := string(v.text)
	if s == "true" || s == "false" {
		return boolean(s == "true")
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return integer(n)
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		return float(f)
	}
	return v
}

func decode(v codec.Value) value {
	if v.IsNull() {
		return value{}
	}
	if b, ok := v.Text(); ok {
		return text(b)
	}
	if n, ok := v.Int(); ok {
		return integer(n)
	}
	if f, ok := v.Float(); ok {
		return float(f)
	}
	if b, ok := v.Bool(); ok {
		return boolean(b)
	}
	if n, ok := v.Uint(); ok {
		if n > math.MaxInt64 {
			return float(float64(n))
		}
		return integer(int64(n))
	}
	if t, ok := v.Time(); ok {
		return integer(t.UnixMilli())
	}
	return value{kind: kindOther, text: v}
}

// numberLiteral reads a Java literal. It takes the sign too, since the most negative long does not fit without its sign.
func numberLiteral(token string, negative bool) (value, bool) {
	token = strings.ToLower(token)
	sign := ""
	if negative {
		sign = "-"
	}
	if !strings.HasPrefix(token, "0x") && strings.ContainsAny(token, ".efd") {
		digits, single := strings.CutSuffix(strings.TrimSuffix(token, "d"), "f")
		size := 64
		if single {
			size = 32
		}
		f, err := strconv.ParseFloat(sign+digits, size)
		return float(f), err == nil
	}
	token = strings.TrimSuffix(token, "l")
	if token[0] != '0' {
		n, err := strconv.ParseInt(sign+token, 10, 64)
		return integer(n), err == nil
	}
	// Hexadecimal and octal literals spell bits, the sign bit included.
	n, err := strconv.ParseUint(token, 0, 64)
	if negative {
		n = -n
	}
	return integer(int64(n)), err == nil
}
