package replica

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// leaseTime is how long after a majority has answered it the active instance may deliver. No election times out that soon.
	leaseTime = electionTime - tickTime

	// An instance is in sync if it has all that was committed inSyncTicks ago, and has caught up if it has that of caughtUpTicks ago.
	inSyncTicks   = 10
	caughtUpTicks = 2

	// retainBytes is how much log is kept for an instance that lags, and refillRetainBytes for one that is being refilled or is catching up.
	retainBytes       = 512 << 20
	refillRetainBytes = 8 << 30
)

// lead is one term as Raft's leader. The node's lock guards it.
type lead struct {
	*core
	term uint64
	// lasting ends with it.
	lasting context.Context
	cancel  context.CancelFunc

	// established says that an entry of its term has been applied, and with it all that its predecessors committed.
	established bool
	// awaits is the index of the last entry that an earlier tenure of this term proposed.
	awaits uint64
	// changing says that a change of membership is under way.
	changing bool
	// asked and confirmed are times since the node's start: when it last asked a majority
	// whether it leads, and when it had asked for the latest answer.
	asked, confirmed time.Duration
	// commits has the commit index at each of the last ticks, newest first.
	commits [inSyncTicks]uint64

	// successor is who it is handing over to, or nil. Transferring says that Raft has been told.
	successor    *member
	transferring bool
	refills      map[string]*outgoingRefill
	// changedAt is when it was established, or last applied a change of the membership.
	changedAt time.Time
}

func newLead(c *core) *lead {
	l := &lead{core: c, term: c.term, refills: map[string]*outgoingRefill{}}
	l.lasting, l.cancel = context.WithCancel(c.health)
	for i := range l.commits {
		l.commits[i] = c.commit
	}
	return l
}

func (l *lead) end(why string) {
	l.cancel()
	l.node.tenure.depose(why)
}

// mayServe reports whether a queue manager may be opened on the store.
func (c *core) mayServe() bool {
	return c.isAlive() && c.lead != nil && c.lead.established && c.lead.successor == nil &&
		c.log.applied >= c.lead.awaits && c.log.membership.Serving && !c.isStalled()
}

func (l *lead) tick() {
	copy(l.commits[1:], l.commits[:])
	l.commits[0] = l.commit
	if !l.established {
		return
	}
	l.ask()
	l.changeMembership()
	l.reviewHandover()
	if t := l.node.tenure; t != nil {
		t.groupSpare.Store(l.groupSpare())
	}
}

// ask asks a majority whether it still leads, and returns the time that noteConfirmed will then have reached.
func (l *lead) ask() time.Duration {
	l.asked = max(l.asked+1, time.Since(l.node.started))
	l.raft.ReadIndex(binary.BigEndian.AppendUint64(nil, uint64(l.asked)))
	return l.asked
}

// noteConfirmed goes by when the question was asked, since an instance that was frozen finds old answers waiting.
func (l *lead) noteConfirmed(answers []raft.ReadState) {
	for _, answer := range answers {
		l.confirmed = max(l.confirmed, time.Duration(binary.BigEndian.Uint64(answer.RequestCtx)))
	}
	if t := l.node.tenure; t != nil && t.lead == l && len(answers) > 0 {
		t.renewLease()
	}
}

func (l *lead) noteApplied(entries []*raftpb.Entry) {
	if t := l.node.tenure; t != nil {
		signal(t.progressed)
	}
	changed := slices.ContainsFunc(entries, func(e *raftpb.Entry) bool { return e.GetType() == raftpb.EntryConfChangeV2 })
	if changed {
		l.changing = false
	}
	if !l.established && entries[len(entries)-1].GetTerm() == l.term {
		l.established, changed = true, true
	}
	if changed {
		l.changedAt = time.Now()
		l.ask() // its heartbeats also tell the others of the commit
		l.changeMembership()
		l.node.announceChange()
	}
}

// progress returns what Raft knows of each id in the group.
func (l *lead) progress() map[raftID]tracker.Progress {
	all := map[raftID]tracker.Progress{}
	l.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { all[raftID(id)] = p })
	return all
}

// changeMembership proposes the next step, if there is one.
func (l *lead) changeMembership() {
	if !l.established || l.changing || l.successor != nil {
		return
	}
	n, progress := l.node, l.progress()
	applicants := map[string]applicant{n.seat.Self: {ID: l.id, About: n.about()}}
	for name, o := range n.others {
		if r := o.freshReport(); r != nil && r.ID != 0 && o.hello.About.Format >= l.log.membership.Format {
			// A report from before the membership may be that of a process that has since died, and been replaced in it.
			if m := l.log.membership.named(name); m != nil && m.ID != 0 && m.ID != r.ID && o.heardAt.Before(l.changedAt) {
				continue
			}
			p := progress[r.ID]
			applicants[name] = applicant{
				ID: r.ID, About: o.hello.About, Empty: r.Holds == holdsNothing || r.Holds == holdsLost,
				CaughtUp: p.State == tracker.StateReplicate && p.Match >= max(1, l.commits[caughtUpTicks-1]),
			}
		}
	}
	if next := l.log.membership.next(applicants); next != nil {
		l.changing = l.raft.ProposeConfChange(next.confChange()) == nil
	}
}

// standings says how each instance is doing.
func (l *lead) standings() (all []standing) {
	n, progress := l.node, l.progress()
	for _, m := range l.log.membership.Members {
		p := progress[m.ID]
		s := standing{Name: m.Name, ID: m.ID, Synced: p.Match, Needs: max(p.Match, p.PendingSnapshot), Heard: true, Stalled: l.isStalled()}
		if o := n.others[m.Name]; o != nil {
			r := o.freshReport()
			s.Heard, s.Stalled = r != nil && o.isLinked(), r != nil && r.Stalled
			// It may have come back with another store.
			s.InSync = s.Heard && r.ID == m.ID
		} else {
			s.InSync = true
		}
		s.InSync = s.InSync && m.Votes && !s.Stalled && p.Match >= l.commits[inSyncTicks-1]
		if p.Match < l.log.synced {
			s.BacklogBytes = l.log.bytesAfter(p.Match)
		}
		all = append(all, s)
	}
	l.holdBackNewVoters(all)
	return all
}

// holdBackNewVoters keeps an instance from being in sync until all that are would count its vote after a restart.
// Until then, the loss of another store could leave no majority.
func (l *lead) holdBackNewVoters(all []standing) {
	for _, witness := range slices.Clone(all) {
		voters := l.log.remembered.confState().Voters
		if r := l.node.others[witness.Name].freshReport(); r != nil {
			voters = r.Voters
		}
		for i := range all {
			if witness.InSync && !slices.Contains(voters, uint64(all[i].ID)) {
				all[i].InSync = false
			}
		}
	}
}

// groupSpare is the most that a majority of the instances that it hears from has room for.
func (l *lead) groupSpare() int64 {
	spares := []int64{l.log.engine.Spare()}
	for _, m := range l.log.membership.Members {
		// One that was between two stores when it reported has measured nothing.
		if r := l.node.others[m.Name].freshReport(); r != nil && m.Votes && r.ID == m.ID && r.Holds == holdsGroup && r.Refill == nil {
			spares = append(spares, r.Spare)
		}
	}
	slices.Sort(spares)
	// With no majority at all, puts are not refused: they wait, and fail when the lead ends.
	return spares[max(0, len(spares)-(len(l.log.membership.confState().Voters)/2+1))]
}

// retention returns after which index, and up to how many bytes, the log is kept for the instances that lag.
// A replica keeps what the active one does, since it may have to take over.
func (n *Node) retention() (after uint64, bytes int64) {
	standings := n.standings()
	if standings == nil {
		return 0, retainBytes
	}
	after, bytes = n.core.log.applied, retainBytes
	for _, s := range standings {
		if s.ID != 0 {
			after = min(after, s.Needs)
		}
		if s.ID != 0 && s.Heard && !s.InSync && !s.Stalled && s.Needs > 0 && n.core.lead != nil {
			bytes = refillRetainBytes
		}
	}
	return after, bytes
}
