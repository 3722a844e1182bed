package mover

import (
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// Instance names one instance of a queue.
type Instance = laneKey

// Destination is where one copy of a message goes.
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
	// group is the groupKey of a held message that goes with its group.
	group string
}

// holding is where the route's messages wait until a consumer wants them.
func (r *Route) holding() Destination {
	return Destination{Instance: Instance{Queue: r.Target.key()}, Defaults: &r.Defaults, route: r}
}

func (r *Route) destination(i int) Destination {
	c := &r.group.Candidates[i]
	return Destination{Instance: Instance{Member: c.Member, Queue: c.Queue}, Defaults: &r.instances[i].Queue, route: r}
}

// choose runs the workload algorithm for one message, handle or group. Only a selective route needs the subject.
func (m *Mover) choose(r *Route, subject *selector.Subject) (Destination, *reason.Error) {
	if r.Selective() {
		r.consider(subject)
	}
	decision := m.router.Route(&r.group)
	switch {
	case decision.Held:
		return r.holding(), nil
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
	case len(r.Locals) == 0 && r.binding(nil) == cluster.BindOpen:
		return reason.ClusterPutInhibited.Refuse(action, "enable them with ALTER QLOCAL PUT(ENABLED)")
	}
	return reason.PutInhibited.Refuse(action, "enable them with ALTER QLOCAL PUT(ENABLED)")
}

// survives reports whether routing would now choose among others an instance for a message.
func (m *Mover) survives(r *Route, at Instance, subject *selector.Subject) bool {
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

// boundTo returns the instance that a handle or group is bound to, or its rebuilt
// successor. It reports whether that still exists, and whether the message passes its filter.
func (m *Mover) boundTo(r *Route, at Instance, subject *selector.Subject) (d Destination, exists, fits bool) {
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

// behind returns the lane that a new unbound message must join, if reallocation
// is still to reach earlier ones there. Going straight to its own would overtake them.
func (m *Mover) behind(r *Route, priority uint8, subject *selector.Subject) (Destination, bool) {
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
