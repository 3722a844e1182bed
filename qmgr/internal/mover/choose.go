package mover

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// Instance names one instance of a queue.
type Instance = laneKey

// Destination is where one copy of a message goes. With no member, it is held for a consumer.
type Destination struct {
	Instance
	// Defaults has its DEFPRTY, DEFPSIST and PUT.
	Defaults *cluster.Queue
	// Flags say how the message is bound.
	Flags xmitq.Flags
	// Rivalled is the channel that the choice rests on, if a rival would have had the message with that channel down.
	Rivalled string

	route *Route
	// unchecked means that the destination was not chosen for this message, so reallocation must look at it.
	unchecked bool
}

// Held reports whether the message is to wait for a consumer.
func (d *Destination) Held() bool { return d.Member == "" }

func (r *Route) destination(i int) Destination {
	c := &r.group.Candidates[i]
	return Destination{Instance: Instance{c.Member, c.Queue}, Defaults: &r.instances[i].Queue, route: r}
}

// Choose runs the workload algorithm for one message, handle or group. Only a selective route needs the subject.
func (m *Mover) Choose(r *Route, subject *selector.Subject) (Destination, *reason.Error) {
	if r.Selective() {
		r.consider(subject)
	}
	decision := m.router.Route(&r.group)
	switch {
	case decision.Held:
		return Destination{Instance: Instance{Queue: r.Target.key()}, Defaults: &r.Defaults, route: r}, nil
	case decision.Choice < 0:
		return Destination{}, m.ineligible(r)
	}
	d := r.destination(decision.Choice)
	if c := &r.group.Candidates[decision.Choice]; decision.Contested && !c.Local {
		d.Rivalled = c.Channel
	}
	return d, nil
}

// ineligible says why routing left no candidate.
func (m *Mover) ineligible(r *Route) *reason.Error {
	action := "put to " + r.Target.String()
	stays := r.group.Mode == cluster.Off || r.group.Mode == cluster.OffWithRedistribution
	switch {
	case stays && len(r.Locals) == 0:
		return reason.UnknownObject.Refuse(action, "%s has no instance, and its CLWLMODE does not forward", m.Self.Name)
	case !slices.ContainsFunc(r.group.Candidates, func(c cluster.Candidate) bool { return !c.Unfit && (c.Local || !stays) }):
		return reason.UnknownObject.Refuse(action, "no queue has a FILTER that the message passes")
	case len(r.Locals) == 0 && r.Binding() == cluster.BindOpen:
		return reason.ClusterPutInhibited.Refuse(action, "enable them with ALTER QLOCAL PUT(ENABLED)")
	}
	return reason.PutInhibited.Refuse(action, "enable them with ALTER QLOCAL PUT(ENABLED)")
}

// Survives reports whether routing would now choose among others an instance for a message.
func (m *Mover) Survives(r *Route, at Instance, subject *selector.Subject) bool {
	survivors, _ := m.outcome(r, subject)
	return slices.ContainsFunc(survivors, func(i int) bool { return r.is(i, at) })
}

// outcome returns the survivors for a message, valid until the next call, or that it would be held.
func (m *Mover) outcome(r *Route, subject *selector.Subject) (survivors []int, held bool) {
	if !r.Selective() {
		return r.survivors, r.held
	}
	r.consider(subject)
	m.survivors = m.router.Survivors(m.survivors[:0], &r.group)
	return m.survivors, len(m.survivors) == 0 && m.router.Holds(&r.group)
}

// Bound returns the instance that a handle or group is bound to, or its rebuilt
// successor. It reports whether that still exists, and whether the message passes its filter.
func (m *Mover) Bound(r *Route, at Instance, subject *selector.Subject) (d Destination, exists, fits bool) {
	for range 2 {
		for i := range r.instances {
			if r.is(i, at) {
				d = r.destination(i)
				d.Flags = xmitq.Bound
				return d, true, r.instances[i].filter.Matches(subject)
			}
		}
		at.Member, _ = m.Directory.Fate(at.Member)
	}
	return d, false, false
}

// Behind returns the lane that a new unbound message must join, if reallocation
// is still to reach earlier ones there. Going straight to its own would overtake them.
func (m *Mover) Behind(r *Route, priority uint8, subject *selector.Subject) (Destination, bool) {
	id := m.targets.ids[r.Target]
	for l := range m.holding[id] {
		if l.stuck != "" || l.cursor.Band() > xmitq.NewOrder(priority, 0).Band() || !l.unsure(id) {
			continue
		}
		if survivors, held := m.outcome(r, subject); held || len(survivors) > 0 {
			return Destination{Instance: l.laneKey, Defaults: &r.Defaults, route: r, unchecked: true}, true
		}
	}
	return Destination{}, false
}

// Named resolves a queue on a queue manager given by name. A remote one need not advertise the queue.
func (m *Mover) Named(name, manager string) (Destination, *reason.Error) {
	d := Destination{Instance: Instance{m.self, name}, Flags: xmitq.Bound}
	if manager == m.Self.Name {
		q := m.Queues.Get(name)
		if q == nil {
			return d, reason.UnknownObject.Refuse("put to "+name+"@"+manager, "%s has no queue of that name", manager)
		}
		d.Defaults = &q.Definition.Queue
		return d, nil
	}
	record := m.Directory.Named(manager)
	if record == nil {
		return d, reason.UnknownManager.Refuse("put to "+name+"@"+manager, "%s shares no cluster with one of that name; DISPLAY CLUSQMGR(*) lists those that it does", m.Self.Name)
	}
	// Where DEFPSIST is not known here, take the choice that loses nothing.
	q := cmp.Or(record.Queues[name], cluster.Queue{Name: name, DefaultPersistent: true})
	d.Member, d.Defaults = record.Member, &q
	return d, nil
}
