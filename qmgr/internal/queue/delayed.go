package queue

import (
	"slices"
	"sort"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// delayed is the messages that are not due yet, soonest first.
type delayed []xmitq.Ref

// index returns the place of a message, or -1.
func (d delayed) index(ref xmitq.Ref) int {
	for i := sort.Search(len(d), func(i int) bool { return d[i].Due >= ref.Due }); i < len(d) && d[i].Due == ref.Due; i++ {
		if d[i].Order == ref.Order {
			return i
		}
	}
	return -1
}

func (d *delayed) remove(ref xmitq.Ref) {
	if i := d.index(ref); i == 0 {
		*d = (*d)[1:]
	} else if i > 0 {
		*d = slices.Delete(*d, i, i+1)
	}
}

// delay sets a message aside if it is not due yet, and reports whether it did.
func (q *Queue) delay(ref xmitq.Ref) bool {
	if ref.Due == 0 || ref.Due <= time.Now().UnixMilli() {
		return false
	}
	i := sort.Search(len(q.delayed), func(i int) bool { return q.delayed[i].Due > ref.Due })
	q.delayed = slices.Insert(q.delayed, i, ref)
	q.delays++
	return true
}

func (q *Queue) releaseDue(now int64) {
	for len(q.delayed) > 0 && q.delayed[0].Due <= now {
		ref := q.delayed[0]
		q.delayed, ref.Due = q.delayed[1:], 0
		q.tally(ref, -1)
		q.offer(ref)
	}
}
