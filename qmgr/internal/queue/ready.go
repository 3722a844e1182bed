package queue

import (
	"iter"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// ready is the messages that are on disk, due, and with no consumer. Its methods are those of one xmitq.Backlog.
// Those in a group are kept apart, so that the first that any consumer may have is found at once, however many wait for their group.
type ready struct{ ungrouped, grouped xmitq.Backlog }

func (r *ready) Len() int { return r.ungrouped.Len() + r.grouped.Len() }

func (r *ready) Add(ref xmitq.Ref) {
	if ref.Group == 0 {
		r.ungrouped.Add(ref)
	} else {
		r.grouped.Add(ref)
	}
}

func (r *ready) Remove(order xmitq.Order) bool {
	return r.ungrouped.Remove(order) || r.grouped.Remove(order)
}

func (r *ready) Get(order xmitq.Order) (xmitq.Ref, bool) {
	if ref, found := r.ungrouped.Get(order); found {
		return ref, true
	}
	return r.grouped.Get(order)
}

func (r *ready) First(from xmitq.Order) (xmitq.Ref, bool) {
	ref, found := r.ungrouped.First(from)
	if other, ok := r.grouped.First(from); ok && (!found || other.Order < ref.Order) {
		return other, true
	}
	return ref, found
}

func (r *ready) From(from xmitq.Order) iter.Seq[xmitq.Ref] {
	if r.grouped.Len() == 0 {
		return r.ungrouped.From(from)
	}
	return func(yield func(xmitq.Ref) bool) {
		ref, found := r.First(from)
		for found && yield(ref) {
			ref, found = r.First(ref.Order + 1)
		}
	}
}

func (r *ready) Page(from xmitq.Order, limit int) (refs []xmitq.Ref) {
	for ref := range r.From(from) {
		if len(refs) == limit {
			break
		}
		refs = append(refs, ref)
	}
	return refs
}

func (r *ready) Oldest() time.Time { return xmitq.Earlier(r.ungrouped.Oldest(), r.grouped.Oldest()) }

func (r *ready) EarliestExpiry() int64 {
	a, b := r.ungrouped.EarliestExpiry(), r.grouped.EarliestExpiry()
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func (r *ready) Expire(now int64, limit int) []xmitq.Ref {
	expired := r.ungrouped.Expire(now, limit)
	return append(expired, r.grouped.Expire(now, limit-len(expired))...)
}
