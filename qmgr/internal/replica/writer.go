package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
)

// job is what Raft needs on disk, and the messages that wait for that.
type job struct {
	// refill, unless it is nil, has the snapshot that comes before the entries.
	refill       *incomingRefill
	entries      []*raftpb.Entry
	term, commit uint64
	vote         raftID
	responses    []*raftpb.Message
	// adopted, unless it is nil, is a membership that commit covers, and for whose sake that is saved.
	adopted *membership
}

// enqueue gives the writer a MsgStorageAppend.
func (c *core) enqueue(m *raftpb.Message) {
	j := job{entries: m.GetEntries(), term: c.term, commit: c.commit, vote: c.vote, responses: m.GetResponses()}
	if !raft.IsEmptySnap(m.GetSnapshot()) {
		j.refill = c.node.refill
		j.refill.accepted = true
	}
	// A commit index alone is not worth a write.
	isIdle := !c.writing && len(c.jobs) == 0
	if isIdle && j.refill == nil && len(j.entries) == 0 && j.term == c.log.state.Term && j.vote == c.log.state.Vote {
		c.respond(j.responses)
		return
	}
	c.jobs = append(c.jobs, j)
	signal(c.node.wakeWriter)
}

// remember has the commit index saved once a change of membership is applied. Otherwise a restart would
// go back to the voters before it, and an instance that had replaced one of them would not count.
func (c *core) remember(adopted *membership) {
	c.jobs = append(c.jobs, job{term: c.term, commit: c.commit, vote: c.vote, adopted: adopted})
	signal(c.node.wakeWriter)
}

// writeUntilStopped makes every change to the live store, and to the notes.
func (n *Node) writeUntilStopped() {
	signal(n.wakeWriter)
	for {
		select {
		case <-n.wakeWriter:
			if err := n.write(); err != nil && n.running.Err() == nil {
				n.fail(err)
			}
		case <-n.running.Done():
			return
		}
	}
}

// write does what is due. An error is final.
func (n *Node) write() error {
	n.mu.Lock()
	c, founds := n.core, n.mayFound()
	var jobs []job
	if c.isAlive() {
		jobs, c.jobs = c.jobs, nil
		c.writing = len(jobs) > 0
	}
	n.mu.Unlock()

	var err error
	switch {
	case founds:
		err = n.found(c)
	case len(jobs) > 0:
		c.writeJobs(jobs)
	case c != nil && !c.isAlive():
		err = n.replaceCore(c)
	}
	if err != nil {
		return err
	}
	return n.keepHouse()
}

// writeJobs writes them with one sync, and then answers them.
func (c *core) writeJobs(jobs []job) {
	// Only the writer changes the log's engine and state, so it may read them without the lock.
	state := c.log.state
	var err error
	for i := 0; i < len(jobs) && err == nil; i++ {
		if jobs[i].refill != nil {
			// The entries of the jobs before it go with the store that it replaces.
			for before := range i {
				jobs[before].entries, jobs[before].adopted = nil, nil
			}
			state, err = c.installRefill(&jobs[i])
		}
		if err == nil {
			err = c.writeEntries(&jobs[i], &state)
		}
	}
	if err == nil && c.log.engine != nil {
		err = c.log.engine.Sync()
	}

	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	c.writing, c.writingTicks = false, 0
	if err != nil {
		c.failWith(err)
	}
	if !c.isAlive() {
		return
	}
	c.log.state = state
	for _, j := range jobs {
		c.log.noteSynced(j.entries)
		c.log.remembered = cmp.Or(j.adopted, c.log.remembered)
	}
	for _, j := range jobs {
		c.respond(j.responses)
	}
	c.process()
}

// writeEntries cuts off what the entries replace, then saves the state if that is due, and then writes them.
// In that order, the state never gives an entry on disk a wrong term, nor calls a wrong one committed.
func (c *core) writeEntries(j *job, state *raftState) error {
	engine, before := c.log.engine, *state
	state.Term, state.Vote = j.term, j.vote
	if engine == nil {
		return nil // with no store it has no vote to remember
	}
	isDue := state.Term != before.Term || state.Vote != before.Vote || j.adopted != nil
	if len(j.entries) > 0 {
		last := j.entries[0].GetIndex() - 1
		if state.toOwn(last) < engine.Last() {
			if err := engine.Truncate(state.toOwn(last)); err != nil {
				return err
			}
			state.Terms = state.Terms.between(0, last)
		}
	}
	for _, entry := range j.entries {
		state.Terms = state.Terms.with(entry.GetIndex(), entry.GetTerm())
		// Raft is safe only if a restart forgets at most one change of configuration.
		isDue = isDue || entry.GetType() == raftpb.EntryConfChangeV2
	}
	if isDue || !slices.Equal(state.Terms, before.Terms) {
		state.Commit = j.commit
		state.Terms = state.Terms.between(state.toRaft(max(engine.First()-1, state.toOwn(state.Base))), 1<<64-1)
		if err := saveNoteOnceThereIsRoom(c.health, c.node.disk, Live, state); err != nil {
			return err
		}
	}
	for _, entry := range j.entries {
		stored, err := toStored(entry)
		if err == nil {
			err = engine.Write(c.health, stored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitTenureEnd returns once no queue manager reads the store.
func (n *Node) awaitTenureEnd() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.await(context.Background(), func() bool { return n.tenure == nil })
}

// retireStore closes a store that is about to be moved. It has nothing more to lose, unless it cannot be closed at all.
func (c *core) retireStore() error {
	if err := c.node.awaitTenureEnd(); err != nil {
		return err
	}
	if err := c.closeStore(); errors.Is(err, local.ErrLeftOpen) {
		return err
	}
	return nil
}

// replaceCore sets a damaged store aside, and starts again with none. It returns any other cause of the core's end.
func (n *Node) replaceCore(c *core) error {
	cause := context.Cause(c.health)
	if !errors.Is(cause, store.ErrDamaged) {
		return cause
	}
	if err := c.retireStore(); err != nil {
		return fmt.Errorf("%w; and the store cannot be closed: %s", cause, err.Error())
	}
	if err := n.setAside(cause); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.startCore(&raftLog{})
	return nil
}

// setAside keeps the live store, which is closed, until another has taken its place.
func (n *Node) setAside(damage error) error {
	n.log.Error("this instance gives up its store, and will be refilled by the others", "cause", damage, "kept_in", Damaged)
	n.mu.Lock()
	n.joined = true
	seat := n.seat
	n.mu.Unlock()
	// The seat keeps an instance that has lost its store from founding an empty group.
	if err := saveNoteOnceThereIsRoom(n.running, n.disk, Home, &seat); err != nil || !n.disk.Has(Live) {
		return err
	}
	if err := n.disk.Remove(Damaged); err != nil {
		return err
	}
	return n.disk.Move(Live, Damaged)
}

// keepHouse saves a seat that has changed, and deletes a damaged store once its successor votes.
func (n *Node) keepHouse() error {
	n.mu.Lock()
	seat, isStale := n.seat, n.seatIsStale
	n.seatIsStale = false
	c := n.core
	isHealed := c.isAlive() && c.votes() && !c.healed
	if isHealed {
		c.healed = true
	}
	n.mu.Unlock()
	if isStale {
		if err := saveNoteOnceThereIsRoom(n.running, n.disk, Home, &seat); err != nil {
			return err
		}
	}
	if isHealed {
		return n.disk.Remove(Damaged)
	}
	return nil
}
