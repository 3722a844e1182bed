package member

import (
	"fmt"
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// Clash says why a queue manager with that name and those receivers cannot be a
// member, if it cannot, and has the holder of the name checked.
func (d *Directory) Clash(name string, member cluster.QMID, receivers []string) error {
	holder, what := d.self, "name "+name
	if name != d.name {
		if holder, what = d.holder(name, member, receivers); holder == "" {
			return nil
		}
	}
	err := fmt.Errorf("%s (%s) is refused: the %s belongs to %s; if it is that member rebuilt, it is admitted once it answers at the same address; otherwise choose another, or remove that member with RESET CLUSTER", name, member, what, holder)
	d.complain(holder, err.Error())
	d.watcher.Challenged(holder)
	return err
}

func (d *Directory) holder(name string, member cluster.QMID, receivers []string) (cluster.QMID, string) {
	for r := range d.Live() {
		if r.Member == member {
			continue
		}
		if r.Name == name {
			return r.Member, "name " + name
		}
		for _, receiver := range r.Receivers {
			if slices.Contains(receivers, receiver.Name) {
				return r.Member, "receiver name " + receiver.Name
			}
		}
	}
	return "", ""
}

// complain shows a problem against a member, and logs it once.
func (d *Directory) complain(member cluster.QMID, problem string) {
	if d.problems[member] != problem {
		d.problems[member] = problem
		d.log.Warn("cluster membership", "problem", problem)
	}
}

// accept takes another member's record, unless it clashes with a live one.
func (d *Directory) accept(r *cluster.Record) error {
	delete(d.refused, r.Key)
	if r.Removed {
		d.bury(r)
		return nil
	}
	var receivers []string
	for _, receiver := range r.Receivers {
		receivers = append(receivers, receiver.Name)
	}
	if err := d.Clash(r.Name, r.Member, receivers); err != nil {
		d.refused[r.Key] = r
		return err
	}
	if old := d.records[r.Key]; old == nil || old.Removed {
		d.log.Info("member joined", "cluster", r.Cluster, "member", r.Name, "qmid", r.Member)
	}
	d.put(r)
	return nil
}

func tombstone(r *cluster.Record) *cluster.Record {
	stamp := r.Stamp
	stamp.Removed = true
	return &cluster.Record{Header: cluster.Header{Key: r.Key, Stamp: stamp, Name: r.Name}}
}

// bury stores a removal. A successor inherits the record until its own arrives,
// so that messages parked behind its rank do not see a gap and go elsewhere.
func (d *Directory) bury(tomb *cluster.Record) {
	old := d.records[tomb.Key]
	d.put(tomb)
	delete(d.problems, tomb.Member)
	if old == nil || old.Removed {
		return
	}
	d.log.Info("member removed", "cluster", old.Cluster, "member", old.Name, "qmid", old.Member, "successor", tomb.Successor)
	heir := *old
	heir.Member, heir.Stamp = tomb.Successor, cluster.Stamp{}
	if known := d.records[heir.Key]; heir.Member != "" && heir.Member != d.self && (known == nil || known.Removed) {
		d.put(&heir)
	}
	for _, r := range slices.Collect(maps.Values(d.refused)) {
		if d.refused[r.Key] == r && d.accept(r) == nil {
			d.log.Info("a refused member is now admitted", "member", r.Name)
		}
	}
}

// Replace removes a member because another answers at its address. With a
// successor, what waited for the member passes to that one.
func (d *Directory) Replace(member, successor cluster.QMID) {
	for _, r := range d.Of(member) {
		tomb := tombstone(r)
		tomb.Successor = successor
		d.bury(tomb)
	}
	d.changed()
}

// Evict removes a member, given by name or QMID, on an operator's word.
func (d *Directory) Evict(clusterName, name string, member cluster.QMID) error {
	const action = "RESET CLUSTER"
	if !d.IsRepository(clusterName) {
		if own := d.records[d.ownKey(clusterName)]; own == nil || own.Removed {
			return reason.BadValue.Refuse(action, "%s is not in cluster %s; run it on a full repository of that cluster", d.name, clusterName)
		}
		return reason.Failed.Refuse(action, "%s is not a full repository for %s; run it on one that is", d.name, clusterName)
	}
	for r := range d.Live() {
		switch {
		case r.Cluster != clusterName || r.Name != name && r.Member != member:
			continue
		case r.Member == d.self:
			return reason.Failed.Refuse(action, "a queue manager cannot remove itself; delete its CLUSRCVR instead")
		}
		tomb := tombstone(r)
		tomb.Evicted = true
		d.bury(tomb)
		d.changed()
		return nil
	}
	return reason.UnknownObject.Refuse(action, "cluster %s has no member %s%s; DISPLAY CLUSQMGR(*) lists them", clusterName, name, member)
}
