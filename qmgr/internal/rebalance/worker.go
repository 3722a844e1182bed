package rebalance

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// linger is how long a worker outlives its queue's last message.
const linger = 5 * time.Second

// worker redistributes one queue. It looks at each message once, and again after a change that may affect it. It
// sorts those that can move by who wants them, so that a full taker, or none, blocks no other message.
type worker struct {
	owner    *Redistributor
	config   *Config
	queue    *queue.Queue
	activity activity
	wake     chan struct{}
	// lastBusy is when its queue was last seen to have a message.
	lastBusy time.Time

	// notes has the route under which the messages are being sorted. upsets counts the times that a change of it has affected some.
	notes   demandNotes
	upsets  int
	scanner *queue.Scanner
	// sorted means that every message that the scanner has given has been sorted.
	sorted bool
	// delayedSince is when each delayed message first had a taker. It outlasts changes of the route.
	delayedSince map[xmitq.Order]time.Time
	// Some of the messages in timers and movable may have gone.
	timers  *btree.BTreeG[timer]
	movable map[cluster.TakerSet]*xmitq.Backlog
}

func newWorker(owner *Redistributor, q *queue.Queue) *worker {
	return &worker{
		owner: owner, config: &owner.config, queue: q, wake: make(chan struct{}, 1), scanner: q.Scan(), lastBusy: time.Now(),
		delayedSince: map[xmitq.Order]time.Time{}, timers: newTimers(), movable: map[cluster.TakerSet]*xmitq.Backlog{},
	}
}

func (w *worker) current() bool { return w.owner.workers[w.queue.Definition.Name] == w }

func (w *worker) end() {
	delete(w.owner.workers, w.queue.Definition.Name)
	w.scanner.Close()
	queue.Signal(w.wake)
}

func (w *worker) run() {
	for {
		again, goesOn := w.takeTurn()
		if !goesOn {
			return
		}
		var clock <-chan time.Time
		if !again.IsZero() {
			clock = time.After(time.Until(again))
		}
		select {
		case <-w.wake:
		case <-clock:
		}
	}
}

// takeTurn takes a step, as step does, or ends the worker, or leaves it dormant. The caller does not hold the lock.
func (w *worker) takeTurn() (again time.Time, goesOn bool) {
	w.owner.turns <- struct{}{}
	defer func() { <-w.owner.turns }()
	w.config.Lock.LockForJob()
	defer w.config.Lock.Unlock()
	if !w.current() {
		return again, false
	}
	if w.owner.Eligible(w.queue) > 0 {
		w.lastBusy = time.Now()
	}
	if time.Since(w.lastBusy) >= linger || !w.owner.mayMoveFrom(w.queue) {
		w.end()
		return again, false
	}
	if w.mayBeDormant() {
		w.activity = dormant
		return again, false
	}
	again = w.step()
	if w.owner.Eligible(w.queue) == 0 {
		again = w.lastBusy.Add(linger)
	}
	return again, true
}

// step does a bounded amount of work, and returns when the next is due, or zero if only a change can bring one.
func (w *worker) step() time.Time {
	r := w.follow()
	if w.isIdle(r) {
		return time.Time{}
	}
	w.sorted = false
	upsets := w.upsets
	more := w.scan(r)
	if !w.current() {
		return time.Now()
	}
	if r = w.follow(); w.upsets != upsets {
		return time.Now()
	}
	w.sorted = !more
	due, allEnded := w.endDelays()
	if !allEnded {
		return time.Now() // so that they leave in their order
	}
	moved, retry := w.move(r)
	if more || moved {
		return time.Now()
	}
	return xmitq.Earlier(due, retry)
}

// isIdle reports whether no message need be looked at under a route.
func (w *worker) isIdle(r *route.Route) bool {
	w.tidy()
	return !w.mayHaveTakers(r) && len(w.delayedSince) == 0
}

// follow returns the queue's route, and has the messages sorted again that a change of it may affect.
func (w *worker) follow() *route.Route {
	r := w.config.Routes.RouteOf(w.queue)
	affected := w.notes.follow(r)
	if affected.empty() {
		return r
	}
	w.upsets++
	refs := w.queue.Page(affected.from, stepMoves+1)
	// A drain moves the messages that are not due too, and those cannot be found by their order.
	if affected == everything || r.Group.Draining || len(refs) > stepMoves && affected.has(refs[stepMoves].Order) {
		w.startOver()
		return r
	}
	for _, ref := range refs {
		if affected.has(ref.Order) {
			w.unsort(ref.Order)
			w.scanner.Again(ref)
		}
	}
	return r
}

// startOver forgets how the messages were sorted, but not how long they have waited.
func (w *worker) startOver() {
	w.notes.forgetMessages()
	w.timers.Clear()
	clear(w.movable)
	w.scanner.Rewind()
}

// unsort forgets how one message was sorted.
func (w *worker) unsort(order xmitq.Order) {
	if since, delayed := w.delayedSince[order]; delayed {
		w.timers.Delete(timer{ref: xmitq.Ref{Order: order}, since: since})
	}
	for takers, backlog := range w.movable {
		if backlog.Remove(order) && backlog.Len() == 0 {
			delete(w.movable, takers)
		}
	}
}

// tidy keeps what is known of messages that have left from outgrowing the queue.
func (w *worker) tidy() {
	eligible, tracked := w.owner.Eligible(w.queue), w.timers.Len()
	for _, backlog := range w.movable {
		tracked += backlog.Len()
	}
	if tracked > 4*(eligible+stepLooks) || w.notes.mostlyStale(eligible) {
		w.startOver()
	}
	if len(w.delayedSince) > 2*eligible {
		w.forgetSomeDelays()
	}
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
	refs := w.scanner.Next(r.StepSize(stepMoves), read)
	if len(refs) == 0 && r.Group.Draining {
		refs = w.scanner.NextDelayed(r.StepSize(stepMoves), read)
	}
	subjects := make([]*selector.Subject, len(refs))
	if read && len(refs) > 0 {
		upsets := w.upsets
		var err error
		if subjects, err = c.Queues.Inspect(refs, q.Definition.BoundTo(), q.Contains); err != nil {
			return false
		}
		// Earlier messages may have to be sorted again, and these must not overtake them.
		if r = w.follow(); w.upsets != upsets {
			for _, ref := range refs {
				w.scanner.Again(ref)
			}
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
		w.notes.note(ref.Order, subject)
		switch {
		case wantedHere:
			w.cancelDelay(ref.Order)
		case takers != "" && (!ref.Flags.Has(xmitq.Bound) || w.mayMoveWithGroup(r, ref)):
			w.track(ref, takers, now, delay)
		}
	}
	return len(refs) > 0
}

func (w *worker) makeMovable(ref xmitq.Ref, takers cluster.TakerSet) {
	if w.movable[takers] == nil {
		w.movable[takers] = &xmitq.Backlog{}
	}
	if _, listed := w.movable[takers].Get(ref.Order); !listed {
		w.movable[takers].Add(ref)
	}
}
