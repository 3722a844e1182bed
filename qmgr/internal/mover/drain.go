package mover

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// A drain is redistribution on an operator's word: in any mode, with no delay, and
// whether or not anyone consumes, here or there. It never moves a message to
// another draining member, so nothing moves in circles.

// Drain starts or ends a drain. The caller commits.
func (m *Mover) Drain(draining bool) {
	if draining == m.Directory.Draining() {
		return
	}
	m.Directory.SetDraining(draining)
	for _, r := range m.redistributors {
		r.end()
	}
	m.Publish()
	m.routesChanged()
	m.reviewAll()
	if draining {
		m.Log.Info("draining: the clusters send elsewhere and the backlog moves, until RESUME QMGR")
	} else {
		m.Log.Info("the drain has ended")
	}
}

// sheds reports whether messages may leave a queue for other instances.
func (m *Mover) sheds(q *queue.Queue) bool {
	return m.Directory.Draining() || !q.Claimed() && m.Catalog.PolicyOf(q.Definition).Redistributes()
}

// stock counts the messages that a redistributor looks at. A drain also moves those that are not due yet.
func (m *Mover) stock(q *queue.Queue) int {
	if m.Directory.Draining() {
		return q.Ready() + q.Delayed()
	}
	return q.Ready()
}

func (r *redistributor) delay() time.Duration {
	if r.mover.Directory.Draining() {
		return 0
	}
	return r.mover.Catalog.PolicyOf(r.queue.Definition).Delay
}

// tendDrain stands in for Unclaimed, which a queue does not call while a consumer takes everything.
func (m *Mover) tendDrain() {
	if !m.Directory.Draining() {
		return
	}
	m.reviewAll()
	for _, r := range m.redistributors {
		queue.Signal(r.wake)
	}
}

// isHeir reports whether a candidate is one that a drain may move messages to. An alias might lead back here.
func (r *Route) isHeir(i int) bool {
	return !r.group.Candidates[i].Draining && r.instances[i].Kind == cluster.LocalQueue
}

// heirsOf returns the candidates that pass the fences and take a message, valid until
// the next routing. Under ON_DEMAND those with a consumer for it come before the rest.
func (m *Mover) heirsOf(route *Route, subject *selector.Subject, size int) []int {
	defer route.consider(nil)
	for _, needsConsumer := range slices.Compact([]bool{route.group.Mode == cluster.OnDemand, false}) {
		route.consider(subject)
		for i := range route.instances {
			c := &route.group.Candidates[i]
			c.Wanted = (c.Wanted || !needsConsumer) && route.isHeir(i) && size <= route.instances[i].MaxSize
		}
		if m.survivors = m.router.Takers(m.survivors[:0], &route.group); len(m.survivors) > 0 {
			break
		}
	}
	return m.survivors
}
