package member

import (
	"cmp"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Publish brings this queue manager's own records into line with its
// definitions. The receivers are its own, by cluster, as they are to be advertised.
func (d *Directory) Publish(receivers map[string][]cluster.Receiver) {
	clusters := d.ownClusters()
	changed := !slices.Equal(clusters, d.clusters)
	d.clusters = clusters
	if changed {
		d.untold.OnlyQueues = false
		for p := range d.peers {
			p.sendSummary(false)
		}
	}
	for name, list := range receivers {
		changed = d.publish(name, list) || changed
	}
	for k, r := range d.records {
		if k.Member == d.self && !r.Removed && receivers[k.Cluster] == nil {
			d.put(tombstone(r))
			changed = true
		}
	}
	if changed {
		d.announceRecords()
	}
}

func (d *Directory) ownClusters() []string {
	names := slices.Clone(d.catalog.Manager.Repositories)
	for _, c := range d.catalog.Receivers {
		names = append(names, c.Clusters...)
	}
	for _, c := range d.catalog.Senders {
		names = append(names, c.Clusters...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *Directory) publish(name string, receivers []cluster.Receiver) bool {
	slices.SortFunc(receivers, func(a, b cluster.Receiver) int { return cmp.Compare(a.Name, b.Name) })
	next := &cluster.Record{
		Header: cluster.Header{Key: d.ownKey(name), Name: d.name, Repository: d.IsRepository(name), Draining: d.draining, Receivers: receivers},
		Queues: map[string]cluster.Queue{},
	}
	next.Lineage, next.Replicated, next.Release = d.lineage, d.replicated, d.Release
	next.Topics, next.Complete = d.catalog.Topics.SharedWith(name), true
	for _, q := range d.catalog.Queues {
		if slices.Contains(q.Clusters, name) {
			advertised := q.Queue
			policy := d.catalog.PolicyOf(q)
			advertised.Mode, advertised.DiscardsExpired = policy.Mode, !policy.KeepsExpired()
			advertised.ChecksMessageID = policy.ChecksMessageID
			advertised.MaxSize = min(q.MaxMessage, d.catalog.Manager.MaxMessage)
			if catalog.EndsWithItsMessages(&advertised) {
				advertised.Serial = d.Serial(q.Name)
			}
			if q.Multicast {
				advertised.Key = catalog.KeyOf(&advertised, d.Serial(q.Name))
			}
			next.Queues[q.Name] = advertised
		}
	}
	for s := range d.catalog.SubscriptionsSharedWith(name) {
		next.Queues[s.Name] = s.Queue
	}
	for _, a := range d.catalog.Aliases {
		if slices.Contains(a.Clusters, name) {
			next.Queues[a.Name] = a.Queue
		}
	}
	old := d.records[next.Key]
	switch {
	case old == nil:
		next.Joined = laterStamp(0)
	case old.Removed:
		next.Joined = laterStamp(old.Joined)
	default:
		next.Stamp, next.Suspended = old.Stamp, old.Suspended
		if next.Same(old) {
			return false
		}
	}
	d.republish(*next, next.Stamp)
	return true
}

func (d *Directory) ownKey(name string) cluster.Key {
	return cluster.Key{Cluster: name, Member: d.self}
}

// laterStamp returns a stamp later than the one given. It follows the clock, so that a queue manager
// restored from an old copy does not use a stamp again for different content.
func laterStamp(stamp int64) int64 { return max(stamp+1, time.Now().UnixMicro()) }

// republish stores a copy of an own record under a version above the stamp's.
func (d *Directory) republish(r cluster.Record, over cluster.Stamp) {
	r.Joined, r.Version = max(r.Joined, over.Joined), laterStamp(max(r.Version, over.Version))
	d.put(&r)
}

// Renew gives each own record a new version, at a start. The store may be an old copy, and
// a member that holds a later version from before the restore would otherwise keep that.
func (d *Directory) Renew() {
	renewed := false
	for _, name := range d.clusters {
		if own := d.records[d.ownKey(name)]; own != nil && !own.Removed {
			d.republish(*own, own.Stamp)
			renewed = true
		}
	}
	if renewed {
		d.announceChange()
	}
}

// reconcileOwn takes a peer's version of this queue manager's own record. If that is newer, as
// after a restore, the own record is published again above it, unless it says that an operator
// removed this queue manager. It reports whether the record changed.
func (d *Directory) reconcileOwn(seen cluster.Header) bool {
	own := d.records[seen.Key]
	if own == nil {
		own = &cluster.Record{Header: cluster.Header{Key: seen.Key, Name: d.name, Stamp: cluster.Stamp{Removed: true}}}
	}
	switch {
	case !seen.After(own.Stamp):
		return false
	case seen.Evicted:
		d.evictions[seen.Cluster] = seen.Joined
		d.noteProblem(d.self, "an operator removed "+d.name+" from cluster "+seen.Cluster+"; to join again, run REFRESH CLUSTER here")
		return false
	case seen.Removed:
		seen.Joined = laterStamp(seen.Joined)
	}
	d.republish(*own, seen.Stamp)
	return true
}

// Suspend asks the cluster to avoid this queue manager, or to use it again.
func (d *Directory) Suspend(name string, suspended bool) error {
	own := d.records[d.ownKey(name)]
	if own == nil || own.Removed {
		return d.notMember(name)
	}
	next := *own
	next.Suspended = suspended
	d.republish(next, own.Stamp)
	d.announceChange()
	return nil
}

// Suspended reports whether this queue manager is suspended from a cluster.
func (d *Directory) Suspended(name string) bool {
	own := d.records[d.ownKey(name)]
	return own != nil && own.Suspended
}

func (d *Directory) notMember(name string) error {
	return reason.UnknownObject.Refuse("the command", "%s has no CLUSRCVR in cluster %s", d.name, name)
}

// Refresh joins a cluster, or all with "*", afresh. What has been learnt is
// replaced only when a repository answers, so no route is ever missing meanwhile.
func (d *Directory) Refresh(name string, repositories bool) error {
	names := []string{name}
	if name == "*" {
		names = d.clusters
	} else if !slices.Contains(d.clusters, name) {
		return d.notMember(name)
	}
	if repositories && slices.ContainsFunc(names, d.IsRepository) {
		return reason.BadValue.Refuse("REFRESH CLUSTER REPOS(YES)", "%s is a full repository; use REPOS(NO), or first ALTER QMGR REPOS(' ')", d.name)
	}
	clear(d.problems)
	for _, name := range names {
		if own := d.records[d.ownKey(name)]; own != nil && !own.Removed {
			d.republish(*own, cluster.Stamp{Joined: laterStamp(max(own.Joined, d.evictions[name]))})
		}
		if !d.IsRepository(name) {
			d.refreshing[name] = repositories
		}
	}
	for p := range d.peers {
		p.sendSummary(true)
	}
	d.announceChange()
	return nil
}

// SharedTopics returns the topics that the members share, this one's included, in the order of the members' names.
func (d *Directory) SharedTopics() (topics []catalog.SharedTopic) {
	for _, r := range d.Sorted() {
		for _, t := range r.Topics {
			topics = append(topics, catalog.SharedTopic{Topic: t, Manager: r.Name, Member: r.Member, IsOwn: r.Member == d.self})
		}
	}
	return topics
}
