package route

import (
	"hash/maphash"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// Route is where a target leads, as things stand. Its fields are for reading; to change them, Clone it.
type Route struct {
	Target Target
	// Locals are this queue manager's instances.
	Locals []*queue.Queue
	// Defaults is the instance whose DEFBIND counts: the first local one, or else the first that would be chosen.
	Defaults cluster.Queue
	Policy   catalog.Policy
	// Group has the candidates, in the order of their queue managers' names, and Profiles an entry for each.
	Group    cluster.Group
	Profiles []Profile
	// Fingerprint changes whenever the outcome for some message could, unless that is through consumers with selectors.
	Fingerprint uint64

	limits []cluster.Limits // one for each candidate
	// hasFilter means that an instance has a filter, and hasSelector that one has only consumers with selectors.
	hasFilter, hasSelector bool
	// isWild means that it leads to a subscription with wildcards.
	isWild bool
	// effort is about how many bytes of those are evaluated for one message.
	effort int
	// outcome is that for every message, unless the route is selective.
	outcome Outcome
}

// Profile is what is known of a candidate's queue.
type Profile struct {
	Queue  cluster.Queue
	Filter *selector.Selector
	Demand Demand
}

// Selective reports whether a put depends on the message's content, so that choosing needs its subject.
func (r *Route) Selective() bool {
	return r.hasFilter || r.hasSelector && r.Group.Mode == cluster.OnDemand
}

// TakersAreSelective is as Selective, for redistribution, which heeds consumers' selectors in any mode.
func (r *Route) TakersAreSelective() bool { return r.hasFilter || r.hasSelector }

// StepSize returns how many messages may be judged in one hold of the lock: the usual number, or fewer if the selectors are long or many.
func (r *Route) StepSize(usual int) int {
	const usualEffort = 256
	return max(1, usual*usualEffort/max(usualEffort, r.effort))
}

// Consider sets the candidates' values for one message. A nil subject passes every filter and no selector.
func (r *Route) Consider(subject *selector.Subject) {
	for i := range r.Profiles {
		p, c := &r.Profiles[i], &r.Group.Candidates[i]
		c.Unfit = subject != nil && !p.Filter.Matches(subject)
		c.Wanted = p.Demand.Matches(subject)
	}
}

// Clone returns a copy whose candidates may be changed. They stand for no message in particular.
func (r *Route) Clone() *Route {
	clone := *r
	clone.Group.Candidates = slices.Clone(r.Group.Candidates)
	clone.Consider(nil)
	return &clone
}

// Is reports whether a candidate stands for an instance.
func (r *Route) Is(candidate int, at Instance) bool {
	c := &r.Group.Candidates[candidate]
	return c.Member == at.Member && c.Queue == at.Queue
}

// HasOther reports whether any instance but that one takes puts.
func (r *Route) HasOther(at Instance) bool {
	for i, c := range r.Group.Candidates {
		if !c.PutDisabled && !r.Is(i, at) {
			return true
		}
	}
	return false
}

// Route returns where a target leads. It has no candidates if the target is not known.
func (t *Table) Route(target Target) *Route {
	target.Home = ""
	if r := t.routes[target]; r != nil {
		return r
	}
	r := &Route{Target: target, Locals: t.Locals(target)}
	r.Group = cluster.Group{Name: target.key(), MaxChannels: t.config.Catalog.Manager.MaxChannels, Draining: t.config.Directory.Draining()}
	t.gatherCandidates(r)
	if len(r.Profiles) == 0 {
		return r // and is not cached, or clients could fill the cache with unknown names
	}
	r.Defaults = r.Profiles[0].Queue
	r.isWild = r.Defaults.Multicast && topic.IsWild(r.Defaults.Address)
	t.setMode(r)
	r.Consider(nil)
	r.outcome = Outcome{r, t.Workload.Survivors(nil, &r.Group), t.Workload.Holds(&r.Group)}
	if len(r.Locals) > 0 {
		r.Defaults = r.Locals[0].Definition.Queue
	} else if len(r.outcome.survivors) > 0 {
		r.Defaults = r.Profiles[r.outcome.survivors[0]].Queue
	}
	r.Fingerprint = r.hash()
	if len(t.routes) >= maxCached {
		t.dropCaches()
	}
	t.routes[target] = r
	return r
}

// RouteOf returns the route of the target that a local queue is an instance of.
func (t *Table) RouteOf(q *queue.Queue) *Route { return t.Route(TargetOf(&q.Definition.Queue)) }

// setMode works out the CLWLMODE and CLWLUSEQ that apply to a route.
func (t *Table) setMode(r *Route) {
	hostsOnDemand := slices.ContainsFunc(r.Profiles, func(p Profile) bool { return p.Queue.Mode == cluster.OnDemand })
	r.Policy = t.policy(r.Locals, r.Defaults.BoundTo(), hostsOnDemand)
	if r.Target.Manager != "" {
		// Modes do not govern a put to a named queue manager.
		r.Policy.Mode = cluster.Strict
	}
	r.Group.Mode = r.Policy.Mode
	if len(r.Locals) > 0 {
		use := r.Locals[0].Definition.UseQueue
		r.Group.UseLocal = use == catalog.UseLocal ||
			r.Policy.Mode == cluster.Strict && use == catalog.UseAsManager && t.config.Catalog.Manager.UseLocal
	} else if r.Defaults.Multicast && r.Policy.Mode == cluster.OffWithRedistribution && r.Policy.Redistributes() {
		// A subscription elsewhere could never get its copy by redistribution, so it gets it now.
		r.Group.Mode = cluster.Strict
	} else if r.Policy.Mode == cluster.OnDemand && (r.isWild || r.Defaults.Kind == cluster.Subscription) {
		// Their copies are never held, since they must cross with their topic.
		r.Group.Mode = cluster.Strict
	}
}

// policy is that of the first local instance. With none, the hosts' ON_DEMAND applies unless something here says otherwise.
func (t *Table) policy(locals []*queue.Queue, address string, hostsOnDemand bool) catalog.Policy {
	if len(locals) > 0 {
		return t.config.Catalog.PolicyOf(locals[0].Definition)
	}
	p := t.config.Catalog.Policy(address)
	if p.ModeIsDefault && hostsOnDemand {
		p.Mode = cluster.OnDemand
	}
	return p
}

var fingerprintSeed = maphash.MakeSeed()

func (r *Route) hash() uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
	maphash.WriteComparable(&h, r.Policy)
	maphash.WriteComparable(&h, [2]bool{r.Group.UseLocal, r.Group.Draining})
	for i, p := range r.Profiles {
		maphash.WriteComparable(&h, r.Group.Candidates[i])
		maphash.WriteComparable(&h, p.Queue.Filter)
		limits := r.limits[i]
		if !p.Demand.All {
			limits.MaxDemanded = 0 // which comes and goes with the consumers
		}
		maphash.WriteComparable(&h, limits)
	}
	return h.Sum64()
}
