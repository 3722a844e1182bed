package queue

import (
	"slices"
	"sort"
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// delayed is the messages that are not due yet, soonest first.
type delayed []xmitq.Ref

// delay sets a message aside if it is not due yet, and reports whether it did.
func (q *Queue) delay(ref xmitq.Ref) bool {
	if ref.Due == 0 || ref.Due <= time.Now().UnixMilli() {
		return false
	}
	i := sort.Search(len(q.delayed), func(i int) bool { return q.delayed[i].Due > ref.Due })
	q.delayed = slices.Insert(q.delayed, i, ref)
	return true
}

func (q *Queue) releaseDue(now int64) {
	for len(q.delayed) > 0 && q.delayed[0].Due <= now {
		ref := q.delayed[0]
		q.delayed, ref.Due = q.delayed[1:], 0
		q.offer(ref)
	}
}
