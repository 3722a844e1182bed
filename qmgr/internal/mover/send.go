package mover

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// maxLanes bounds the destinations that a queue manager has ever sent to and still knows.
const maxLanes = 1 << 16

// Put stores a new message for a destination: on the local queue, or on the
// transmission queue. It gives the message its id and order. The caller commits.
func (m *Mover) Put(to Destination, ref xmitq.Ref, data []byte) *reason.Error {
	name := to.Queue.Name
	if refusal := m.Queues.Admit(name, len(data)); refusal != nil {
		return refusal
	}
	ref.ID, ref.Size = m.Store.NextID(), uint32(len(data))
	ref.Order = xmitq.NewOrder(ref.Priority, ref.ID)
	if to.Member == m.self {
		q := m.Queues.Get(name)
		if refusal := q.Check(len(data)); refusal != nil {
			return refusal
		}
		m.Store.SaveBody(ref, data)
		q.Add(ref)
		return nil
	}
	if to.Queue.PutDisabled {
		return reason.PutInhibited.Refuse("put to "+name, "the instance that this put is bound to is PUT(DISABLED)")
	}
	if refusal := queue.CheckLimits(m.Catalog.Queues[catalog.TransmitQueue], m.depth, len(data)); refusal != nil {
		return refusal
	}
	l := m.beingMoved(name, ref)
	if l == nil {
		key := laneKey{to.Member, name}
		if m.lanes[key] == nil && len(m.lanes) >= maxLanes {
			return reason.ResourceProblem.Refuse("put to "+name, "%s already has lanes to %d remote queues", m.Self.Name, maxLanes)
		}
		l = m.lane(key)
	}
	m.Store.SaveBody(ref, data)
	m.depth++
	l.add(ref, l.outbox != nil && l.outbox.mayNumber() && l.outbox.link.Fresh())
	return nil
}

// beingMoved returns a lane whose unbound messages are on their way elsewhere.
// A new one joins them, or it would overtake them.
func (m *Mover) beingMoved(name string, ref xmitq.Ref) *lane {
	if ref.Flags.Has(xmitq.Bound) {
		return nil
	}
	for _, l := range m.route(name).strays {
		if l.Waiting.Unbound() > 0 && l.stuck == "" {
			return l
		}
	}
	return nil
}

// Depth returns the number of messages on the transmission queue.
func (m *Mover) Depth() int { return m.depth }

// ClearWaiting deletes as many waiting messages as fit one unit, and reports
// whether none is left. Those in doubt or unresolved stay.
func (m *Mover) ClearWaiting(limit int) bool {
	for _, l := range m.lanes {
		for ; l.Waiting.Len() > 0; limit-- {
			if limit == 0 {
				return false
			}
			ref, _ := l.Waiting.First(0)
			l.Waiting.Remove(ref.Order)
			m.discard(ref)
		}
	}
	return true
}

// discard deletes a message that has been taken off its lane.
func (m *Mover) discard(ref xmitq.Ref) {
	m.depth--
	m.Store.DeleteMessage(ref)
}

func (m *Mover) expireWaiting(now time.Time) (more bool) {
	for _, l := range m.lanes {
		expired := l.Waiting.Expire(now.UnixMilli(), xmitq.MaxInDoubt)
		for _, ref := range expired {
			m.discard(ref)
		}
		m.Store.CommitLazily()
		more = more || len(expired) == xmitq.MaxInDoubt
	}
	return more
}
