package mover

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// maxLanes bounds the destinations that a queue manager has ever sent to and still knows.
const maxLanes = 1 << 16

// check says why the copies of a message cannot all be put now, if they cannot.
func (m *Mover) check(name string, copies []Destination, size int) *reason.Error {
	if refusal := m.Queues.Admit(name, size, len(copies)); refusal != nil {
		return refusal
	}
	remote := 0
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
			transmit := m.lane(to.Instance).transmit
			refusal = queue.CheckLimits(m.Catalog.Queues[transmit], m.depths[transmit]+remote, size)
			remote++
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

// place puts a copy whose body is saved on its local queue or its lane. A new one may be numbered at once.
func (m *Mover) place(to Destination, ref xmitq.Ref) {
	ref.Order, ref.Flags = xmitq.NewOrder(ref.Priority, m.Store.NextID()), ref.Flags|to.Flags
	if to.Member == m.self {
		m.Queues.Get(to.Queue).Add(ref)
	} else {
		ref.Since = time.Now().UnixMilli()
		m.enqueue(to, ref, true)
	}
}

// enqueue puts a message on its lane. A new one is numbered at once if the lane is ready.
func (m *Mover) enqueue(to Destination, ref xmitq.Ref, isNew bool) {
	l := m.lane(to.Instance)
	if to.Defaults.Temporary && !l.Temporary {
		l.Temporary = true
		l.save()
	}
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
	if to.unchecked {
		queue.Signal(m.moving)
	}
	l.count(1)
	if l.add(ref, ready); to.group != "" {
		l.joinGroup(to.group, ref.Order)
	}
}

// Depth returns the number of messages on a transmission queue.
func (m *Mover) Depth(transmit string) int { return m.depths[transmit] }

// Held returns the number of messages that wait for a consumer.
func (m *Mover) Held() (count int) {
	for _, l := range m.lanes {
		if l.held() {
			count += l.Len()
		}
	}
	return count
}

// ClearWaiting deletes up to limit of a transmission queue's waiting messages, and reports whether none is
// left. Those in doubt or unresolved stay.
func (m *Mover) ClearWaiting(transmit string, limit int) bool {
	for _, l := range m.lanes {
		if l.transmit != transmit {
			continue
		}
		if limit -= l.clear(limit, discard.Cleared); l.Waiting.Len() > 0 {
			return false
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
