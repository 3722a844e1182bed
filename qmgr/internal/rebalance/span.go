package rebalance

import (
	"math"

	"github.com/siding-mq/siding/xmitq"
)

// span is the messages of a backlog from one order up to, but not including, another. The zero value is empty.
type span struct{ from, to xmitq.Order }

const endOfBacklog xmitq.Order = math.MaxUint64

var everything = span{0, endOfBacklog}

// only returns the span of one message.
func only(order xmitq.Order) span { return span{order, order + 1} }

func (s span) empty() bool { return s.from >= s.to }

func (s span) has(order xmitq.Order) bool { return s.from <= order && order < s.to }

// cover returns the least span that has the messages of both.
func (s span) cover(other span) span {
	switch {
	case s.empty():
		return other
	case other.empty():
		return s
	}
	return span{min(s.from, other.from), max(s.to, other.to)}
}

// split returns the part before an order, and the rest.
func (s span) split(at xmitq.Order) (before, rest span) {
	return span{s.from, min(s.to, at)}, span{max(s.from, at), s.to}
}

// take empties the span, and returns what it was.
func (s *span) take() span {
	was := *s
	*s = span{}
	return was
}
