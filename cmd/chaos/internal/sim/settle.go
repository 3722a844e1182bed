package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// calm ends the faults. Every member runs, every queue takes puts and has a consumer, and
// each member puts once more to show that new messages flow. Partitions heal by themselves.
func (w *world) calm() {
	w.weather, w.CrashAt = weather{calm: true}, 0
	for _, s := range w.sites {
		s.start()
		for _, q := range s.running.queues {
			if q == nil {
				continue
			}
			if q.setConsumed(true); q.disabled() {
				q.alter(func(definition *cluster.Queue, _ *cluster.Receiver) { definition.PutDisabled = false })
			}
		}
		s.running.put(w.random.IntN(len(queueNames)))
	}
}

// settle waits, with no operator, until nothing is left to do.
func (w *world) settle() {
	deadline := w.now + patience
	for {
		w.runUntil(w.now + tick/2)
		i := slices.IndexFunc(w.sites, func(s *site) bool { return s.running.unsettled() != "" })
		if i < 0 {
			return
		}
		if w.now >= deadline {
			w.audit.Stuck("%s %s", w.sites[i].name, w.sites[i].running.unsettled())
			return
		}
	}
}

// unsettled says what the member has yet to finish, or is blank.
func (m *member) unsettled() string {
	for _, l := range m.lanes {
		if l.Waiting.Len()+l.InDoubt() > 0 {
			return fmt.Sprintf("has %d waiting and %d in doubt on %v", l.Waiting.Len(), l.InDoubt(), l)
		}
	}
	for _, q := range m.queues {
		if q != nil && q.depth > 0 {
			return "has messages on " + q.name()
		}
	}
	for i, other := range m.sites {
		truth := other.running.view[i]
		if seen := m.view[i]; seen == nil || seen.Member != truth.Member || !seen.Same(truth) {
			return "has an old record of " + other.name
		}
		if other != m.site && (!m.peers[i].running || m.peers[i].connection.receiver.gone()) {
			return "has no channel to " + other.name
		}
	}
	if len(m.store.waiting) > 0 {
		return "has a commit under way"
	}
	return ""
}

// resolveAll runs RESOLVE CHANNEL everywhere, and reports whether anything waited for it.
func (w *world) resolveAll() bool {
	count := 0
	for _, s := range w.sites {
		for _, l := range s.running.lanes {
			count += l.resolve()
		}
	}
	return count > 0
}

// census reads the disks, where only what waits for an operator may be left.
func (w *world) census() {
	for _, s := range w.sites {
		for _, id := range slices.Sorted(maps.Keys(s.disk.messages)) {
			message := s.disk.messages[id]
			w.audit.Ended(w.bodies[id].id, audit.Queued)
			if !message.ref.Flags.Has(xmitq.Unresolved) {
				w.audit.Stuck("message %d is left on the disk of %s", w.bodies[id].id, s.name)
			}
		}
	}
}
