package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// holds says what this instance has on its disk. The caller holds the lock.
func (n *Node) holds() holding {
	switch {
	case n.core == nil:
		return holdsStore
	case n.core.log.membership != nil:
		return holdsGroup
	case n.joined:
		return holdsLost
	}
	return holdsNothing
}

func (n *Node) ownReport() report {
	r := report{Holds: n.holds(), Active: n.isActive()}
	c := n.core
	if !c.isAlive() {
		return r
	}
	r.ID, r.Lineage, r.Stalled, r.NoRoom = c.id, c.log.membership.lineage(), c.isStalled(), c.noRoom
	r.Term, r.Synced, r.Applied = c.term, c.log.synced, c.log.applied
	r.Voters = c.log.remembered.confState().Voters
	if c.log.engine != nil {
		r.Spare = c.log.engine.Spare()
	}
	if n.refill != nil {
		r.Refill = new(n.refill.progress)
	}
	if c.lead != nil && c.lead.established {
		r.Standings = c.lead.standings()
	}
	return r
}

func (n *Node) isActive() bool { return n.tenure != nil && n.tenure.health.Err() == nil }

func (n *Node) sendReports() {
	own := n.ownReport()
	n.noteInSync(own.Standings)
	f := jsonFrame(reportFrame, own)
	for _, o := range n.others {
		o.sendFrame(f)
	}
}

func (n *Node) noteInSync(standings []standing) {
	for _, s := range standings {
		if s.InSync {
			n.inSyncAt[s.Name] = time.Now()
		}
	}
}

// takeReport acts on what another instance says of itself. The caller holds the lock.
func (n *Node) takeReport(o *other, r *report) {
	before := o.report
	o.report = r
	n.noteInSync(r.Standings)
	if r.Holds == holdsStore && n.core == nil && o.clashedAt.IsZero() {
		o.clashedAt = time.Now()
	}
	if before == nil || before.Active != r.Active || before.Holds != r.Holds {
		n.reviewMeeting()
		n.announceChange()
	}
	c := n.core
	if !c.isAlive() || c.log.membership == nil {
		return
	}
	own := c.log.membership.Lineage.Current()
	i := slices.IndexFunc(r.Standings, func(s standing) bool { return s.Name == n.seat.Self })
	switch {
	case r.Lineage.Supersedes(own):
		n.fail(supersededError{n.config.QueueManager, r.Lineage.Current()})
	case i >= 0 && r.Lineage.Current() == own && r.Applied >= c.log.applied && r.Standings[i].ID != c.id:
		c.failWith(fmt.Errorf("%w: it is an old copy, and another store has since taken its place in the group", store.ErrDamaged))
	case c.lead != nil && (before == nil || before.ID != r.ID):
		c.lead.changeMembership()
		c.process()
	}
}

// reviewMeeting acts for an instance that has never been in a group: it founds one, or gives up if it cannot ever join. The caller holds the lock.
func (n *Node) reviewMeeting() {
	if n.joined {
		return
	}
	if err := n.obstacle(); err != nil {
		n.fail(err)
	} else if n.mayFound() {
		signal(n.wakeWriter)
	}
}

// obstacle returns why this instance, which has never been in a group, must not go on.
func (n *Node) obstacle() error {
	var refusals []error
	isAccepted := false
	for _, name := range slices.Sorted(maps.Keys(n.others)) {
		o := n.others[name]
		isAccepted = isAccepted || o.isLinked()
		if o.problem != nil {
			refusals = append(refusals, fmt.Errorf("instance %s: %w", name, o.problem))
		}
		// It stays for a moment, so that the other hears of the clash too.
		if !o.clashedAt.IsZero() && time.Since(o.clashedAt) > 3*tickTime {
			return fmt.Errorf("instances %s and %s each have a store, and only one may bring one to a new group; on the host of the one that is not wanted, run: siding delete %s",
				n.seat.Self, name, n.config.QueueManager)
		}
		if r := o.freshReport(); r != nil && r.Holds == holdsGroup && n.core == nil {
			return fmt.Errorf("it has a store of its own, and instance %s is in a group already; to join that, run siding delete %s here; to replace it with this store, stop the others and run that there",
				name, n.config.QueueManager)
		}
	}
	// One that two others refuse, and none accepts, is the one at fault. The rest wait for it to be put right.
	if len(refusals) >= 2 && !isAccepted {
		return errors.Join(refusals...)
	}
	return nil
}

// mayFound reports whether this instance has met all the others, and it falls to this one to found the group. The caller holds the lock.
func (n *Node) mayFound() bool {
	bringsStore := n.core == nil
	if n.joined || n.refill != nil || !bringsStore && n.seat.Instances[0].Name != n.seat.Self {
		return false
	}
	for _, o := range n.others {
		r := o.freshReport()
		// One that is being refilled is about to hold an earlier group's store, under the id by which a new group would know it.
		if r == nil || !o.isLinked() || !o.clashedAt.IsZero() || r.Refill != nil {
			return false
		}
		// A store that is brought, such as a restored one, may also take the place of a group that has lost all its stores.
		if r.Holds != holdsNothing && (r.Holds != holdsLost || !bringsStore) {
			return false
		}
	}
	return true
}

// found makes the live store, or a new one, that of a group in which only this instance votes as yet. It is for the writer.
func (n *Node) found(empty *core) error {
	n.mu.Lock()
	n.joined = true
	self, seat := member{Name: n.seat.Self, About: n.about()}, n.seat
	n.mu.Unlock()
	m := &membership{}
	for _, name := range seat.Instances.Names() {
		m.Members = append(m.Members, member{Name: name})
	}
	state, err := foundGroup(n.running, n.disk, m, self)
	if err != nil {
		return fmt.Errorf("found a group: %w", err)
	}
	log, err := openLog(n.disk, state)
	if err != nil {
		return err
	}
	n.log.Info("this instance has founded a group, which is served once every instance votes", "group", m.Lineage.Current())
	n.mu.Lock()
	defer n.mu.Unlock()
	if empty != nil {
		empty.failWith(errors.New("it has founded a group"))
	}
	n.seatIsStale = true
	n.startCore(log)
	return nil
}

// foundGroup gives the live store a new group id and a membership, in which one instance is the only voter.
func foundGroup(ctx context.Context, disk Disk, m *membership, self member) (*raftState, error) {
	self.ID, self.Votes = newRaftID(), true
	*m.named(self.Name) = self
	last, err := beginLineage(ctx, disk, func(lineage Lineage, index uint64) []store.RecordChange {
		m.Lineage, m.FormedAt, m.FormedIndex, m.Format = lineage, time.Now(), index, entryFormat
		return []store.RecordChange{{Name: membershipRecord, Value: m.encode()}}
	})
	if err != nil {
		return nil, err
	}
	// Until this is saved, the store is one that is in no group.
	state := newRaftState(self.ID, last, 1, last)
	return state, saveNote(disk, Live, state)
}

// beginLineage applies the whole log of the live store, and commits a new group id with the records that go with it. It returns that entry's index.
func beginLineage(ctx context.Context, disk Disk, records func(next Lineage, index uint64) []store.RecordChange) (index uint64, err error) {
	engine, err := disk.Open(Live, wholeLog)
	if err != nil {
		return 0, err
	}
	var lineage Lineage
	if err = LineageTable.Read(engine, "", func(_ string, stored Lineage) { lineage = stored }); err == nil {
		lineage, index = lineage.Next(), engine.Last()+1
		batch := store.Batch{Records: append(records(lineage, index), store.RecordChange{Name: LineageTable.RecordName(""), Value: lineage.encode()})}
		err = engine.Append(ctx, &batch)
	}
	return index, errors.Join(err, engine.Close())
}
