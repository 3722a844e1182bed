package mover

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// linger is how long a redistributor outlives its queue's last message.
const linger = 5 * time.Second

// takers is a set of a route's candidates: a byte for each, 1 if it is in.
type takers string

// timer is a message that has a taker and waits out its delay.
type timer struct {
	ref    xmitq.Ref
	takers takers
	due    time.Time
}

// redistributor moves the messages of one queue that no local consumer wants. It
// looks at each message once for each state of the route, and sorts those that
// can move by who wants them, so that a full taker, or none, holds up no other message.
type redistributor struct {
	mover *Mover
	queue *queue.Queue
	wake  chan struct{}

	fingerprint uint64
	scanner     *queue.Scanner
	// scanned means that every message that the scanner has given has been sorted.
	scanned bool
	// since is when each delayed message first had a taker. It outlasts changes of the route.
	since   map[xmitq.Order]time.Time
	timers  []timer // by due
	movable map[takers]*xmitq.Backlog
	// tracked is at least the number of messages in timers and movable, some of which may have gone.
	tracked int
}

// Unclaimed has a ready message considered for redistribution. One that comes back starts its delay afresh.
func (m *Mover) Unclaimed(q *queue.Queue, ref xmitq.Ref) {
	if r := m.redistributors[q]; r != nil {
		delete(r.since, ref.Order)
		queue.Signal(r.wake)
	} else {
		m.review(q)
	}
}

// Claimed ends a queue's redistribution, delays included. A drain goes on.
func (m *Mover) Claimed(q *queue.Queue) {
	if r := m.redistributors[q]; r != nil && !m.sheds(q) {
		r.end()
	}
}

// review starts a queue's redistributor if it should have one.
func (m *Mover) review(q *queue.Queue) {
	if m.redistributors[q] != nil || m.closing || m.stock(q) == 0 || !m.sheds(q) {
		return
	}
	r := &redistributor{
		mover: m, queue: q, wake: make(chan struct{}, 1), scanner: q.Scan(),
		since: map[xmitq.Order]time.Time{}, movable: map[takers]*xmitq.Backlog{},
	}
	m.redistributors[q] = r
	m.workers.Go(r.run)
}

// reviewAll follows a change that may have turned redistribution on.
func (m *Mover) reviewAll() {
	m.unreviewed = false
	for q := range m.Queues.All() {
		m.review(q)
	}
}

func (r *redistributor) current() bool { return r.mover.redistributors[r.queue] == r }

func (r *redistributor) end() {
	delete(r.mover.redistributors, r.queue)
	r.scanner.Close()
	queue.Signal(r.wake)
}

func (r *redistributor) run() {
	m, q := r.mover, r.queue
	var emptySince time.Time
	m.Lock.Lock()
	defer m.Lock.Unlock()
	for r.current() {
		now := time.Now()
		if m.stock(q) > 0 || emptySince.IsZero() {
			emptySince = now
		}
		if m.ctx.Err() != nil || m.closing || now.Sub(emptySince) >= linger ||
			m.Queues.Get(q.Definition.Name) != q || !m.sheds(q) {
			r.end()
			return
		}
		again := r.step()
		if m.stock(q) == 0 {
			again = emptySince.Add(linger)
		}
		var clock <-chan time.Time
		if !again.IsZero() {
			clock = time.After(time.Until(again))
		}
		m.Lock.Unlock()
		m.await(r.wake, clock)
		m.Lock.Lock()
	}
}

func (r *redistributor) route() *Route { return r.mover.route(groupOf(&r.queue.Definition.Queue)) }

// step does a bounded amount of work, and returns when the next is due, or zero if only a change can bring one.
func (r *redistributor) step() time.Time {
	route, q := r.route(), r.queue
	if stale := r.tracked+len(r.since) > 4*(r.mover.stock(q)+stepLooks); stale || route.fingerprint != r.fingerprint {
		r.fingerprint, r.timers, r.tracked = route.fingerprint, nil, 0
		clear(r.movable)
		maps.DeleteFunc(r.since, func(order xmitq.Order, _ time.Time) bool { return !q.IsReady(xmitq.Ref{Order: order}) })
		r.scanner.Rewind()
	}
	wanted := false
	for i := range route.instances {
		wanted = wanted || !r.isHome(route, i) && route.instances[i].want.any() || route.group.Draining && route.isHeir(i)
	}
	if !wanted && len(r.since) == 0 {
		return time.Time{}
	}
	r.scanned = false
	more := r.scan(route)
	if route = r.route(); !r.current() || route.fingerprint != r.fingerprint {
		return time.Now()
	}
	r.scanned = !more
	due := r.promote()
	moved, retry := r.move(route)
	if more || moved {
		return time.Now()
	}
	return earlier(due, retry)
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (r *redistributor) isHome(route *Route, i int) bool {
	return route.is(i, laneKey{Member: r.mover.self, Queue: r.queue.Definition.Name})
}

// scan looks at some new messages, and reports whether there were any. It may release the lock.
func (r *redistributor) scan(route *Route) bool {
	m, q := r.mover, r.queue
	read := route.filtered || route.picky
	refs := r.scanner.Next(stepMoves, read)
	if len(refs) == 0 && route.group.Draining {
		refs = r.scanner.NextDelayed(stepMoves, read)
	}
	subjects := make([]*selector.Subject, len(refs))
	if read && len(refs) > 0 {
		var err error
		if subjects, err = m.Queues.Inspect(refs, q.Definition.BoundTo(), q.Holds); err != nil {
			return false
		}
		if route = r.route(); route.fingerprint != r.fingerprint {
			return true
		}
	}
	now, delay := time.Now(), r.delay()
	var set takers
	var local bool
	for i, subject := range subjects {
		if read && subject == nil {
			continue
		}
		if size := refs[i].Size; read || i == 0 || size != refs[i-1].Size {
			set, local = r.takersOf(route, subject, int(size))
		}
		switch ref := refs[i]; {
		case local:
			delete(r.since, ref.Order)
		case set != "" && !ref.Flags.Has(xmitq.Bound):
			r.track(ref, set, now, delay)
		}
	}
	return len(refs) > 0
}

// takersOf returns the other instances that pass the fences, want a message and take its size,
// or "" if none does, and whether a consumer of the queue itself wants it.
func (r *redistributor) takersOf(route *Route, subject *selector.Subject, size int) (set takers, local bool) {
	if route.group.Draining {
		return takersIn(route, r.mover.heirsOf(route, subject, size)), false
	}
	route.consider(subject)
	defer route.consider(nil)
	for i, c := range route.group.Candidates {
		if c.Wanted && r.isHome(route, i) {
			return "", true
		}
		// Only applications count as consumers, so nothing moves in circles through an alias.
		in := &route.instances[i]
		route.group.Candidates[i].Wanted = c.Wanted && in.Kind == cluster.LocalQueue && size <= in.want.maxSize
	}
	m := r.mover
	m.survivors = m.router.Takers(m.survivors[:0], &route.group)
	return takersIn(route, m.survivors), false
}

func takersIn(route *Route, candidates []int) takers {
	if len(candidates) == 0 {
		return ""
	}
	in := make([]byte, len(route.instances))
	for _, i := range candidates {
		in[i] = 1
	}
	return takers(in)
}

func (r *redistributor) track(ref xmitq.Ref, set takers, now time.Time, delay time.Duration) {
	r.tracked++
	if delay == 0 {
		r.allow(ref, set)
		return
	}
	if r.since[ref.Order].IsZero() {
		r.since[ref.Order] = now
	}
	t := timer{ref, set, r.since[ref.Order].Add(delay)}
	i := sort.Search(len(r.timers), func(i int) bool { return r.timers[i].due.After(t.due) })
	r.timers = slices.Insert(r.timers, i, t)
}

func (r *redistributor) allow(ref xmitq.Ref, set takers) {
	if r.movable[set] == nil {
		r.movable[set] = &xmitq.Backlog{}
	}
	if _, listed := r.movable[set].Get(ref.Order); !listed {
		r.movable[set].Add(ref)
	}
}

// promote lets the messages move whose delay has run, and returns when the next one's will have.
func (r *redistributor) promote() time.Time {
	now, delay := time.Now(), r.delay()
	for ; len(r.timers) > 0; r.timers = r.timers[1:] {
		t := r.timers[0]
		if t.due.After(now) {
			return t.due
		}
		// One whose delay was cancelled or restarted has no such start any more.
		if r.since[t.ref.Order].Add(delay).Equal(t.due) {
			r.allow(t.ref, t.takers)
		}
	}
	return time.Time{}
}

// group returns the candidates among which a set's messages are shared out.
func (set takers) group(route *Route) *cluster.Group {
	g := route.group
	g.Mode, g.Candidates = cluster.Moving, nil
	for i, c := range route.group.Candidates {
		if set[i] == 1 {
			c.Wanted, c.Unfit = true, false
			g.Candidates = append(g.Candidates, c)
		}
	}
	return &g
}
