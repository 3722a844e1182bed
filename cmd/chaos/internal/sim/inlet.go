package sim

import (
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// The reasons for a refusal.
const (
	putInhibited = 2051
	queueFull    = 2053
)

// The ids of lanes start at zero, and those of queues and inlets at these.
const (
	queuePlaces = 100
	inletPlaces = 200
)

func (s *stream) receiver() *member { return s.forth.to.member }

// admit opens the stream at the receiver, which states its position once that is on disk.
func (s *stream) admit() {
	m := s.receiver()
	id := inletPlaces + s.lane.m.life*uint64(len(queueNames)) + uint64(s.lane.queue)
	if progress, known := m.disk.progress[id]; m.inlets[id] == nil && known {
		m.inlets[id] = xmitq.LoadInlet(id, m.store, progress)
	} else if m.inlets[id] == nil {
		m.inlets[id] = xmitq.NewInlet(id, m.store, m.epoch())
	}
	s.report = m.worker(s.sendReceipt)
	s.intake = m.inlets[id].Open(s.report)
	m.intakes = append(m.intakes, s)
	position := m.inlets[id].Position()
	m.store.After(func() {
		s.stated = true
		s.back.send(func() { s.opened(position) })
		s.report()
	})
	m.store.commit()
}

// deliver takes a batch. LastResort means that the sender knows no other instance.
func (s *stream) deliver(after xmitq.Position, refs []xmitq.Ref, lastResort bool) {
	m := s.receiver()
	if !s.intake.Current() {
		m.tally[batchShutOut]++
	}
	err := s.intake.Accept(after, len(refs), func(i int) (xmitq.Ref, *xmitq.Refusal) {
		return refs[i], s.place(refs[i], lastResort)
	})
	m.store.commit()
	if err != nil {
		m.audit.Stuck("%s sent a bad batch on %v: %v", s.lane.m.name, s.lane, err)
		s.intake.Close()
		s.report()
	}
}

// place puts an arriving message on its queue or the dead-letter queue, or refuses it.
func (s *stream) place(sent xmitq.Ref, lastResort bool) *xmitq.Refusal {
	m := s.receiver()
	q, b := m.queues[s.lane.queue], m.bodies[sent.ID]
	reason := q.check()
	hopeless := reason == queueFull && m.impatient || reason == putInhibited && (lastResort || sent.Flags.Has(xmitq.Bound))
	if reason != 0 && (!hopeless || sent.Flags.Has(xmitq.Redistributed)) {
		m.logf("refuses message %d: %d", b.id, reason)
		if reason == queueFull {
			m.tally[refusedAsFull]++
		} else {
			m.tally[refusedAsDisabled]++
		}
		return &xmitq.Refusal{Reason: reason}
	}
	m.logf("takes message %d from %s, with reason %d", b.id, s.lane.m.name, reason)
	ref := m.newCopy(sent, m.ownBody(b.id))
	ref.Flags &= xmitq.Persistent
	ref.Order = xmitq.NewOrder(ref.Priority, m.next())
	if reason == 0 {
		q.add(ref)
	} else {
		m.store.end(ref, audit.DeadLettered)
	}
	m.store.write(func() {
		m.sinceBackup, m.bodies[sent.ID].arrived = append(m.sinceBackup, sent.ID), true
		m.audit.Arrived(b.id, audit.Lane{From: b.origin, To: m.name, Queue: q.name(), Priority: sent.Priority}, b.place)
	})
	return nil
}

// sendReceipt tells the sender whatever is new.
func (s *stream) sendReceipt() {
	m := s.receiver()
	if !s.stated {
		return
	}
	if !s.intake.Current() {
		s.back.send(s.broken)
		return
	}
	q := m.queues[s.lane.queue]
	room := q.room()
	if q.disabled() || room == 0 && m.impatient {
		room = xmitq.MaxInDoubt
	}
	r := s.intake.Receipt(room, q.room())
	if r == s.told {
		return
	}
	if s.back.send(func() { s.confirm(r) }) && r.Accepted > s.told.Accepted {
		m.tally[confirmationLate]++
	}
	s.told = r
}

// roomChanged has the streams to a queue look at their credit.
func (m *member) roomChanged(queue int) {
	for _, s := range m.intakes {
		if s.lane.queue == queue && s.intake.Current() {
			s.report()
		}
	}
}
