package member

import (
	"fmt"
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// CheckNames refuses a queue manager whose name, or the name of one of whose receivers, belongs to a live
// member. It also has that member dialled, since the newcomer may be the same member rebuilt.
func (d *Directory) CheckNames(name string, member cluster.QMID, receivers []string) error {
	owner, what := d.self, "name "+name
	if name != d.name {
		owner, what = d.nameOwner(name, member, receivers)
		if owner == "" {
			return nil
		}
	}
	advice := "if it is that member rebuilt, it is admitted once it answers at the same address; otherwise choose another, or remove that member with RESET CLUSTER"
	if d.Replicated(owner) {
		advice = "that member is replicated; " + strangerAdvice
	}
	err := fmt.Errorf("%s (%s) is refused: the %s belongs to %s; %s", name, member, what, owner, advice)
	d.noteProblem(owner, err.Error())
	d.watcher.Challenged(owner)
	return err
}

// nameOwner returns the other member that has one of these names, if any, and says which name.
func (d *Directory) nameOwner(name string, member cluster.QMID, receivers []string) (cluster.QMID, string) {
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

// noteProblem records a problem to show beside a member, and logs it unless it is the one already shown.
func (d *Directory) noteProblem(member cluster.QMID, problem string) {
	if d.problems[member] != problem {
		d.problems[member] = problem
		d.log.Warn("cluster membership", "problem", problem)
	}
}

// accept takes another member's record, unless it clashes with a live one.
func (d *Directory) accept(r *cluster.Record) error {
	delete(d.refused, r.Key)
	if r.Removed {
		d.storeRemoval(r)
		return nil
	}
	var receivers []string
	for _, receiver := range r.Receivers {
		receivers = append(receivers, receiver.Name)
	}
	if err := d.CheckNames(r.Name, r.Member, receivers); err != nil {
		d.refused[r.Key] = r
		return err
	}
	old := d.records[r.Key]
	if old == nil || old.Removed {
		d.log.Info("member joined", "cluster", r.Cluster, "member", r.Name, "qmid", r.Member)
	}
	d.put(r)
	// A repository that has been upgraded dropped the fields that it did not know. Only a new version brings them to it.
	if old != nil && old.Repository && old.Release != r.Release {
		d.Renew()
	}
	return nil
}

// tombstone returns the small record that says that a member has been removed.
func tombstone(r *cluster.Record) *cluster.Record {
	stamp := r.Stamp
	stamp.Removed = true
	return &cluster.Record{Header: cluster.Header{Key: r.Key, Stamp: stamp, Name: r.Name}}
}

// storeRemoval stores the tombstone of a removed member. If that names a successor, the
// successor gets a copy of the old record until its own arrives. Otherwise the messages
// parked for the member's rank would see it gone, and go elsewhere.
func (d *Directory) storeRemoval(tomb *cluster.Record) {
	old := d.records[tomb.Key]
	d.put(tomb)
	delete(d.problems, tomb.Member)
	if old == nil || old.Removed {
		return
	}
	d.log.Info("member removed", "cluster", old.Cluster, "member", old.Name, "qmid", old.Member, "successor", tomb.Successor)
	inherited := *old
	inherited.Member, inherited.Stamp = tomb.Successor, cluster.Stamp{}
	inherited.Lineage, inherited.Replicated = nil, false
	if known := d.records[inherited.Key]; inherited.Member != "" && inherited.Member != d.self && (known == nil || known.Removed) {
		d.put(&inherited)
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
		d.storeRemoval(tomb)
	}
	d.announceChange()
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
		d.storeRemoval(tomb)
		d.announceChange()
		return nil
	}
	return reason.UnknownObject.Refuse(action, "cluster %s has no member %s%s; DISPLAY CLUSQMGR(*) lists them", clusterName, name, member)
}
