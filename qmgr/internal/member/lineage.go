package member

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// A queue manager that is replicated, or once was, has a lineage. Others learn it from its hellos
// and answers and from its records, so that one which has never met it knows it too.
//
// Only an id that some lineage names as a predecessor is superseded. Two restores of one backup
// name neither each other, and peers that met them in different orders must not stop them both.

const peerGroupTable store.Table[peerGroup] = "peergroup"

// peerGroup is the last group that another queue manager was known to have.
type peerGroup struct {
	Lineage    replica.Lineage
	Replicated bool `json:",omitempty"`
}

func convertIDs[To, From ~uint64](ids []From) (converted []To) {
	for _, id := range ids[:min(len(ids), replica.MaxLineage)] {
		converted = append(converted, To(id))
	}
	return converted
}

func (d *Directory) loadLineages() error {
	if err := replica.LineageTable.Load(d.store, func(_ string, l replica.Lineage) { d.lineage = convertIDs[uint64](l) }); err != nil {
		return err
	}
	_, d.replicated = d.store.Engine().(replica.Group)
	return peerGroupTable.Load(d.store, func(member string, g peerGroup) { d.groups[cluster.QMID(member)] = g })
}

// Lineage returns this queue manager's own, as it is sent. It does not change.
func (d *Directory) Lineage() []uint64 { return d.lineage }

// Replicated reports whether another queue manager is known to have several instances.
func (d *Directory) Replicated(member cluster.QMID) bool { return d.groups[member].Replicated }

// CheckGroup refuses a copy of a queue manager that has been superseded, or that lacks the group of the member that it claims to be.
func (d *Directory) CheckGroup(peer channel.Identity, group *channel.Group) error {
	member := cluster.QMID(peer.QMID)
	if known := d.groups[member].Lineage; known.Supersedes(replica.GroupID(group.ID())) {
		return channel.SupersededError{Name: peer.Name, Group: group.ID(), By: uint64(known.Current())}
	}
	return d.CheckSuccessor(member, peer, group)
}

// CheckSuccessor refuses a queue manager with no group that would take the place of a replicated member.
// An instance that has been wiped, and started without its flags, is one.
func (d *Directory) CheckSuccessor(member cluster.QMID, peer channel.Identity, group *channel.Group) error {
	if group.ID() != 0 || !d.Replicated(member) || len(d.Of(member)) == 0 {
		return nil
	}
	return fmt.Errorf("%s (%s) is refused: it has no group of instances, and %s is replicated; %s", peer.Name, peer.QMID, d.NameOf(member), strangerAdvice)
}

const strangerAdvice = "if it is one of the instances, delete it and run it with --instance and --instances; to replace that member, form a new group or first remove the member with RESET CLUSTER"

// Met takes note of the group of another queue manager, which may be nil.
func (d *Directory) Met(member cluster.QMID, group *channel.Group) {
	if group.ID() != 0 {
		d.learnLineage(member, group.Lineage, group.Replicated())
	}
}

func (d *Directory) learnLineage(member cluster.QMID, ids []uint64, replicated bool) {
	known, next := d.groups[member].Lineage, replica.Lineage(convertIDs[replica.GroupID](ids))
	if slices.Contains(known, next.Current()) {
		return
	}
	// A restore from an old backup knows fewer predecessors than its peers do.
	for _, id := range known {
		if known.Supersedes(id) && !slices.Contains(next, id) && len(next) < replica.MaxLineage {
			next = append(next, id)
		}
	}
	d.groups[member] = peerGroup{next, replicated}
	peerGroupTable.Save(d.store, string(member), d.groups[member])
	d.store.Commit()
}

// followLineage learns the lineage of a record that has taken the place of old. Either may be nil.
// The lineage is forgotten with the membership, so that RESET CLUSTER makes way for any copy.
func (d *Directory) followLineage(member cluster.QMID, old, r *cluster.Record) {
	_, known := d.groups[member]
	switch {
	case member == d.self:
	case r != nil && len(r.Lineage) > 0:
		d.learnLineage(member, r.Lineage, r.Replicated)
	case !known || old == nil || r != nil && !r.Removed && (r.Joined <= old.Joined || old.Joined == 0):
		// A repository of an earlier release passes records on without their lineage.
	case !slices.ContainsFunc(d.Of(member), func(r *cluster.Record) bool { return len(r.Lineage) > 0 }):
		delete(d.groups, member)
		peerGroupTable.Delete(d.store, string(member))
	}
}

// fromSuperseded reports whether a record was published by a group that has a successor.
func (d *Directory) fromSuperseded(h cluster.Header) bool {
	return len(h.Lineage) > 0 && d.groups[h.Member].Lineage.Supersedes(replica.GroupID(h.Lineage[0]))
}
