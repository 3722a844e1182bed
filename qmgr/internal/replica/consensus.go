package replica

import (
	"context"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// messageBytes is how much of the log one message carries, unless one entry is larger. At most inflightBytes are unanswered.
	messageBytes     = 512 << 10
	inflightBytes    = 4 << 20
	inflightMessages = 256
	// maxJobs bounds the work that waits for a disk that has stopped. Further entries are ignored, and sent again.
	maxJobs = 4 * inflightMessages
)

// core is Raft on one store. If that is damaged, the node starts another core, with a new id. The node's lock guards it.
type core struct {
	node *Node
	id   raftID
	raft *raft.RawNode
	log  *raftLog
	// health ends once it must no longer be heeded.
	health context.Context
	fail   context.CancelCauseFunc

	// These are as Raft last gave them. Last is the index of its last entry, which may not be synced yet.
	leader             raftID
	vote               raftID
	term, commit, last uint64
	// lead is nil unless it is the leader.
	lead *lead

	// jobs wait for the writer. Writing says that it has some in hand, and writingTicks for how long it has had the same.
	jobs         []job
	writing      bool
	writingTicks int

	hurrying *time.Timer
	// noRoom says that it has refused a refill for want of space, and healed that no damaged store is kept for it.
	noRoom, healed bool
}

// startCore starts Raft on a log, with a new id if that has no store. The caller holds the lock.
func (n *Node) startCore(l *raftLog) {
	if l.state.ID == 0 {
		l.state.ID = newRaftID()
	}
	c := &core{node: n, id: l.state.ID, log: l, vote: l.state.Vote, term: l.state.Term, commit: l.applied, last: l.synced}
	c.health, c.fail = context.WithCancelCause(n.running)
	c.raft, _ = raft.NewRawNode(&raft.Config{ // it panics instead of returning an error
		ID: uint64(c.id), Storage: l, Applied: l.applied, AsyncStorageWrites: true,
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true, DisableProposalForwarding: true,
		MaxSizePerMsg: messageBytes, MaxInflightBytes: inflightBytes, MaxInflightMsgs: inflightMessages,
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	n.core = c
	c.watchEngine()
	c.hurry()
}

// watchEngine ends the core if the engine that it has now fails.
func (c *core) watchEngine() {
	if engine := c.log.engine; engine != nil {
		context.AfterFunc(engine.Health(), func() {
			c.node.mu.Lock()
			defer c.node.mu.Unlock()
			if c.log.engine == engine {
				c.failWith(context.Cause(engine.Health()))
			}
		})
	}
}

// failWith ends the core. The writer then refills a store that is damaged, and ends the node for any other cause.
func (c *core) failWith(cause error) {
	c.fail(cause)
	c.resign(cause.Error())
	c.leader = 0
	if c.hurrying != nil {
		c.hurrying.Stop()
	}
	signal(c.node.wakeWriter)
}

func (c *core) isAlive() bool { return c != nil && c.health.Err() == nil }

// closeStore needs no lock. The core has failed, and the writer is the caller or has stopped.
func (c *core) closeStore() error {
	if c == nil {
		return nil
	}
	c.node.reading.Lock()
	defer c.node.reading.Unlock()
	c.node.mu.Lock()
	engine := c.log.engine
	c.log.engine = nil
	c.node.mu.Unlock()
	if engine == nil {
		return nil
	}
	return engine.Close()
}

func (c *core) tick() {
	if !c.isAlive() {
		return
	}
	if c.writing {
		c.writingTicks++
	}
	if c.log.damage != nil {
		c.node.log.Error("an old entry of the log is damaged, so an instance that needs it is refilled", "cause", c.log.damage)
		c.log.damage = nil
	}
	c.raft.Tick()
	c.process()
	if c.lead != nil {
		c.lead.tick()
		c.process()
	}
	if c.isAlive() && c.log.engine != nil {
		c.log.retain(c.node.retention())
	}
}

// receive gives Raft a message from another instance.
func (c *core) receive(m *raftpb.Message) {
	switch kind := m.GetType(); {
	case !c.isAlive(), raftID(m.GetTo()) != c.id, kind == raftpb.MsgSnap, kind == raftpb.MsgProp:
	case kind == raftpb.MsgApp && len(c.jobs) >= maxJobs:
	case kind == raftpb.MsgAppResp && m.GetReject() && c.lead != nil && m.GetRejectHint() < c.lead.progress()[raftID(m.GetFrom())].Match:
		// It lacks what it has confirmed. Raft would try again without end, and the next heartbeat tells it.
	case kind == raftpb.MsgHeartbeat && m.GetCommit() > c.last:
		c.failWith(fmt.Errorf("%w: it had confirmed entry %d, and its log ends at %d, as that of an old copy would", store.ErrDamaged, m.GetCommit(), c.last))
	default:
		_ = c.raft.Step(m) // it only refuses what comes from an id that has left the group
		c.process()
	}
}

// process hands out all the work that Raft has.
func (c *core) process() {
	for c.isAlive() && c.raft.HasReady() {
		ready := c.raft.Ready()
		if c.log.failure != nil {
			c.failWith(c.log.failure)
			return
		}
		c.noteState(&ready)
		for _, m := range ready.Messages {
			switch {
			case !c.isAlive():
			case m.GetTo() == raft.LocalAppendThread:
				c.enqueue(m)
			case m.GetTo() == raft.LocalApplyThread:
				c.apply(m)
			default:
				c.send(m)
			}
		}
		if c.lead != nil {
			c.lead.noteConfirmed(ready.ReadStates)
		}
	}
}

// noteState comes before the rest of a Ready, so that a tenure has ended before another leader's entries are applied.
func (c *core) noteState(ready *raft.Ready) {
	if hard := ready.HardState; !raft.IsEmptyHardState(hard) {
		c.term, c.vote, c.commit = hard.GetTerm(), raftID(hard.GetVote()), hard.GetCommit()
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		c.last = ready.Snapshot.GetMetadata().GetIndex()
	}
	if n := len(ready.Entries); n > 0 {
		c.last = ready.Entries[n-1].GetIndex()
	}
	if ready.SoftState != nil {
		c.leader = raftID(ready.Lead)
		c.node.announceChange()
	}
	if c.lead != nil && c.lead.term != c.term {
		c.resign("another election has been held")
	} else if c.leader != c.id {
		c.resign("it has lost touch with a majority of the instances")
	}
	if c.leader == c.id && c.lead == nil {
		c.lead = newLead(c)
	}
}

func (c *core) resign(why string) {
	if c.lead != nil {
		c.lead.end(why)
		c.lead = nil
		c.node.announceChange()
	}
}

// respond delivers the messages that waited for the disk.
func (c *core) respond(responses []*raftpb.Message) {
	for _, m := range responses {
		if raftID(m.GetTo()) == c.id {
			_ = c.raft.Step(m) // a local message is never refused
		} else {
			c.send(m)
		}
	}
}

func (c *core) send(m *raftpb.Message) {
	to := c.node.otherWithID(raftID(m.GetTo()))
	switch {
	case m.GetType() == raftpb.MsgSnap && to != nil && c.lead != nil:
		c.lead.startRefill(to, raftID(m.GetTo()))
	case m.GetType() == raftpb.MsgSnap:
		c.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFailure)
	case to == nil || !to.send(m):
		c.raft.ReportUnreachable(m.GetTo())
	}
}

// apply applies entries that are committed and synced.
func (c *core) apply(m *raftpb.Message) {
	entries := m.GetEntries()
	last := entries[len(entries)-1]
	if err := c.log.engine.Apply(c.log.state.toOwn(last.GetIndex())); err != nil {
		c.failWith(err)
		return
	}
	c.log.applied = last.GetIndex()
	for _, entry := range entries {
		if entry.GetType() != raftpb.EntryConfChangeV2 {
			continue
		}
		next, err := membershipIn(entry)
		if err != nil {
			c.failWith(err)
			return
		}
		c.raft.ApplyConfChange(next.confChange())
		c.adopt(next)
	}
	c.respond(m.GetResponses())
	if c.lead != nil {
		c.lead.noteApplied(entries)
	}
}

// adopt takes up the membership of an entry that has been applied.
func (c *core) adopt(next *membership) {
	n := c.node
	if next.Format > entryFormat {
		c.failWith(fmt.Errorf("its group now writes format %d, and this siding reads format %d; use a newer siding", next.Format, entryFormat))
	}
	if was, is := c.log.membership.withID(c.id), next.withID(c.id); is != nil && is.Votes && (was == nil || !was.Votes) {
		n.log.Info("this instance has caught up, and votes", "instance", n.seat.Self)
		signal(n.wakeWriter)
	}
	c.log.membership = next
	c.remember(next)
	n.announceMove()
}

// votes reports whether it counts towards a majority, as far as it knows.
func (c *core) votes() bool {
	self := c.log.membership.withID(c.id)
	return self != nil && self.ID == c.id && self.Votes
}

// isStalled reports whether its disk has had the same write in hand for long.
func (c *core) isStalled() bool { return c.writingTicks >= 2*electionTicks }

// An instance that has no leader does not wait out the election timeout. The first by name stands at once and the
// others a moment apart, so that they seldom split the vote. That disturbs nobody who still hears from a leader.
const (
	hurryFirst    = 5 * time.Millisecond
	hurryApart    = 50 * time.Millisecond
	hurryAgain    = 150 * time.Millisecond
	hurryAttempts = 6
)

// lostLink is told that an instance has closed its link, as happens at once when its process dies.
func (c *core) lostLink(id raftID) {
	if c.isAlive() && id == c.leader && id != 0 {
		_ = c.raft.ForgetLeader() // a local message is never refused
		c.process()
		c.hurry()
	}
}

// hurry stands for election a few times, until there is a leader.
func (c *core) hurry() {
	if !c.isAlive() || c.leader != 0 || !c.votes() {
		return
	}
	n := c.node
	ahead := slices.DeleteFunc(slices.Clone(c.log.membership.Members), func(m member) bool {
		return m.Name >= n.seat.Self || !m.Votes || !n.others[m.Name].isHeard()
	})
	c.standAfter(hurryFirst+time.Duration(len(ahead))*hurryApart, hurryAttempts)
}

func (c *core) standAfter(delay time.Duration, attempts int) {
	if c.hurrying != nil {
		c.hurrying.Stop()
	}
	term := c.term
	c.hurrying = time.AfterFunc(delay, func() {
		c.node.mu.Lock()
		defer c.node.mu.Unlock()
		if !c.isAlive() || c.leader != 0 || attempts == 0 {
			return
		}
		// A new term, or a vote that is on its way to the disk, means that an election is under way.
		if c.term == term && !c.writing {
			_ = c.raft.Campaign() // a local message is never refused
			c.process()
		}
		if c.isAlive() {
			c.standAfter(hurryAgain, attempts-1)
		}
	})
}
