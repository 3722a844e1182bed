package rebalance

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/xmitq"
)

// timer is a message that has had a taker since some time, and waits out its delay.
type timer struct {
	ref    xmitq.Ref
	takers cluster.TakerSet
	since  time.Time
}

// newTimers returns an empty set of timers, of which the first is the first to run out.
func newTimers() *btree.BTreeG[timer] {
	sooner := func(a, b timer) bool {
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.ref.Order, b.ref.Order)) < 0
	}
	return btree.NewBTreeGOptions(sooner, btree.Options{NoLocks: true})
}

// delay is the queue's REDISTDL, which a drain ignores.
func (w *worker) delay() time.Duration {
	if w.config.Directory.Draining() {
		return 0
	}
	return w.config.Catalog.PolicyOf(w.queue.Definition).Delay
}

// track has a message that has takers move once its delay has run.
func (w *worker) track(ref xmitq.Ref, takers cluster.TakerSet, now time.Time, delay time.Duration) {
	if delay == 0 {
		w.makeMovable(ref, takers)
		return
	}
	if w.delayedSince[ref.Order].IsZero() {
		w.delayedSince[ref.Order] = now
	}
	w.timers.Set(timer{ref, takers, w.delayedSince[ref.Order]})
}

// cancelDelay forgets a message, so that any new delay of its own starts afresh.
func (w *worker) cancelDelay(order xmitq.Order) {
	w.unsort(order)
	delete(w.delayedSince, order)
}

// endDelays lets a bounded number of the messages move whose delay has run. If that was all of them, it returns when the next one's will have.
func (w *worker) endDelays() (next time.Time, allEnded bool) {
	now, delay := time.Now(), w.delay()
	for range 4 * stepMoves {
		t, found := w.timers.Min()
		if !found {
			return time.Time{}, true
		}
		if due := t.since.Add(delay); due.After(now) {
			return due, true
		}
		w.timers.PopMin()
		w.makeMovable(t.ref, t.takers)
	}
	return time.Time{}, false
}

// forgetSomeDelays drops the delays of messages that have left. A map is walked from a random place, so all get their turn.
func (w *worker) forgetSomeDelays() {
	looked := 0
	for order := range w.delayedSince {
		if !w.queue.IsReady(xmitq.Ref{Order: order}) {
			w.cancelDelay(order)
		}
		looked++
		if looked == 4*stepMoves {
			return
		}
	}
}
