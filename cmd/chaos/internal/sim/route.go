package sim

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// The targets of waiting messages that are not bound: to be routed again, or to return to their queue.
const (
	routable = 1
	homing   = 2
)

// route is where a queue's name leads, in one member's view.
type route struct {
	queue int
	group cluster.Group
	// sites has the site of each candidate.
	sites     []int
	survivors []int
	held      bool
}

func (m *member) routesChanged() {
	clear(m.routes[:])
	m.move()
}

func (m *member) route(queue int) *route {
	if r := m.routes[queue]; r != nil {
		return r
	}
	r := &route{queue: queue, group: cluster.Group{Name: queueNames[queue], Mode: m.mode, UseLocal: m.useLocal}}
	for i, record := range m.view {
		if record == nil {
			continue
		}
		q, hosted := record.Queues[queueNames[queue]]
		if !hosted {
			continue
		}
		receiver := record.Receivers[0]
		c := cluster.Candidate{
			Member: record.Member, Queue: q.Name, Channel: receiver.Name, Local: i == m.index, State: cluster.Available,
			PutDisabled: q.PutDisabled, Avoided: m.lane(i, queue).avoidUntil != 0, Wanted: m.peers[i].demand[queue],
			ChannelRank: receiver.Rank, QueueRank: q.Rank, ChannelPriority: receiver.Priority, Weight: receiver.Weight,
		}
		if c.Local {
			c.Wanted = m.queues[queue].consumed
		} else if m.peers[i].failed {
			c.State = cluster.Retrying
		}
		r.group.Candidates, r.sites = append(r.group.Candidates, c), append(r.sites, i)
	}
	r.survivors, r.held = m.router.Survivors(nil, &r.group), m.router.Holds(&r.group)
	m.routes[queue] = r
	return r
}

func (r *route) hasOther(site int) bool {
	for i, c := range r.group.Candidates {
		if !c.PutDisabled && r.sites[i] != site {
			return true
		}
	}
	return false
}

// choose routes a message, and returns the index of its site, or that of the lanes that hold messages.
func (m *member) choose(id audit.ID, r *route) (to int, routed bool) {
	decision := m.router.Route(&r.group)
	if decision.Choice < 0 {
		return len(m.sites), decision.Held
	}
	to = r.sites[decision.Choice]
	m.auditChoice(id, r, to)
	return to, true
}

// auditChoice works out from the member's records, and not from the router's
// candidates, which instances the chosen one had to match in rank.
func (m *member) auditChoice(id audit.ID, r *route, chosen int) {
	name := queueNames[r.queue]
	instance := func(site int) audit.Instance {
		record := m.view[site]
		return audit.Instance{Name: record.Name, ChannelRank: record.Receivers[0].Rank, QueueRank: record.Queues[name].Rank}
	}
	// Use-queue comes before rank.
	mode := r.group.Mode
	if chosen == m.index && (mode == cluster.Off || mode == cluster.OffWithRedistribution ||
		m.useLocal && (mode == cluster.Strict || m.queues[r.queue].consumed)) {
		return
	}
	eligible := make([]audit.Instance, 0, maxSites)
	for site, record := range m.view {
		if record != nil && record.Queues[name].Name != "" && !record.Queues[name].PutDisabled && m.lane(site, r.queue).avoidUntil == 0 {
			eligible = append(eligible, instance(site))
		}
	}
	m.audit.Routed(id, instance(chosen), eligible)
}

// place stores a message on a local queue or a lane.
func (m *member) place(ref xmitq.Ref, to, queue int, isNew bool) {
	l := m.lane(to, queue)
	if l.held() {
		ref.Flags &^= xmitq.Bound
	}
	if to == m.index {
		m.queues[queue].add(ref)
		return
	}
	if !ref.Flags.Has(xmitq.Bound) {
		ref.Target = routable
	}
	l.Add(ref, isNew && l.ready())
	l.serve()
}

// strayed reports whether the lane has waiting messages that belong elsewhere.
func (l *lane) strayed() bool {
	return l.Waiting.Len() > 0 && (l.Waiting.Targets()[homing] > 0 || l.Waiting.Targets()[routable] > 0 && l.outrouted())
}

func (l *lane) outrouted() bool {
	r := l.m.route(l.queue)
	if r.held {
		return !l.held()
	}
	return len(r.survivors) > 0 && !slices.ContainsFunc(r.survivors, func(i int) bool { return r.sites[i] == l.to })
}

// reallocate routes again, in their order, the waiting messages that have strayed.
func (m *member) reallocate() {
	for _, l := range m.lanes {
		if l.strayed() {
			l.reallocate()
		}
		l.serve()
	}
}

func (l *lane) reallocate() {
	m, pass := l.m, ""
	for _, ref := range slices.Collect(l.Waiting.From(0)) {
		id := m.bodies[ref.ID].id
		switch {
		case ref.Target == homing:
			m.logf("returns message %d from %v to its queue", id, l)
			m.tally[returnedHome]++
			l.Waiting.Remove(ref.Order)
			ref.Flags, ref.Target = ref.Flags&^xmitq.Redistributed, 0
			m.queues[l.queue].add(ref)
		case ref.Target == routable && l.outrouted():
			to, _ := m.choose(id, m.route(l.queue))
			if to == m.index && m.queues[l.queue].check() != 0 {
				return
			}
			if pass == "" {
				pass = fmt.Sprint(m.name, " pass ", m.next())
			}
			m.logf("reroutes message %d from %v to %v", id, l, m.lane(to, l.queue))
			m.tally[rerouted]++
			l.Waiting.Remove(ref.Order)
			m.store.DeleteMessage(ref)
			m.place(m.newCopy(ref, body{id: id, origin: pass, place: m.bodies[ref.ID].place}), to, l.queue, false)
		}
		m.store.commit()
	}
}

// redistribute moves the messages that no local consumer wants to takers that have room.
func (m *member) redistribute() {
	for _, l := range m.lanes {
		l.courted = false
	}
	for _, q := range m.queues {
		for q != nil && m.mode.Redistributes() && !q.consumed && q.ready.Len() > 0 && q.handOver() {
			m.tally[redistributed]++
		}
	}
}

// handOver moves the queue's first message, numbered in the commit that takes it off, and reports whether it could.
func (q *queue) handOver() bool {
	m := q.m
	r := *m.route(q.index)
	r.group.Mode, r.group.Candidates = cluster.Moving, slices.Clone(r.group.Candidates)
	for _, i := range m.router.Takers(nil, &r.group) {
		l := m.lane(r.sites[i], q.index)
		takes, _ := l.TakesMoved()
		if !takes || !l.ready() || m.now < l.backOffUntil {
			r.group.Candidates[i].Full, l.courted = true, true
			l.serve()
		}
	}
	ref, _ := q.ready.First(0)
	id := m.bodies[ref.ID].id
	to, routed := m.choose(id, &r)
	if !routed || to == len(m.sites) {
		return false
	}
	l := m.lane(to, q.index)
	m.logf("redistributes message %d to %v", id, l)
	q.ready.Remove(ref.Order)
	q.removed()
	m.store.DeleteMessage(ref)
	ref = m.newCopy(ref, m.ownBody(id))
	ref.Order, ref.Flags, ref.Target = xmitq.NewOrder(ref.Priority, m.next()), ref.Flags&xmitq.Persistent|xmitq.Redistributed, homing
	m.store.write(func() { m.audit.Forwarded(id) })
	l.Add(ref, true)
	m.store.commit()
	return true
}
