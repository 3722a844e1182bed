package sim

import (
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// retryAfter stands for MRTMR.
	retryAfter millis = 300
	batchBytes        = 256 << 10
)

// lane is the sending end of a lane, with what the mover keeps beside it.
type lane struct {
	*xmitq.Lane
	m *member
	// to is a site's index, or one past the last for messages that are held.
	to, queue int
	stream    *stream
	// courted means that redistribution wants to know the receiver's room.
	courted                           bool
	retryAt, avoidUntil, backOffUntil millis
}

// stream is one stream of a lane, with the state of both its ends.
type stream struct {
	forth, back pipe

	lane    *lane
	feed    func()
	probing bool
	// sent has every message that has left, of which the first accepted are confirmed.
	sent     []xmitq.Ref
	accepted uint64

	intake *xmitq.Intake
	report func()
	stated bool
	told   xmitq.Receipt
}

// laneStore checks each deletion as a lane makes it, since the exceptions for a wipe or a restore could hide the loss at the end.
type laneStore struct{ *store }

func (s laneStore) DeleteMessage(ref xmitq.Ref) {
	if b := s.bodies[ref.ID]; !b.arrived && ref.Flags.Has(xmitq.Persistent) && !ref.Flags.Has(xmitq.Unresolved) {
		s.audit.Found(audit.Lost, "message %d was deleted by %s, though no receiver had committed it", b.id, s.name)
	}
	s.store.DeleteMessage(ref)
}

func (m *member) newLane(to, queue int) *lane {
	id := uint64(to*len(queueNames) + queue)
	return &lane{Lane: xmitq.NewLane(id, laneStore{m.store}, m.disk.progress[id]), m: m, to: to, queue: queue}
}

func (m *member) lane(to, queue int) *lane { return m.lanes[to*len(queueNames)+queue] }

func (l *lane) held() bool { return l.to == len(l.m.sites) }

func (l *lane) String() string {
	if l.held() {
		return queueNames[l.queue] + " (held)"
	}
	return queueNames[l.queue] + "@" + l.m.sites[l.to].name
}

func (l *lane) busy() bool { return l.Waiting.Len() > 0 || l.InDoubt() > 0 || l.courted }

// ready reports whether a new message may be numbered by its own commit.
func (l *lane) ready() bool { return l.stream != nil && l.m.peers[l.to].fresh() && !l.strayed() }

func (l *lane) tend() {
	m := l.m
	for _, ref := range l.Waiting.Expire(m.now, xmitq.MaxInDoubt) {
		m.store.end(ref, audit.Expired)
	}
	if l.avoidUntil != 0 && l.avoidUntil <= m.now {
		l.avoidUntil = 0
		m.routesChanged()
	}
	if l.stream != nil && !l.busy() && m.oneIn(8) {
		l.hangUp()
	}
}

// serve feeds the lane's stream, which it opens if there is need.
func (l *lane) serve() {
	m := l.m
	switch {
	case !l.busy() || l.held():
	case l.stream != nil:
		l.stream.feed()
	case m.peers[l.to].running && l.retryAt <= m.now:
		s := &stream{lane: l}
		s.forth, s.back = m.peers[l.to].connection.pipes()
		s.feed, l.stream = m.worker(func() { s.send(false) }), s
		s.forth.send(s.admit)
	}
}

func (s *stream) current() bool { return s.lane.stream == s }

// opened settles the lane against the receiver's position.
func (s *stream) opened(stated xmitq.Position) {
	l, m := s.lane, s.lane.m
	if !s.current() {
		return
	}
	total, waiting := l.Len(), l.Waiting.Len()
	found := l.Open(stated, m.epoch(), s.feed)
	m.store.commit()
	m.logf("opens %v at %v, and finds %+v", l, stated, found)
	m.tally[foundArrived] += total - l.Len()
	if l.Waiting.Len() > waiting {
		m.tally[takenBack] += l.Waiting.Len() - waiting
		m.rewindSoon()
	}
	if found.Diverged {
		m.tally[rollbackFound]++
		if !m.tampered && !m.sites[l.to].tampered {
			m.audit.Stuck("%s found a rollback on %v, though neither end was restored: %+v", m.name, l, found)
		}
	}
	m.move()
}

// send numbers what it may, and sends what is numbered and on disk.
func (s *stream) send(probed bool) {
	l, m := s.lane, s.lane.m
	if !s.current() {
		return
	}
	switch p := &m.peers[l.to]; {
	case !l.CanNumber() || l.strayed():
	case probed || p.fresh():
		for _, ref := range l.Number(m.now) {
			m.store.end(ref, audit.Expired)
		}
		m.store.commit()
	case !s.probing:
		s.probing = true
		c := p.connection
		c.forth.send(func() {
			c.back.send(func() {
				s.probing = false
				s.send(true)
			})
		})
	}
	for {
		refs, after := l.Outgoing(m.batchSize, batchBytes)
		if len(refs) == 0 {
			return
		}
		s.sent = append(s.sent, refs...)
		lastResort := !m.route(l.queue).hasOther(l.to)
		m.logf("sends %v to %v after %v", named{m.world, refs}, l, after)
		s.forth.send(func() { s.deliver(after, refs, lastResort) })
	}
}

// confirm applies a receipt.
func (s *stream) confirm(r xmitq.Receipt) {
	l, m := s.lane, s.lane.m
	if !s.current() {
		return
	}
	if r.Accepted > s.accepted && m.oneIn(m.weather.lostReceipt) {
		m.logf("loses a confirmation on %v, and the stream with it", l)
		m.tally[confirmationLost]++
		s.broken()
		return
	}
	m.logf("hears on %v: accepted %d, credit to %d, refused %t", l, r.Accepted, r.MaxMessages, r.Refused)
	refused, err := l.Confirm(r)
	if err != nil {
		m.audit.Stuck("%s on %v: %v", m.name, l, err)
		s.broken()
		return
	}
	m.store.commit()
	if s.accepted = r.Accepted; r.Refused {
		s.sent = s.sent[:r.Accepted]
		l.hangUp()
		switch later := m.now + retryAfter; {
		case refused.Flags.Has(xmitq.Redistributed):
			l.backOffUntil = later
		case r.Reason == putInhibited:
			l.avoidUntil, l.retryAt = later, later
		}
		m.routesChanged()
	} else if l.courted {
		m.move()
	}
	l.serve()
}

// broken is the sender's news that the stream has ended.
func (s *stream) broken() {
	if l := s.lane; s.current() {
		l.hangUp()
		l.retryAt = l.m.now + l.m.between(0, 100)
		l.m.after(l.retryAt-l.m.now, l.m, l.serve)
	}
}

// hangUp ends the lane's stream, if it has one. What it has sent may yet arrive.
func (l *lane) hangUp() {
	s, m := l.stream, l.m
	if s == nil {
		return
	}
	for _, ref := range s.sent[s.accepted:] {
		if !ref.Flags.Has(xmitq.Persistent) {
			m.audit.Except(m.bodies[ref.ID].id, audit.Volatile)
		}
	}
	l.Break()
	m.store.commit()
	l.stream, l.courted = nil, false
	s.forth.send(func() { s.intake.Close() })
	m.move()
}

// resolve is RESOLVE CHANNEL, by an operator who guesses.
func (l *lane) resolve() int {
	m := l.m
	count := l.Resolve(m.oneIn(2), xmitq.MaxInDoubt)
	if count > 0 {
		m.logf("has %d messages resolved on %v", count, l)
		m.tally[resolved] += count
		m.move()
	}
	m.store.commit()
	return count
}
