package xmitq

import (
	"iter"
	"time"
)

// Earlier returns the earlier of two times, of which a zero one means none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Oldest returns the Since of the message that came first, or zero if there is none.
// Each priority is in order of arrival, so it looks at ten messages at most.
func (b *Backlog) Oldest() (since time.Time) {
	for ref, ok := b.First(0); ok; ref, ok = b.First(Order(ref.Order.Band()+1) << arrivalBits) {
		since = Earlier(since, time.UnixMilli(ref.Since))
	}
	return since
}

// Oldest returns the earliest Since on the lane, or zero if it is empty. It looks at the
// waiting messages, the first in doubt and the first unresolved.
func (l *Lane) Oldest() time.Time {
	since := l.Waiting.Oldest()
	if len(l.inDoubt) > 0 {
		since = Earlier(since, time.UnixMilli(l.inDoubt[0].Since))
	}
	if len(l.unresolved) > 0 {
		since = Earlier(since, time.UnixMilli(l.unresolved[0].Since))
	}
	return since
}

// Bound counts the waiting messages that are never routed again.
func (l *Lane) Bound() int {
	count := l.Waiting.Len()
	for _, unbound := range l.Waiting.Targets() {
		count -= unbound
	}
	return count
}

// Sent yields the messages that are unresolved or in doubt. The lane must not change meanwhile.
func (l *Lane) Sent() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, ref := range l.unresolved {
			if !yield(ref) {
				return
			}
		}
		for _, m := range l.inDoubt {
			if !yield(m.Ref) {
				return
			}
		}
	}
}
