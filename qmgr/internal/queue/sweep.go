package queue

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"
)

// stepMessages is how many messages a long job on a queue deals with in one hold of the lock.
const stepMessages = 512

// newSchedule returns an empty set of queues, in the order of their sweepAt.
func newSchedule() *btree.BTreeG[*Queue] {
	sooner := func(a, b *Queue) bool {
		return cmp.Or(cmp.Compare(a.sweepAt, b.sweepAt), cmp.Compare(a.state.Place, b.state.Place)) < 0
	}
	return btree.NewBTreeGOptions(sooner, btree.Options{NoLocks: true})
}

// sweepBy sees that the queue is swept no later than a time, in Unix milliseconds. Zero asks for nothing.
func (q *Queue) sweepBy(at int64) {
	if at == 0 || q.sweepAt != 0 && q.sweepAt <= at {
		return
	}
	q.cancelSweep()
	q.sweepAt = at
	q.set.schedule.Set(q)
}

func (q *Queue) cancelSweep() {
	if q.sweepAt != 0 {
		q.set.schedule.Delete(q)
		q.sweepAt = 0
	}
}

// Sweep releases delayed messages that are due, and disposes of expired ones, a bounded number at a time,
// and reports whether there may be more. It visits only the queues that have something due, each in its turn.
func (s *Set) Sweep(now time.Time) (more bool) {
	defer s.store.CommitLazily()
	for left := stepMessages; left > 0; {
		q, found := s.schedule.Min()
		if !found || q.sweepAt > now.UnixMilli() {
			return false
		}
		left -= max(1, q.sweep(now.UnixMilli(), left))
	}
	return true
}

// sweep deals with up to limit messages whose time has come, and returns how many.
func (q *Queue) sweep(now int64, limit int) int {
	released := q.releaseDue(now, limit)
	expired := q.ready.Expire(now, limit-released)
	for _, ref := range expired {
		q.expire(q.noteTaken(ref))
	}
	// A queue that has more to do now goes behind the others that have.
	q.cancelSweep()
	if at := q.ready.EarliestExpiry(); at != 0 {
		q.sweepBy(max(at, now))
	}
	if next, found := q.delayed.first(); found {
		q.sweepBy(max(next.Due, now))
	}
	return released + len(expired)
}
