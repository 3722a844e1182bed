package route

import (
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// advertised is another member's instance of a queue.
type advertised struct {
	record *cluster.Record
	queue  cluster.Queue
	// repeated means that its member has been listed for another cluster too.
	repeated bool
}

// index returns the other members' instances by name and by address, each list in the order of the members' names.
func (t *Table) index() map[string][]advertised {
	if t.isIndexed {
		return t.advertised
	}
	others := slices.DeleteFunc(t.config.Directory.Sorted(), func(r *cluster.Record) bool { return r.Member == t.config.Self })
	t.isIndexed = true
	// A record never changes, and often it is only this member's own that has been replaced.
	if slices.Equal(others, t.indexed) {
		return t.advertised
	}
	t.advertised, t.indexed = map[string][]advertised{}, others
	t.matching = topic.Index[Target]{}
	seen := map[cluster.QMID]int{}
	for _, record := range others {
		seen[record.Member]++
		for _, name := range slices.Sorted(maps.Keys(record.Queues)) {
			a := advertised{record, record.Queues[name], seen[record.Member] > 1}
			t.advertised[name] = append(t.advertised[name], a)
			if q := &a.queue; q.Kind == cluster.Subscription || q.Multicast && topic.IsWild(q.Address) {
				t.matching.Add(topic.Parse(q.Address), TargetOf(q))
			}
			if address := a.queue.BoundTo(); address != name {
				t.advertised[address] = append(t.advertised[address], a)
			}
		}
	}
	return t.advertised
}

// remote returns the other members' instances that have a name or are bound to it.
func (t *Table) remote(name string) []advertised { return t.index()[name] }

// IsAdvertised reports whether another member has an instance that has a name or is bound to it.
func (t *Table) IsAdvertised(name string) bool { return len(t.remote(name)) > 0 }

// Advertised yields an instance for each name that other members advertise.
func (t *Table) Advertised(yield func(*cluster.Queue) bool) {
	for _, instances := range t.index() {
		if !yield(&instances[0].queue) {
			return
		}
	}
}

// AdvertisedAt returns what another member advertises of one instance, or nil.
func (t *Table) AdvertisedAt(at Instance) *cluster.Queue {
	instances := t.remote(at.Queue)
	for i, a := range instances {
		if a.record.Member == at.Member && a.queue.Name == at.Queue {
			return &instances[i].queue
		}
	}
	return nil
}

// ClusterTarget returns the target that a remote instance belongs to, if it is a cluster queue.
// For one that is no longer advertised, another instance of that name stands in.
func (t *Table) ClusterTarget(at Instance) (target Target, clustered bool) {
	local := t.config.Catalog.Queues[at.Queue]
	if local != nil && len(local.Clusters) == 0 {
		// A queue here that merely has the same name is no instance of it.
		return target, false
	}
	if q := t.AdvertisedAt(at); q != nil {
		return TargetOf(q), true
	}
	if local != nil {
		return TargetOf(&local.Queue), true
	}
	for _, a := range t.remote(at.Queue) {
		if a.queue.Name == at.Queue {
			return TargetOf(&a.queue), true
		}
	}
	return target, false
}
