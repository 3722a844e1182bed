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

// Check says why the copies of a message cannot all be put now, if they cannot.
func (m *Mover) Check(name string, copies []Destination, size int) *reason.Error {
	if refusal := m.Queues.Admit(name, size, len(copies)); refusal != nil {
		return refusal
	}
	depth := m.depth
	for i := range copies {
		var refusal *reason.Error
		switch to := &copies[i]; {
		case to.Member == m.self:
			refusal = m.Queues.Get(to.Queue).Check(size)
		case to.Flags.Has(xmitq.Bound) && to.Defaults.PutDisabled:
			refusal = reason.PutInhibited.Refuse("put to "+name, "the instance that this put is bound to is PUT(DISABLED)")
		case len(m.lanes) >= maxLanes && m.lanes[to.Instance] == nil:
			refusal = reason.ResourceProblem.Refuse("put to "+name, "%s already has lanes to %d remote queues", m.Self.Name, maxLanes)
		default:
			refusal = queue.CheckLimits(m.Catalog.Queues[catalog.TransmitQueue], depth, size)
			depth++
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// Put stores a checked copy of a new message: on its local queue, or on the
// transmission queue. It gives the copy its id and order. The caller commits.
func (m *Mover) Put(to Destination, ref xmitq.Ref, data []byte) {
	ref.ID, ref.Size = m.Store.NextID(), uint32(len(data))
	ref.Order, ref.Flags = xmitq.NewOrder(ref.Priority, ref.ID), ref.Flags|to.Flags
	m.Store.SaveBody(ref, data)
	if to.Member == m.self {
		m.Queues.Get(to.Queue).Add(ref)
	} else {
		m.enqueue(to, ref, true)
	}
}

// enqueue puts a message on its lane. A new one is numbered at once if the lane is ready.
func (m *Mover) enqueue(to Destination, ref xmitq.Ref, isNew bool) {
	l := m.lane(to.Instance)
	ready := isNew && !to.unchecked && l.outbox != nil && l.outbox.mayNumber() && l.outbox.link.Fresh()
	if ref.Target = 0; !ref.Flags.Has(xmitq.Bound) {
		ref.Target = m.targetID(to.route.Target)
		// What holds of the messages already there holds of this one only if it was routed in the same way.
		switch fingerprint := to.route.fingerprint; {
		case l.Waiting.Targets()[ref.Target] == 0:
			l.checked[ref.Target] = fingerprint
		case to.unchecked || l.checked[ref.Target] != fingerprint:
			delete(l.checked, ref.Target)
		}
	}
	m.depth++
	l.add(ref, ready)
}

// Depth returns the number of messages on the transmission queue.
func (m *Mover) Depth() int { return m.depth }

// ClearWaiting deletes up to limit waiting messages, and reports whether none is
// left. Those in doubt or unresolved stay.
func (m *Mover) ClearWaiting(limit int) bool {
	for _, l := range m.lanes {
		for ; l.Waiting.Len() > 0; limit-- {
			if limit == 0 {
				return false
			}
			ref, _ := l.Waiting.First(0)
			l.remove(ref)
			m.Store.DeleteMessage(ref)
		}
	}
	return true
}

func (m *Mover) expireWaiting(now time.Time) (more bool) {
	for _, l := range m.lanes {
		expired := l.Waiting.Expire(now.UnixMilli(), xmitq.MaxInDoubt)
		for _, ref := range expired {
			l.expire(ref)
		}
		more = more || len(expired) == xmitq.MaxInDoubt
	}
	return more
}
