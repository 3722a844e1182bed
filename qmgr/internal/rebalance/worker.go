package rebalance

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// linger is how long a worker outlives its queue's last message.
const linger = 5 * time.Second

// timer is a message that has a taker and waits out its delay.
type timer struct {
	ref    xmitq.Ref
	takers cluster.TakerSet
	due    time.Time
}

// worker redistributes one queue. It looks at each message once for each state of the route, and
// sorts those that can move by who wants them, so that a full taker, or none, blocks no other message.
type worker struct {
	owner  *Redistributor
	config *Config
	queue  *queue.Queue
	wake   chan struct{}

	// fingerprint is that of the route under which the messages are being sorted.
	fingerprint uint64
	scanner     *queue.Scanner
	// sorted means that every message that the scanner has given has been sorted.
	sorted bool
	// delayedSince is when each delayed message first had a taker. It outlasts changes of the route.
	delayedSince map[xmitq.Order]time.Time
	timers       []timer // by due
	movable      map[cluster.TakerSet]*xmitq.Backlog
	// tracked is at least the number of messages in timers and movable, some of which may have gone.
	tracked int
}

func newWorker(owner *Redistributor, q *queue.Queue) *worker {
	return &worker{
		owner: owner, config: &owner.config, queue: q, wake: make(chan struct{}, 1), scanner: q.Scan(),
		delayedSince: map[xmitq.Order]time.Time{}, movable: map[cluster.TakerSet]*xmitq.Backlog{},
	}
}

func (w *worker) current() bool { return w.owner.workers[w.queue] == w }

func (w *worker) end() {
	delete(w.owner.workers, w.queue)
	w.scanner.Close()
	queue.Signal(w.wake)
}

func (w *worker) run() {
	c, q := w.config, w.queue
	var emptySince time.Time
	c.Lock.Lock()
	defer c.Lock.Unlock()
	for w.current() {
		now := time.Now()
		if w.owner.Eligible(q) > 0 || emptySince.IsZero() {
			emptySince = now
		}
		deleted := c.Queues.Get(q.Definition.Name) != q
		if deleted || now.Sub(emptySince) >= linger || !w.owner.mayMoveFrom(q) {
			w.end()
			return
		}
		again := w.step()
		if w.owner.Eligible(q) == 0 {
			again = emptySince.Add(linger)
		}
		var clock <-chan time.Time
		if !again.IsZero() {
			clock = time.After(time.Until(again))
		}
		c.Lock.Unlock()
		select {
		case <-w.wake:
		case <-clock:
		}
		c.Lock.Lock()
	}
}

func (w *worker) route() *route.Route { return w.config.Routes.RouteOf(w.queue) }

// step does a bounded amount of work, and returns when the next is due, or zero if only a change can bring one.
func (w *worker) step() time.Time {
	r := w.route()
	mostlyGone := w.tracked+len(w.delayedSince) > 4*(w.owner.Eligible(w.queue)+stepLooks)
	if mostlyGone || r.Fingerprint != w.fingerprint {
		w.startOver(r)
	}
	if !w.mayHaveTakers(r) && len(w.delayedSince) == 0 {
		return time.Time{}
	}
	w.sorted = false
	more := w.scan(r)
	r = w.route()
	if !w.current() || r.Fingerprint != w.fingerprint {
		return time.Now()
	}
	w.sorted = !more
	due := w.endDelays()
	moved, retry := w.move(r)
	if more || moved {
		return time.Now()
	}
	return xmitq.Earlier(due, retry)
}

// startOver forgets how the messages were sorted, but not how long they have waited.
func (w *worker) startOver(r *route.Route) {
	w.fingerprint, w.timers, w.tracked = r.Fingerprint, nil, 0
	clear(w.movable)
	maps.DeleteFunc(w.delayedSince, func(order xmitq.Order, _ time.Time) bool { return !w.queue.IsReady(xmitq.Ref{Order: order}) })
	w.scanner.Rewind()
}

// mayHaveTakers is false if no message could have one, so that none need be looked at.
func (w *worker) mayHaveTakers(r *route.Route) bool {
	home := route.Instance{Member: w.config.Self, Queue: w.queue.Definition.Name}
	for i, p := range r.Profiles {
		takesDrained := r.Group.Draining && !r.Group.Candidates[i].Draining && p.Queue.Kind == cluster.LocalQueue
		if takesDrained || !r.Is(i, home) && p.Demand.Any() {
			return true
		}
	}
	return false
}

// scan sorts some new messages, and reports whether there were any. It may release the lock.
func (w *worker) scan(r *route.Route) bool {
	c, q, read := w.config, w.queue, r.TakersAreSelective()
	refs := w.scanner.Next(stepMoves, read)
	if len(refs) == 0 && r.Group.Draining {
		refs = w.scanner.NextDelayed(stepMoves, read)
	}
	subjects := make([]*selector.Subject, len(refs))
	if read && len(refs) > 0 {
		var err error
		if subjects, err = c.Queues.Inspect(refs, q.Definition.BoundTo(), q.Contains); err != nil {
			return false
		}
		r = w.route()
		if r.Fingerprint != w.fingerprint {
			return true
		}
	}
	now, delay := time.Now(), w.delay()
	var takers cluster.TakerSet
	var wantedHere bool
	for i, subject := range subjects {
		ref := refs[i]
		if read && subject == nil {
			continue
		}
		if read || i == 0 || ref.Size != refs[i-1].Size {
			takers, wantedHere = c.Routes.Takers(r, q, subject, int(ref.Size))
		}
		switch {
		case wantedHere:
			delete(w.delayedSince, ref.Order)
		case takers != "" && !ref.Flags.Has(xmitq.Bound):
			w.track(ref, takers, now, delay)
		}
	}
	return len(refs) > 0
}

// delay is the queue's REDISTDL, which a drain ignores.
func (w *worker) delay() time.Duration {
	if w.config.Directory.Draining() {
		return 0
	}
	return w.config.Catalog.PolicyOf(w.queue.Definition).Delay
}

func (w *worker) track(ref xmitq.Ref, takers cluster.TakerSet, now time.Time, delay time.Duration) {
	w.tracked++
	if delay == 0 {
		w.makeMovable(ref, takers)
		return
	}
	if w.delayedSince[ref.Order].IsZero() {
		w.delayedSince[ref.Order] = now
	}
	t := timer{ref, takers, w.delayedSince[ref.Order].Add(delay)}
	i := sort.Search(len(w.timers), func(i int) bool { return w.timers[i].due.After(t.due) })
	w.timers = slices.Insert(w.timers, i, t)
}

func (w *worker) makeMovable(ref xmitq.Ref, takers cluster.TakerSet) {
	if w.movable[takers] == nil {
		w.movable[takers] = &xmitq.Backlog{}
	}
	if _, listed := w.movable[takers].Get(ref.Order); !listed {
		w.movable[takers].Add(ref)
	}
}

// endDelays lets the messages move whose delay has run, and returns when the next one's will have.
func (w *worker) endDelays() time.Time {
	now, delay := time.Now(), w.delay()
	for ; len(w.timers) > 0; w.timers = w.timers[1:] {
		t := w.timers[0]
		if t.due.After(now) {
			return t.due
		}
		// One whose delay was cancelled or restarted has no such start any more.
		if w.delayedSince[t.ref.Order].Add(delay).Equal(t.due) {
			w.makeMovable(t.ref, t.takers)
		}
	}
	return time.Time{}
}
