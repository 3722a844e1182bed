package rebalance

import (
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// A worker whose messages nobody could take is dormant: it has no goroutine. Thousands of queues may be so, and a change of the routes wakes them all.

// activity says whether a worker has a goroutine.
type activity int

const (
	dormant activity = iota
	// stirred means dormant, and about to be looked at.
	stirred
	awake
)

// stepLooksAtDormant is how many dormant workers are looked at in one hold of the lock.
const stepLooksAtDormant = 64

// wake has a worker take a step, if it has anything to do.
func (r *Redistributor) wake(w *worker) {
	if w.activity == awake {
		queue.Signal(w.wake)
		return
	}
	if w.activity == dormant {
		w.activity, r.stirred = stirred, append(r.stirred, w)
	}
	if !r.isLooking {
		r.isLooking = true
		r.running.Go(r.lookAtStirred)
	}
}

// lookAtStirred gives a goroutine to each stirred worker that needs one. The caller does not hold the lock.
func (r *Redistributor) lookAtStirred() {
	r.config.Lock.LockForJob()
	defer r.config.Lock.Unlock()
	for looked := 1; len(r.stirred) > 0; looked++ {
		w := r.stirred[0]
		r.stirred, w.activity = r.stirred[1:], dormant
		if w.current() && !w.mayBeDormant() {
			w.activity = awake
			r.running.Go(w.run)
		}
		if looked%stepLooksAtDormant == 0 {
			pace.LetOthersIn(r.config.Lock)
		}
	}
	r.stirred, r.isLooking = nil, false
}

// mayBeDormant reports whether only a change of the route or of the queue can bring the worker any work, or its end.
func (w *worker) mayBeDormant() bool {
	return w.owner.Eligible(w.queue) > 0 && w.owner.mayMoveFrom(w.queue) && w.isIdle(w.follow())
}
