package member

import (
	"fmt"
	"net/netip"
	"reflect"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// A member that the CHLAUTH rules block keeps its name and its receivers here, so that
// it can be shown, removed, and dialled to learn whether it has a new certificate. Its
// queues are dropped, and no version of its record is taken or passed on.
//
// A record cannot say what certificate its owner has, since the owner could lie. So each
// queue manager judges by what it has seen itself, and by name, which a certificate proves.

const sightingTable store.Table[sighting] = "sighting"

// sighting is how a member last appeared on a connection with this queue manager.
type sighting struct {
	Certificate *auth.Certificate
	// Former is the one that it had before, which a thief may still have.
	Former *auth.Certificate `json:",omitempty"`
	// AnswersAt and CallsFrom may differ, and either may be unknown.
	AnswersAt, CallsFrom netip.Addr `json:",omitzero"`
}

// Answered notes who answered at a member's address, and reports whether that has blocked or unblocked it.
func (d *Directory) Answered(peer auth.Caller) bool {
	seen := d.sightings[peer.Manager]
	seen.Certificate, seen.AnswersAt = peer.Certificate, peer.Address
	return d.noteSighting(peer.Manager, seen)
}

// Called is as Answered, for a member that has called in. Give it only callers that were
// admitted, or the thief of a revoked certificate could have its rightful owner blocked.
func (d *Directory) Called(peer auth.Caller) bool {
	seen := d.sightings[peer.Manager]
	seen.Certificate, seen.CallsFrom = peer.Certificate, peer.Address
	return d.noteSighting(peer.Manager, seen)
}

func (d *Directory) noteSighting(name string, seen sighting) bool {
	if name == d.name || reflect.DeepEqual(seen, d.sightings[name]) {
		return false
	}
	if old := d.sightings[name].Certificate; old != nil && old.Serial() != seen.Certificate.Serial() {
		seen.Former = old
	}
	d.sightings[name] = seen
	sightingTable.Save(d.store, name, seen)
	d.store.Commit()
	changed := d.updateBlock(name)
	if changed {
		d.announceChange()
	}
	return changed
}

// RulesChanged blocks and unblocks members by the policy now in force.
func (d *Directory) RulesChanged() {
	recorded := map[string]bool{}
	for _, r := range d.records {
		recorded[r.Name] = true
	}
	// One that has just connected has yet to send its record.
	for p := range d.peers {
		recorded[p.name] = true
	}
	changed := false
	for name := range d.sightings {
		if recorded[name] {
			changed = d.updateBlock(name) || changed
			continue
		}
		delete(d.sightings, name)
		delete(d.blocked, name)
		sightingTable.Delete(d.store, name)
	}
	if changed {
		d.announceChange()
	}
}

// blockCause says why the rules block a member, if they do.
func (d *Directory) blockCause(name string) error {
	seen := d.sightings[name]
	for _, address := range []netip.Addr{seen.AnswersAt, seen.CallsFrom} {
		if !address.IsValid() {
			continue
		}
		if err := d.policy().CheckMember(auth.Caller{Manager: name, Address: address, Certificate: seen.Certificate}); err != nil {
			return fmt.Errorf("%s is shut out of the cluster here: %w", name, err)
		}
	}
	return nil
}

// updateBlock applies the rules to a member again, and reports whether the outcome has changed.
func (d *Directory) updateBlock(name string) bool {
	wasBlocked, cause := d.blocked[name] != nil, d.blockCause(name)
	d.blocked[name] = cause
	switch {
	case wasBlocked == (cause != nil):
		return false
	case wasBlocked:
		d.log.Info("member is no longer blocked", "member", name)
		// Each peer assumes that what it sent of this member was kept. A summary corrects that.
		for p := range d.peers {
			p.sendSummary(false)
		}
	default:
		d.log.Warn("member blocked, and its queues dropped", "member", name, "cause", cause)
		d.dropQueues(name)
	}
	return true
}

// dropQueues cuts a member's records down to stubs with no queues. Any
// version that the member has published replaces a stub.
func (d *Directory) dropQueues(name string) {
	for k, r := range d.refused {
		if r.Name == name {
			delete(d.refused, k)
		}
	}
	for _, r := range d.records {
		if r.Name == name && !r.Removed {
			stub := &cluster.Record{Header: r.Header, Queues: map[string]cluster.Queue{}}
			stub.Version, stub.Repository = 0, false
			d.put(stub)
		}
	}
}

// isStub reports whether a record has lost its queues to a block, and not been replaced since.
func isStub(r *cluster.Record) bool { return r.Version == 0 && r.Joined != 0 && !r.Removed }

// ignores reports whether a change comes from a blocked member, under its own name or another. A
// removal is never ignored, so that RESET CLUSTER works on such a member.
func (d *Directory) ignores(change cluster.Change) bool {
	if change.Removed {
		return false
	}
	old := d.records[change.Key]
	return d.blocked[change.Name] != nil || old != nil && d.blocked[old.Name] != nil
}

// Blocked says why the member of that name is shut out, or is nil.
func (d *Directory) Blocked(name string) error { return d.blocked[name] }

// MustDial reports whether a member is to be dialled even with no message for it: to learn
// whether the rules block it, or still do, or to fetch the record that a block has dropped.
func (d *Directory) MustDial(r *cluster.Record) bool {
	_, seen := d.sightings[r.Name]
	return d.blocked[r.Name] != nil || isStub(r) || !seen && d.policy().BlocksPeers()
}
