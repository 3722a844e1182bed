package mover

import (
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Unbound is what a release did, and what it could not do.
type Unbound struct {
	// Messages and Groups were unbound.
	Messages, Groups int
	// Fenced messages are unbound, but routing still has no better place for them.
	Fenced int
	// Private messages stay bound, because they are not for a cluster queue.
	Private int
	// InDoubt messages may have arrived, and need RESOLVE CHANNEL on Channel.
	InDoubt int
	Channel string
}

// Release unbinds, on an operator's word, the waiting messages, the groups and the handles that are
// tied to a member. A draining queue manager may name itself. It releases the lock meanwhile.
func (m *Mover) Release(name string) (done Unbound, err error) {
	members, err := m.releasable(name)
	if err != nil {
		return done, err
	}
	m.released = append(m.released, members...)
	// The groups go first, or reallocation would bind their messages to the same member again.
	for key, g := range m.groups {
		if slices.Contains(members, g.Member) {
			delete(m.groups, key)
			groupTable.Delete(m.Store, key)
			m.Store.CommitLazily()
			done.Groups++
		}
	}
	for _, l := range slices.Collect(maps.Values(m.lanes)) {
		if err == nil && slices.Contains(members, l.Member) {
			err = l.release(&done)
		}
	}
	if name == m.Self.Name {
		err = m.releaseQueues(&done)
	}
	m.Log.Warn("an operator released what was bound to a member", "member", name, "messages", done.Messages, "groups", done.Groups)
	return done, err
}

// releasable returns the QMIDs that a name stands for: a removed member's too, if messages still wait for it.
func (m *Mover) releasable(name string) (members []cluster.QMID, err error) {
	action := "RELEASE of " + name
	if name == m.Self.Name && !m.Directory.Draining() {
		return nil, reason.InUse.Refuse(action, "it is this queue manager; use DRAIN QMGR first, or give the command to the members whose messages wait for it")
	}
	if name == m.Self.Name {
		return []cluster.QMID{m.self}, nil
	}
	if record := m.Directory.Named(name); record != nil {
		members = append(members, record.Member)
	}
	for _, l := range m.lanes {
		if l.removed && m.Directory.NameOf(l.Member) == name {
			members = append(members, l.Member)
		}
	}
	if len(members) == 0 {
		return nil, reason.UnknownObject.Refuse(action, "DISPLAY CLUSQMGR(*) lists the members")
	}
	for _, s := range m.senders {
		if s.record != nil && s.record.Name == name && s.state() == Running {
			return nil, reason.InUse.Refuse(action, "its channel is running; to release its messages even so, first STOP CHANNEL('%s')", s.name)
		}
	}
	return members, nil
}

func (l *lane) release(done *Unbound) error {
	m := l.mover
	if unknown := l.InDoubt() + l.Unresolved(); unknown > 0 {
		done.InDoubt, done.Channel = done.InDoubt+unknown, l.Channel
	}
	target, clustered := l.groupServed()
	if !clustered {
		done.Private += l.Waiting.Len()
		return nil
	}
	r := m.route(target)
	if survivors, held := m.outcome(r, nil); !r.strayed(l.laneKey, survivors, held) {
		done.Fenced += l.Waiting.Len()
	}
	// What joins the lane meanwhile was bound after the operator's word.
	for from, last := xmitq.Order(0), m.Store.NextID(); ; {
		refs := l.Waiting.Page(from, store.UnitMessages)
		if len(refs) == 0 {
			return nil
		}
		for _, ref := range refs {
			if from = ref.Order + 1; ref.Target == 0 && ref.Order.Arrival() < last {
				l.Waiting.Remove(ref.Order)
				ref.Flags, ref.Target = ref.Flags&^(xmitq.Bound|xmitq.Overdue), m.targetID(target)
				l.add(ref, false)
				done.Messages++
			}
		}
		clear(l.checked)
		clear(l.checking)
		queue.Signal(m.moving)
		if err := m.Store.Wait(); err != nil {
			return err
		}
	}
}

// groupServed returns the group of instances that the lane's queue belongs to, if it is a cluster queue.
func (l *lane) groupServed() (target Target, clustered bool) {
	m := l.mover
	if name, manager, named := strings.Cut(l.Queue, "@"); named {
		return Target{Queue: name, Manager: manager}, true
	}
	local := m.Catalog.Queues[l.Queue]
	if l.transient() || local != nil && len(local.Clusters) == 0 {
		// A queue here that merely has the same name is not where they were meant to go.
		return target, false
	}
	if local != nil {
		target, clustered = groupOf(&local.Queue), true
	}
	for _, a := range m.remote(l.Queue) {
		if a.queue.Name == l.Queue && (!clustered || a.record.Member == l.Member) {
			target, clustered = groupOf(&a.queue), true
		}
	}
	return target, clustered
}

func (m *Mover) releaseQueues(done *Unbound) error {
	for _, q := range slices.Collect(m.Queues.All()) {
		count, err := q.Unbind()
		if done.Messages += count; err != nil {
			return err
		}
	}
	return nil
}

// followReleases has a handle choose again if it is bound to a member that has been released since its last put.
func (h *Handle) followReleases() {
	if released := h.mover.released[h.releases:]; len(released) > 0 {
		maps.DeleteFunc(h.bound, func(_ Target, at Instance) bool { return slices.Contains(released, at.Member) })
		h.releases += len(released)
	}
}
