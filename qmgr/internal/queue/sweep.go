package queue

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/xmitq"
)

// stepMessages is how many messages a long job on a queue deals with in one hold of the lock.
const stepMessages = 256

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
// It releases the lock to read bodies, for an EXPADDR or for LASTVAL.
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

// NextDue returns when a delayed message is due, if that is what Sweep has to do next, and otherwise zero.
// The channel signals when one may be due sooner.
func (s *Set) NextDue() (time.Time, <-chan struct{}) {
	if q, found := s.schedule.Min(); found {
		if next, found := q.delayed.first(); found {
			return time.UnixMilli(next.Due), s.dueSooner
		}
	}
	return time.Time{}, s.dueSooner
}

// sweep deals with up to limit messages whose time has come, and returns how many.
func (q *Queue) sweep(now int64, limit int) int {
	released := q.releaseDue(now, limit)
	expired := q.ready.Expire(now, limit-released)
	for i, ref := range expired {
		q.noteUnready(ref)
		expired[i] = q.noteTaken(ref)
	}
	q.expireAll(expired)
	keys := 0
	if q.hasUnreadKeys() {
		keys, _ = q.readKeys() // a failure stops the queue manager
	}
	// A queue that has more to do now goes behind the others that have.
	q.cancelSweep()
	if at := q.ready.EarliestExpiry(); at != 0 {
		q.sweepBy(max(at, now))
	}
	if next, found := q.delayed.first(); found {
		q.sweepBy(max(next.Due, now))
	}
	if q.hasUnreadKeys() && q.set.byName[q.name] == q {
		q.sweepBy(now + 1)
	}
	return released + len(expired) + keys
}

// expireAll disposes of messages that have been taken off the queue. If their EXPADDR needs their bodies, it releases the lock to read them.
func (q *Queue) expireAll(refs []xmitq.Ref) {
	if !q.set.needsBody(q.delivery().ExpiryAddress) {
		for _, ref := range refs {
			q.expire(ref, nil)
		}
		return
	}
	q.leaving += len(refs)
	for len(refs) > 0 {
		letters, _ := q.set.readLetters(firstToRead(refs), true) // a body that is missing is read again, and then reported
		for _, letter := range letters {
			q.leaving--
			q.expire(letter.Ref, letter.Data)
		}
		refs = refs[len(letters):]
		if len(refs) > 0 {
			_ = q.set.store.Wait() // so that copies do not gather in memory; a failure stops the queue manager
		}
	}
}
