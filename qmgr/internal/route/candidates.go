package route

import (
	"cmp"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// DefaultWeight is that of a candidate with no cluster receiver to give it one.
const DefaultWeight = 50

// gatherCandidates lists a route's candidates, in the order of their queue managers' names.
func (t *Table) gatherCandidates(r *Route) {
	unlisted := r.Locals
	for _, a := range t.remote(cmp.Or(r.Target.Manager, r.Target.Queue, r.Target.Address)) {
		// A local queue that is in no cluster hides the cluster's queues of its name.
		local := t.config.Catalog.Queues[a.queue.Name]
		// So does one whose wildcards show it what another user may read.
		hidden := local != nil && (len(local.Clusters) == 0 || local.Reader != a.queue.Reader) && r.Target.Manager == ""
		if hidden || !r.Target.has(a.queue) {
			continue
		}
		if a.record.Name > t.config.Name {
			t.addLocals(r, unlisted)
			unlisted = nil
		}
		t.addRemote(r, a)
	}
	t.addLocals(r, unlisted)
}

func (t *Table) addLocals(r *Route, locals []*queue.Queue) {
	for _, q := range locals {
		t.add(r, t.localCandidate(q.Definition.Clusters), q.Definition.Queue, localDemand(q))
		t.addressOf[q.Definition.Name] = q.Definition.BoundTo()
	}
}

// addRemote adds a candidate for each receiver of an instance's member.
func (t *Table) addRemote(r *Route, a advertised) {
	at := Instance{Member: a.record.Member, Queue: r.deliverTo(a.queue)}
	for _, receiver := range a.record.Receivers {
		// A queue and a receiver that share two clusters with this member are still one candidate.
		same := func(c cluster.Candidate) bool { return c.Channel == receiver.Name && c.Queue == at.Queue }
		if a.repeated && slices.ContainsFunc(r.Group.Candidates, same) {
			continue
		}
		c := t.remoteCandidate(a.record, receiver)
		c.Avoided = time.Now().Before(t.avoided[at])
		told := t.config.Channels.Demand(receiver.Name)
		if a.queue.Kind != cluster.LocalQueue {
			// What lies beyond an alias is for its own queue manager to judge.
			t.add(r, c, *a.queue, Demand{All: told != nil, Selectors: &noSelectors})
			continue
		}
		q, demand := *a.queue, told[a.queue.Name]
		if limit := receiver.MaxMessage; limit != 0 {
			q.MaxSize, demand.MaxMessage = min(q.MaxSize, limit), min(demand.MaxMessage, limit)
		}
		t.add(r, c, q, t.compileDemand(demand))
	}
}

func (t *Table) add(r *Route, c cluster.Candidate, q cluster.Queue, demand Demand) {
	filter, err := t.config.Selectors.Compile(q.Filter)
	// A filter that only a newer release understands must not let everything through.
	c.PutDisabled = q.PutDisabled || err != nil
	c.Queue, c.QueueRank, c.QueuePriority = r.deliverTo(&q), q.Rank, q.Priority
	r.Group.Candidates = append(r.Group.Candidates, c)
	r.Profiles = append(r.Profiles, Profile{q, filter, demand})
	r.limits = append(r.limits, cluster.Limits{Alias: q.Kind != cluster.LocalQueue, MaxSize: q.MaxSize, MaxDemanded: demand.MaxMessage})
	r.hasFilter = r.hasFilter || filter != nil
	r.hasSelector = r.hasSelector || demand.Selectors.Len() > 0
	r.effort += len(q.Filter) + demand.Selectors.Effort()
}

// deliverTo is the name that an instance's queue manager is asked to deliver to.
func (r *Route) deliverTo(q *cluster.Queue) string {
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

func (t *Table) remoteCandidate(record *cluster.Record, r cluster.Receiver) cluster.Candidate {
	c := channelCandidate(record.Member, r)
	c.Suspended, c.Draining, c.State = record.Suspended, record.Draining, t.config.Channels.Tier(r.Name)
	return c
}

// localCandidate carries the values of this queue manager's best receiver in some clusters.
func (t *Table) localCandidate(clusters []string) cluster.Candidate {
	var own []cluster.Receiver
	for _, c := range t.config.Catalog.Receivers {
		if catalog.ShareCluster(c.Clusters, clusters) {
			own = append(own, c.Receiver)
		}
	}
	best := cluster.Receiver{Weight: DefaultWeight}
	if len(own) > 0 {
		best = slices.MaxFunc(own, func(a, b cluster.Receiver) int {
			return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.NetPriority, b.NetPriority),
				cmp.Compare(a.Priority, b.Priority), cmp.Compare(b.Name, a.Name))
		})
	}
	active := func(name string) bool { return !t.config.Directory.Suspended(name) }
	c := channelCandidate(t.config.Self, best)
	c.Local, c.Draining = true, t.config.Directory.Draining()
	c.Suspended = len(clusters) > 0 && !slices.ContainsFunc(clusters, active)
	return c
}

// ChannelsTo returns the ways to an instance's member: its receivers in the clusters
// that have the queue, or else in any. This queue manager itself is one candidate.
func (t *Table) ChannelsTo(at Instance) cluster.Group {
	if at.Member == t.config.Self {
		return cluster.Group{Candidates: []cluster.Candidate{t.localCandidate(nil)}}
	}
	var hosting, others cluster.Group
	for _, record := range t.config.Directory.Of(at.Member) {
		group := &others
		if _, hosts := record.Queues[at.advertisedName()]; hosts {
			group = &hosting
		}
		for _, receiver := range record.Receivers {
			group.Candidates = append(group.Candidates, t.remoteCandidate(record, receiver))
		}
	}
	if len(hosting.Candidates) == 0 {
		return others
	}
	return hosting
}

// BestChannel applies the routing steps to the channels of an instance's member alone.
// It keeps the current one unless another is better, and returns "" if there is none.
func (t *Table) BestChannel(at Instance, current string) (best string) {
	channels := t.ChannelsTo(at)
	for _, i := range t.Workload.Survivors(nil, &channels) {
		if name := channels.Candidates[i].Channel; best == "" || name == current {
			best = name
		}
	}
	return best
}
