package route

import (
	"slices"

	"github.com/siding-mq/siding/cluster"
)

// index returns the other members' instances, as the directory now has them.
func (t *Table) index() *instanceIndex {
	if !t.isIndexed {
		t.isIndexed = true
		t.instances.follow(t.othersRecords())
	}
	return &t.instances
}

// othersRecords returns the live records of the other members, in the order of their names.
func (t *Table) othersRecords() []*cluster.Record {
	return slices.DeleteFunc(t.config.Directory.Sorted(), func(r *cluster.Record) bool { return r.Member == t.config.Self })
}

// remote returns the other members' instances that have a name or are bound to it.
func (t *Table) remote(name string) []advertised { return t.index().byName[name] }

// IsAdvertised reports whether another member has an instance that has a name or is bound to it.
func (t *Table) IsAdvertised(name string) bool { return len(t.remote(name)) > 0 }

// Advertised yields an instance for each name that other members advertise.
func (t *Table) Advertised(yield func(*cluster.Queue) bool) {
	for _, instances := range t.index().byName {
		if !yield(instances[0].queue) {
			return
		}
	}
}

// AdvertisedAt returns what another member advertises of one instance, or nil.
func (t *Table) AdvertisedAt(at Instance) *cluster.Queue {
	for _, a := range t.remote(at.Queue) {
		if a.record.Member == at.Member && a.queue.Name == at.Queue {
			return a.queue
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
			return TargetOf(a.queue), true
		}
	}
	return target, false
}
