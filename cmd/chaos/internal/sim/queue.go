package sim

import (
	"fmt"

	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// body is what a copy of a message stands for.
type body struct {
	id audit.ID
	// origin names the messages with which it must keep its order on a lane: those put
	// on the same member, or those moved by the same pass of reallocation.
	origin string
	// place is its turn among those.
	place uint64
	// arrived means that a receiver has committed it.
	arrived bool
}

// ownBody is for a message that takes the last place among the member's own.
func (m *member) ownBody(id audit.ID) body {
	return body{id: id, origin: string(m.view[m.index].Member), place: m.next()}
}

// named shows copies by the ids that the audit gives their messages.
type named struct {
	w    *world
	refs []xmitq.Ref
}

func (n named) String() string {
	var ids []audit.ID
	for _, ref := range n.refs {
		ids = append(ids, n.w.bodies[ref.ID].id)
	}
	return fmt.Sprint("messages ", ids)
}

// newCopy returns ref under an id of its own.
func (m *member) newCopy(ref xmitq.Ref, b body) xmitq.Ref {
	ref.ID, ref.Target = uint64(len(m.bodies)), 0
	m.bodies = append(m.bodies, b)
	if !ref.Flags.Has(xmitq.Persistent) {
		m.volatile[ref.ID] = struct{}{}
	}
	return ref
}

// queue is a local queue, with at most one consumer.
type queue struct {
	m     *member
	index int
	ready xmitq.Backlog
	// depth also counts what is not on disk yet, and what the consumer holds.
	depth             int
	consumed, holding bool
}

func (m *member) newQueue(index int) *queue {
	return &queue{m: m, index: index, consumed: m.weather.calm || !m.oneIn(3)}
}

func (q *queue) name() string { return queueNames[q.index] }

func (q *queue) room() int { return max(0, q.m.maxDepth[q.index]-q.depth) }

func (q *queue) disabled() bool { return q.m.view[q.m.index].Queues[q.name()].PutDisabled }

// check returns the reason for which the queue takes no message now, or zero.
func (q *queue) check() int {
	switch {
	case q.disabled():
		return putInhibited
	case q.room() == 0:
		return queueFull
	}
	return 0
}

func (q *queue) add(ref xmitq.Ref) {
	q.depth++
	q.m.store.SaveMessage(queuePlaces+uint64(q.index), ref, xmitq.Position{})
	q.m.store.After(func() { q.offer(ref) })
}

func (q *queue) restore(ref xmitq.Ref) {
	q.depth++
	q.offer(ref)
}

func (q *queue) offer(ref xmitq.Ref) {
	q.ready.Add(ref)
	q.consume()
}

// removed follows a message's leaving for good.
func (q *queue) removed() {
	if q.depth--; q.room() <= xmitq.MaxInDoubt {
		q.m.roomChanged(q.index)
	}
}

// consume hands the consumer a message, which it acknowledges a little later, unless it has gone by then.
func (q *queue) consume() {
	m := q.m
	ref, found := q.ready.First(0)
	if !found || !q.consumed || q.holding {
		return
	}
	q.ready.Remove(ref.Order)
	q.holding = true
	fate := audit.Consumed
	if ref.Expired(m.now) {
		fate = audit.Expired
	}
	m.after(m.between(0, 8), m, func() {
		if q.holding = false; !q.consumed {
			q.ready.Add(ref)
			return
		}
		m.logf("takes message %d off %s", m.bodies[ref.ID].id, q.name())
		m.store.end(ref, fate)
		m.store.commit()
		q.removed()
		q.consume()
	})
}

func (q *queue) setConsumed(consumed bool) {
	if m := q.m; consumed != q.consumed {
		q.consumed = consumed
		m.logf("has a consumer on %s: %t", q.name(), consumed)
		m.advertise()
		m.routesChanged()
		q.consume()
	}
}

// put is an application's put of a message, of a kind drawn at random.
func (m *member) put(queue int) {
	id := m.audit.Put()
	ref := xmitq.Ref{Priority: pick[uint8](m.world, 0, 0, 0, 5), Size: pick[uint32](m.world, 100, 100, 100, 100, 5<<20)}
	ref.Order = xmitq.NewOrder(ref.Priority, m.next())
	if !m.oneIn(8) {
		ref.Flags |= xmitq.Persistent
	}
	if m.oneIn(4) {
		ref.Flags |= xmitq.Bound
	}
	if m.oneIn(10) {
		ref.Expiry = m.now + m.between(1, 500)
	}
	to, routed := m.choose(id, m.route(queue))
	if !routed || to == m.index && m.queues[queue].check() != 0 {
		m.audit.Refused(id)
		return
	}
	m.logf("puts message %d for %v, with priority %d and flags %b", id, m.lane(to, queue), ref.Priority, ref.Flags)
	m.place(m.newCopy(ref, m.ownBody(id)), to, queue, true)
	m.store.After(func() { m.audit.Confirmed(id) })
	m.store.commit()
}
