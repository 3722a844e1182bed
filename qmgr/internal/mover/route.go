package mover

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// Route is where a target leads, as things stand. Ask for it afresh after releasing the lock.
type Route struct {
	Target Target
	// Locals are this queue manager's instances.
	Locals []*queue.Queue
	// Defaults is the instance whose DEFBIND counts: the first local one, or else the first that would be chosen.
	Defaults cluster.Queue

	policy    catalog.Policy
	group     cluster.Group
	instances []instance // one for each candidate
	// filtered means that an instance has a filter, and picky that some consumers want only some messages.
	filtered, picky bool
	// survivors and held are the outcome of routing, where that does not depend on the message.
	survivors []int
	held      bool
	// fingerprint changes whenever the outcome for some message could.
	fingerprint uint64
}

// instance is what a candidate stands for.
type instance struct {
	cluster.Queue
	filter *selector.Selector
	want   want
}

// Selective reports whether the route depends on the message, so that choosing needs its subject.
func (r *Route) Selective() bool { return r.filtered || r.picky && r.group.Mode == cluster.OnDemand }

// binding says what is chosen for: under STRICT by DEFBIND, which is an alias's if
// the put came through one, and otherwise each message or group.
func (r *Route) binding(alias *cluster.Queue) cluster.Binding {
	if r.policy.Mode != cluster.Strict {
		return cluster.BindGroup
	}
	return cmp.Or(alias, &r.Defaults).Binding
}

// consider sets the candidates' values for one message. A nil subject passes every filter and no selector.
func (r *Route) consider(subject *selector.Subject) {
	for i := range r.instances {
		in, c := &r.instances[i], &r.group.Candidates[i]
		c.Unfit = subject != nil && !in.filter.Matches(subject)
		c.Wanted = in.want.matches(subject)
	}
}

// is reports whether a candidate is the instance at the other end of a lane, or a local one by that key.
func (r *Route) is(i int, key laneKey) bool {
	c := &r.group.Candidates[i]
	return c.Member == key.Member && c.Queue == key.Queue
}

// strayed reports, given the outcome of routing, whether a message that waits on a lane belongs elsewhere.
func (r *Route) strayed(key laneKey, survivors []int, held bool) bool {
	if held {
		return !key.held()
	}
	return len(survivors) > 0 && !slices.ContainsFunc(survivors, func(i int) bool { return r.is(i, key) })
}

// hasOther reports whether any instance but a lane's takes puts.
func (r *Route) hasOther(key laneKey) bool {
	for i, c := range r.group.Candidates {
		if !c.PutDisabled && !r.is(i, key) {
			return true
		}
	}
	return false
}

func (m *Mover) route(t Target) *Route {
	t.Home = ""
	if r := m.routes[t]; r != nil {
		return r
	}
	r := &Route{Target: t, Locals: m.locals(t), group: cluster.Group{Name: t.key(), MaxChannels: m.Catalog.Manager.MaxChannels}}
	r.group.Draining = m.Directory.Draining()
	m.gather(r)
	if len(r.instances) == 0 {
		return r // and is not remembered, or clients could fill the cache with unknown names
	}
	r.Defaults = r.instances[0].Queue
	r.policy = m.policy(r.Locals, r.Defaults.BoundTo(), slices.ContainsFunc(r.instances, func(in instance) bool { return in.Mode == cluster.OnDemand }))
	if t.Manager != "" {
		// Modes do not govern a put to a named queue manager.
		r.policy.Mode = cluster.Strict
	}
	r.group.Mode = r.policy.Mode
	if len(r.Locals) > 0 {
		d := r.Locals[0].Definition
		r.Defaults = d.Queue
		r.group.UseLocal = d.UseQueue == catalog.UseLocal ||
			r.policy.Mode == cluster.Strict && d.UseQueue == catalog.UseAsManager && m.Catalog.Manager.UseLocal
	} else if r.Defaults.Multicast && r.policy.Mode == cluster.OffWithRedistribution && r.policy.Redistributes() {
		// A subscription elsewhere could never get its copy by redistribution, so it gets it now.
		r.group.Mode = cluster.Strict
	}
	r.consider(nil)
	r.survivors, r.held = m.router.Survivors(nil, &r.group), m.router.Holds(&r.group)
	if len(r.Locals) == 0 && len(r.survivors) > 0 {
		r.Defaults = r.instances[r.survivors[0]].Queue
	}
	r.fingerprint = r.hash()
	if len(m.routes) >= maxLanes {
		m.dropRoutes()
	}
	m.routes[t] = r
	return r
}

// policy is that of the first local instance. With none, the hosts' ON_DEMAND holds unless something here says otherwise.
func (m *Mover) policy(locals []*queue.Queue, address string, hostsOnDemand bool) catalog.Policy {
	if len(locals) > 0 {
		return m.Catalog.PolicyOf(locals[0].Definition)
	}
	p := m.Catalog.Policy(address)
	if p.ModeIsDefault && hostsOnDemand {
		p.Mode = cluster.OnDemand
	}
	return p
}

var fingerprintSeed = maphash.MakeSeed()

func (r *Route) hash() uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	maphash.WriteComparable(&h, r.policy)
	maphash.WriteComparable(&h, [2]bool{r.group.UseLocal, r.group.Draining})
	for i, in := range r.instances {
		maphash.WriteComparable(&h, r.group.Candidates[i])
		maphash.WriteComparable(&h, in.Filter)
		maphash.WriteComparable(&h, [2]int{in.want.maxSize, in.MaxSize})
		for _, s := range in.want.selectors {
			maphash.WriteComparable(&h, s.String())
		}
	}
	return h.Sum64()
}

// gather lists the candidates, in the order of their queue managers' names.
func (m *Mover) gather(r *Route) {
	add := func(c cluster.Candidate, q cluster.Queue, demand cluster.Demand) {
		filter, err := m.Compile(q.Filter)
		in := instance{q, filter, m.wantOf(demand)}
		// A filter that only a newer release understands must not let everything through.
		c.Queue, c.PutDisabled, c.QueueRank, c.QueuePriority = r.laneName(&q), q.PutDisabled || err != nil, q.Rank, q.Priority
		r.group.Candidates, r.instances = append(r.group.Candidates, c), append(r.instances, in)
		r.filtered, r.picky = r.filtered || filter != nil, r.picky || len(in.want.selectors) > 0
	}
	pending := r.Locals
	addLocals := func() {
		for _, q := range pending {
			add(m.localCandidate(q.Definition.Clusters), q.Definition.Queue, q.Demand())
		}
		pending = nil
	}
	now := time.Now()
	for _, a := range m.remote(cmp.Or(r.Target.Manager, r.Target.Queue, r.Target.Address)) {
		// A local queue that is in no cluster hides the cluster's queues of its name.
		if local := m.Catalog.Queues[a.queue.Name]; !r.Target.has(&a.queue) || local != nil && len(local.Clusters) == 0 && r.Target.Manager == "" {
			continue
		}
		if a.record.Name > m.Self.Name {
			addLocals()
		}
		l := m.lanes[laneKey{Member: a.record.Member, Queue: r.laneName(&a.queue)}]
		for _, receiver := range a.record.Receivers {
			c := m.candidate(a.record, receiver)
			// A queue and a receiver that share two clusters with this member are still one candidate.
			if a.repeated && slices.ContainsFunc(r.group.Candidates, func(o cluster.Candidate) bool { return o.Channel == c.Channel && o.Queue == r.laneName(&a.queue) }) {
				continue
			}
			c.Avoided = l != nil && now.Before(l.avoidUntil)
			demand := m.demandOver(receiver.Name)
			if a.queue.Kind != cluster.LocalQueue {
				// What lies beyond an alias is for its own queue manager to judge.
				add(c, a.queue, cluster.Demand{All: demand != nil})
			} else {
				d := demand[a.queue.Name]
				d.MaxMessage = min(d.MaxMessage, cmp.Or(receiver.MaxMessage, d.MaxMessage))
				q := a.queue
				q.MaxSize = min(q.MaxSize, cmp.Or(receiver.MaxMessage, q.MaxSize))
				add(c, q, d)
			}
		}
	}
	addLocals()
}

// laneName is what an instance's queue manager is asked to deliver to.
func (r *Route) laneName(q *cluster.Queue) string {
	if r.Target.Manager != "" {
		return r.Target.String()
	}
	return q.Name
}

func channelCandidate(member cluster.QMID, r cluster.Receiver) cluster.Candidate {
	return cluster.Candidate{
		Member: member, Channel: r.Name, State: cluster.Available,
		ChannelRank: r.Rank, ChannelPriority: r.Priority, NetPriority: r.NetPriority, Weight: r.Weight,
	}
}

func (m *Mover) candidate(record *cluster.Record, r cluster.Receiver) cluster.Candidate {
	c := channelCandidate(record.Member, r)
	c.Suspended, c.Draining = record.Suspended, record.Draining
	if s := m.senders[r.Name]; s != nil {
		c.State = s.tier()
	}
	return c
}

// defaultWeight is that of a local instance whose queue manager has no receiver in its cluster.
const defaultWeight = 50

// localCandidate carries the values of this queue manager's best receiver in some clusters.
func (m *Mover) localCandidate(clusters []string) cluster.Candidate {
	own := []cluster.Receiver{}
	for _, c := range m.Catalog.Receivers {
		if shareOne(c.Clusters, clusters) {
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
	c.Draining = m.Directory.Draining()
	c.Local, c.Suspended = true, len(clusters) > 0 && !slices.ContainsFunc(clusters, func(name string) bool { return !m.Directory.Suspended(name) })
	return c
}

func shareOne(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
