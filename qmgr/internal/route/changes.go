package route

import (
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// A change that concerns one queue drops only the routes that have it, so its cost does not follow the number of queues.

// Invalidate has all the routes worked out again, after a change to any of their inputs.
func (t *Table) Invalidate() {
	t.dropCaches()
	t.config.Invalidated()
}

// dropCaches makes new maps, since clearing one costs by the size that it has ever had.
func (t *Table) dropCaches() {
	t.routes = map[Target]*Route{}
	t.PathsChanged()
}

// PathsChanged follows a change to what names lead to, but to no route: to a TOPIC, a SUB, a DIVERT or the rights of users.
func (t *Table) PathsChanged() {
	t.paths, t.audiences = map[Name]*Path{}, nil
	t.version++
}

// RecordsChanged follows a change to what the members advertise.
func (t *Table) RecordsChanged(changes member.Changes) {
	t.isIndexed = false
	// A queue manager alias has a target for each queue that is named through it.
	isManagerAlias := func(q cluster.Queue) bool { return q.Kind == cluster.ManagerAlias }
	if !changes.OnlyQueues || slices.ContainsFunc(changes.Queues, isManagerAlias) {
		t.Invalidate()
		return
	}
	t.PathsChanged()
	for _, q := range changes.Queues {
		t.dropRoutesOf(q.Name, q.BoundTo())
	}
}

// QueueChanged follows a change to the definition of a queue of any type, or its deletion.
func (t *Table) QueueChanged(name string) {
	t.PathsChanged()
	if address, routed := t.addressOf[name]; routed {
		delete(t.addressOf, name)
		t.dropRoutesOf(name, address)
	}
	if q := t.config.Queues.Get(name); q != nil {
		t.DemandChanged(q)
	}
	// A local queue may hide the cluster's queues of its name.
	t.remoteQueueChanged(name)
}

// DemandChanged follows a change to the consumers of a local queue.
func (t *Table) DemandChanged(q *queue.Queue) {
	t.dropRoutesOf(q.Definition.Name, q.Definition.BoundTo())
}

// PeerDemandChanged follows a change to what another member says of its consumers. Before is nil if it had said nothing.
func (t *Table) PeerDemandChanged(before, after map[string]cluster.Demand) {
	if before == nil {
		t.Invalidate()
		return
	}
	for name, now := range after {
		was := before[name]
		if was.All != now.All || was.MaxMessage != now.MaxMessage || !slices.Equal(was.Selectors, now.Selectors) {
			t.remoteQueueChanged(name)
		}
	}
	for name := range before {
		if _, remains := after[name]; !remains {
			t.remoteQueueChanged(name)
		}
	}
}

func (t *Table) instanceChanged(at Instance) {
	if name := ParseName(at.Queue); name.Manager != "" {
		t.dropRoute(Target{Queue: name.Queue, Manager: name.Manager})
	} else {
		t.remoteQueueChanged(name.Queue)
	}
}

func (t *Table) remoteQueueChanged(name string) {
	var dropped []string
	for _, a := range t.remote(name) {
		if address := a.queue.BoundTo(); a.queue.Name == name && !slices.Contains(dropped, address) {
			dropped = append(dropped, address)
			t.dropRoutesOf(name, address)
		}
	}
}

// dropRoutesOf drops the route of every target that may have a queue.
func (t *Table) dropRoutesOf(name, address string) {
	t.dropRoute(Target{Address: address})
	t.dropRoute(Target{Queue: name})
	t.dropRoute(Target{Address: address, Queue: name})
}

func (t *Table) dropRoute(target Target) {
	if t.routes[target] != nil {
		delete(t.routes, target)
		// A path has routes, and costs little to work out again.
		t.PathsChanged()
	}
	t.config.TargetChanged(target)
}
