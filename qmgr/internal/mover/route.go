package mover

import (
	"cmp"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Route is where a queue name leads, as things stand. Ask for it afresh after releasing the lock.
type Route struct {
	// Local is this queue manager's instance, or nil.
	Local *queue.Queue
	// Binding is DEFBIND: the local instance's, or else that of the first that would be chosen.
	Binding cluster.Binding

	group     cluster.Group
	instances []cluster.Queue // one for each candidate
	survivors []int
	// strays are the lanes whose unbound messages belong elsewhere now.
	strays []*lane
}

// Destination is one instance of a queue.
type Destination struct {
	Member cluster.QMID
	Queue  cluster.Queue
	// Channel is the one that routing went by. It is blank for a local instance.
	Channel string
	// Contested means that a rival would have had the message if that channel were down.
	Contested bool
}

// Route returns the route of a queue name, or says that there is none.
func (m *Mover) Route(name string) (*Route, *reason.Error) {
	r := m.route(name)
	if len(r.group.Candidates) == 0 {
		return nil, reason.UnknownObject.Refuse("put to "+name,
			"%s has no queue of that name and knows of none in a cluster; names are case-sensitive, and MQSC folds unquoted ones to upper case", m.Self.Name)
	}
	return r, nil
}

func (m *Mover) route(name string) *Route {
	if r := m.routes[name]; r != nil {
		return r
	}
	manager := m.Catalog.Manager
	r := &Route{Local: m.Queues.Get(name), group: cluster.Group{Name: name, MaxChannels: manager.MaxChannels}}
	if r.Local != nil {
		d := r.Local.Definition
		r.group.UseLocal = d.UseQueue == catalog.UseLocal || d.UseQueue == catalog.UseAsManager && manager.UseLocal
	}
	m.gather(r)
	r.survivors = m.router.Survivors(nil, &r.group)
	switch {
	case r.Local != nil:
		r.Binding = r.Local.Definition.Binding
	case len(r.survivors) > 0:
		r.Binding = r.instances[r.survivors[0]].Binding
	case len(r.instances) > 0:
		r.Binding = r.instances[0].Binding
	}
	for _, l := range m.lanesFor[name] {
		if r.strayed(l.Member) {
			r.strays = append(r.strays, l)
		}
	}
	// Unknown names are not remembered, or clients could fill the cache with them.
	if len(r.instances) > 0 || len(m.lanesFor[name]) > 0 {
		m.routes[name] = r
	}
	return r
}

// gather lists the candidates, in the order of their queue managers' names.
func (m *Mover) gather(r *Route) {
	name, now := r.group.Name, time.Now()
	add := func(c cluster.Candidate, q cluster.Queue) {
		c.Queue, c.PutDisabled, c.QueueRank, c.QueuePriority = name, q.PutDisabled, q.Rank, q.Priority
		r.group.Candidates, r.instances = append(r.group.Candidates, c), append(r.instances, q)
	}
	pending := r.Local != nil
	addLocal := func() {
		add(m.localCandidate(r.Local.Definition.Cluster), r.Local.Definition.Queue)
		pending = false
	}
	// A local queue that is in no cluster hides the cluster's queues of its name.
	if r.Local == nil || r.Local.Definition.Cluster != "" {
		for _, record := range m.Directory.Sorted() {
			q, hosts := record.Queues[name]
			if !hosts || record.Member == m.self {
				continue
			}
			if pending && record.Name > m.Self.Name {
				addLocal()
			}
			l := m.lanes[laneKey{record.Member, name}]
			for _, receiver := range record.Receivers {
				c := m.candidate(record, receiver)
				c.Avoided = l != nil && now.Before(l.avoidUntil)
				add(c, q)
			}
		}
	}
	if pending {
		addLocal()
	}
}

func channelCandidate(member cluster.QMID, r cluster.Receiver) cluster.Candidate {
	return cluster.Candidate{
		Member: member, Channel: r.Name, State: cluster.Available,
		ChannelRank: r.Rank, ChannelPriority: r.Priority, NetPriority: r.NetPriority, Weight: r.Weight,
	}
}

func (m *Mover) candidate(record *cluster.Record, r cluster.Receiver) cluster.Candidate {
	c := channelCandidate(record.Member, r)
	c.Suspended = record.Suspended
	if s := m.senders[r.Name]; s != nil {
		c.State = s.tier()
	}
	return c
}

// defaultWeight is that of a local instance whose queue manager has no receiver in its cluster.
const defaultWeight = 50

// localCandidate carries the values of this queue manager's best receiver in a cluster.
func (m *Mover) localCandidate(clusterName string) cluster.Candidate {
	own := []cluster.Receiver{}
	for _, c := range m.Catalog.Receivers {
		if c.Cluster == clusterName {
			own = append(own, c.Receiver)
		}
	}
	best := cluster.Receiver{Weight: defaultWeight}
	if len(own) > 0 {
		best = slices.MaxFunc(own, func(a, b cluster.Receiver) int {
			return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.NetPriority, b.NetPriority),
				cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Name, a.Name))
		})
	}
	c := channelCandidate(m.self, best)
	c.Local, c.Suspended = true, m.Directory.Suspended(clusterName)
	return c
}

// Survives reports whether a member's instance is among those that routing now chooses from.
func (r *Route) Survives(member cluster.QMID) bool {
	return slices.ContainsFunc(r.survivors, func(i int) bool { return r.group.Candidates[i].Member == member })
}

// strayed reports whether an unbound message that waits for a member should go elsewhere.
func (r *Route) strayed(member cluster.QMID) bool { return len(r.survivors) > 0 && !r.Survives(member) }

// hasOther reports whether any instance but a member's takes puts.
func (r *Route) hasOther(member cluster.QMID) bool {
	return slices.ContainsFunc(r.group.Candidates, func(c cluster.Candidate) bool { return c.Member != member && !c.PutDisabled })
}

// Instance returns a member's instance, if it has one.
func (r *Route) Instance(member cluster.QMID) (Destination, bool) {
	for i, c := range r.group.Candidates {
		if c.Member == member {
			return Destination{Member: member, Queue: r.instances[i]}, true
		}
	}
	return Destination{}, false
}

// Choose runs the workload algorithm for one message, handle or group.
func (m *Mover) Choose(r *Route) (Destination, *reason.Error) {
	decision := m.router.Route(&r.group)
	if decision.Choice < 0 {
		code := reason.PutInhibited
		if r.Local == nil && r.Binding == cluster.BindOpen {
			code = reason.ClusterPutInhibited
		}
		return Destination{}, code.Refuse("put to "+r.group.Name, "enable them with ALTER QLOCAL PUT(ENABLED)")
	}
	c := &r.group.Candidates[decision.Choice]
	d := Destination{Member: c.Member, Queue: r.instances[decision.Choice], Contested: decision.Contested}
	if !c.Local {
		d.Channel = c.Channel
	}
	return d, nil
}

// Named resolves a queue on a queue manager given by name. A remote one need not advertise the queue.
func (m *Mover) Named(name, manager string) (Destination, *reason.Error) {
	if manager == m.Self.Name {
		if q := m.Queues.Get(name); q != nil {
			return Destination{Member: m.self, Queue: q.Definition.Queue}, nil
		}
		return Destination{}, reason.UnknownObject.Refuse("put to "+name+"@"+manager, "%s has no queue of that name", manager)
	}
	record := m.Directory.Named(manager)
	if record == nil {
		return Destination{}, reason.UnknownManager.Refuse("put to "+name+"@"+manager, "%s shares no cluster with one of that name; DISPLAY CLUSQMGR(*) lists those that it does", m.Self.Name)
	}
	q, advertised := record.Queues[name]
	if !advertised {
		// Its DEFPSIST is not known here, so take the choice that loses nothing.
		q = cluster.Queue{Name: name, DefaultPersistent: true}
	}
	return Destination{Member: record.Member, Queue: q}, nil
}
