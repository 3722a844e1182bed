package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// refillSilence is how long either end of a refill waits for the other, whose disk may be busy.
	refillSilence = 30 * time.Second
	// The pause after a refill that failed grows from refillPauseFirst to refillPauseMost.
	refillPauseFirst = 200 * time.Millisecond
	refillPauseMost  = 30 * time.Second
)

// outgoingRefill is the leader's attempts to refill one store. The node's lock guards it.
type outgoingRefill struct {
	id      raftID
	running bool
	cancel  context.CancelFunc
	pause   time.Duration
}

// startRefill streams the store, as it is now, in place of the snapshot that Raft would send.
func (l *lead) startRefill(to *other, id raftID) {
	n, attempts := l.node, l.refills[to.name]
	if attempts == nil || attempts.id != id {
		if attempts != nil {
			attempts.cancel()
		}
		attempts = &outgoingRefill{id: id, cancel: func() {}}
		l.refills[to.name] = attempts
	}
	if attempts.running {
		return
	}
	header := snapshotHeader{From: l.id, To: id, Term: l.term, Index: l.log.applied, LastTerm: l.log.state.Terms.at(l.log.applied), Membership: l.log.membership}
	export, err := l.log.engine.Export()
	if err != nil {
		l.failWith(err)
		return
	}
	ctx, cancel := context.WithCancel(l.lasting)
	attempts.running, attempts.cancel = true, cancel
	n.log.Info("refilling another instance", "instance", to.name, "index", header.Index)
	n.workers.Go(func() {
		defer cancel()
		err := n.sendRefill(ctx, to, header, export)
		export.Close()
		l.endRefill(ctx, to.name, attempts, err)
	})
}

// abandonRefill is for an instance that has started again. If its host lost power, the old connection would stay silent for refillSilence.
func (l *lead) abandonRefill(name string) {
	if attempts := l.refills[name]; attempts != nil && attempts.running {
		attempts.cancel()
		delete(l.refills, name)
		l.raft.ReportSnapshot(uint64(attempts.id), raft.SnapshotFailure)
	}
}

// endRefill tells Raft how a refill went, after a pause if it failed. It takes the lock.
func (l *lead) endRefill(ctx context.Context, name string, attempts *outgoingRefill, err error) {
	n, status := l.node, raft.SnapshotFinish
	n.mu.Lock()
	defer n.mu.Unlock()
	if errors.Is(err, store.ErrDamaged) && ctx.Err() == nil {
		l.failWith(err)
	} else if err != nil && ctx.Err() == nil {
		n.log.Warn("the refill of another instance has failed, and will be tried again", "instance", name, "cause", err)
		status, attempts.pause = raft.SnapshotFailure, min(max(2*attempts.pause, refillPauseFirst), refillPauseMost)
		until := time.Now().Add(attempts.pause)
		_ = n.await(ctx, func() bool { return !time.Now().Before(until) }) // what follows looks at ctx
	}
	attempts.running = false
	if ctx.Err() == nil {
		l.raft.ReportSnapshot(uint64(attempts.id), status)
		l.process()
	}
}

func (n *Node) sendRefill(ctx context.Context, to *other, header snapshotHeader, export store.Export) error {
	extent, err := export.Extent()
	if err != nil {
		return err
	}
	c, err := n.dial(ctx, to, true)
	if err != nil {
		return err
	}
	defer c.close()
	c.conn.patience, header.Bytes = refillSilence, int64(extent.Bytes)
	if err := c.ask(jsonFrame(snapshotFrame, header)); err != nil {
		return err
	}
	pace := n.newPace()
	err = store.ExportBatches(export, extent.LastID, func(b *store.Batch) error {
		if err := c.send(frame{batchFrame, b.Entry()}); err != nil {
			return err
		}
		return pace.rest(ctx)
	})
	if err != nil {
		return err
	}
	return c.ask(frame{kind: batchFrame})
}

// ask sends a frame, and returns the refusal in the verdict that answers it.
func (c *connection) ask(f frame) error {
	if err := c.send(f); err != nil {
		return err
	}
	answer, err := receive[verdict](c.stream, verdictFrame)
	if err == nil && answer.Refusal != "" {
		return errors.New(answer.Refusal)
	}
	return err
}

// pace leaves the disks and the processors to the traffic for part of the time, while there is any.
type pace struct {
	node    *Node
	since   time.Time
	applied uint64
}

const (
	// restFactor is how many times as long as it has worked a refill rests, and longestRest bounds one rest.
	restFactor  = 2
	longestRest = time.Second
)

func (n *Node) newPace() *pace { return &pace{node: n, since: time.Now()} }

func (p *pace) rest(ctx context.Context) error {
	p.node.mu.Lock()
	applied := p.node.core.log.applied
	p.node.mu.Unlock()
	if isBusy := applied != p.applied && p.applied != 0; isBusy {
		select {
		case <-time.After(min(restFactor*time.Since(p.since), longestRest)):
		case <-ctx.Done():
		}
	}
	p.since, p.applied = time.Now(), applied
	return ctx.Err()
}

// incomingRefill is a snapshot that is arriving in the Draft slot. The node's lock guards it.
type incomingRefill struct {
	header   snapshotHeader
	progress Refill
	// cancel abandons it, unless Raft has accepted it.
	cancel context.CancelFunc
	// last is the index of the last entry in the draft's own log.
	last                uint64
	accepted, installed bool
}

// receiveRefill takes a snapshot, and answers once it is installed.
func (n *Node) receiveRefill(c *connection) {
	c.conn.patience = refillSilence
	header, err := receive[snapshotHeader](c.stream, snapshotFrame)
	if err != nil {
		return
	}
	var answer verdict
	if err := n.takeRefill(c, header); err != nil {
		answer.Refusal = err.Error()
	}
	_ = c.send(jsonFrame(verdictFrame, answer)) // the sender tries again if it does not hear
}

func (n *Node) takeRefill(c *connection, header snapshotHeader) error {
	ctx, cancel := context.WithCancel(n.running)
	defer cancel()
	defer context.AfterFunc(ctx, c.close)()
	refill := &incomingRefill{header: header, progress: Refill{TotalBytes: header.Bytes}, cancel: cancel}
	core, err := n.beginRefill(refill)
	if err != nil {
		return err
	}
	err = n.fillDraft(ctx, c, core, refill)

	n.mu.Lock()
	if err == nil && core.isAlive() {
		_ = core.raft.Step(&raftpb.Message{ // it is neither a local message nor a response
			Type: raftpb.MsgSnap.Enum(), From: new(uint64(header.From)), To: new(uint64(header.To)), Term: new(header.Term),
			Snapshot: snapshotAt(header.Index, header.LastTerm, header.Membership),
		})
		core.process()
	}
	// Raft passes over a snapshot that it has no need of.
	if refill.accepted {
		err = n.await(context.Background(), func() bool { return refill.installed || !core.isAlive() && !core.writing })
	}
	n.mu.Unlock()
	if !refill.accepted || err == nil {
		err = errors.Join(err, removeDraft(n.disk))
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	n.refill = nil
	n.announceChange()
	return err
}

// beginRefill makes a refill the one in hand, in place of any other, and returns the core that it is for.
func (n *Node) beginRefill(refill *incomingRefill) (*core, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	isWanted := func() bool {
		c := n.core
		return c.isAlive() && c.id == refill.header.To && refill.header.Term >= c.term && refill.header.Membership != nil
	}
	if isWanted() && n.refill != nil {
		n.refill.cancel()
		if err := n.await(n.running, func() bool { return n.refill == nil }); err != nil {
			return nil, err
		}
	}
	if !isWanted() {
		return nil, errors.New("the snapshot is for another store, or from an earlier term")
	}
	n.refill = refill
	n.log.Info("this instance is being refilled", "bytes", refill.header.Bytes)
	return n.core, nil
}

// fillDraft leaves the draft whole and closed, unless it fails.
func (n *Node) fillDraft(ctx context.Context, c *connection, core *core, refill *incomingRefill) (err error) {
	if err := removeDraft(n.disk); err != nil {
		return err
	}
	draft, err := n.disk.Open(Draft, 0)
	if err != nil {
		return err
	}
	defer func() {
		refill.last = draft.Last()
		err = errors.Join(err, draft.Close())
	}()
	hasRoom := draft.HasRoom(refill.header.Bytes)
	n.mu.Lock()
	core.noRoom = !hasRoom
	n.mu.Unlock()
	if !hasRoom {
		return fmt.Errorf("its disk has no room for %d MiB more; free some space there", refill.header.Bytes>>20+1)
	}
	if err := c.send(jsonFrame(verdictFrame, verdict{})); err != nil {
		return err
	}
	for {
		f, err := c.read(maxFrameBytes)
		if err != nil || len(f.content) == 0 {
			return err
		}
		batch, err := store.Entry(f.content).Batch()
		if err == nil {
			err = draft.Append(ctx, batch)
		}
		if err != nil {
			return err
		}
		n.mu.Lock()
		for _, change := range batch.Messages {
			refill.progress.DoneBytes = min(refill.progress.TotalBytes, refill.progress.DoneBytes+int64(len(change.Data)))
		}
		n.mu.Unlock()
	}
}

// installRefill puts the draft in place of the live store, and returns its state. It is for the writer.
func (c *core) installRefill(j *job) (raftState, error) {
	n, header := c.node, j.refill.header
	state := newRaftState(c.id, header.Index, header.LastTerm, j.refill.last)
	state.Term, state.Vote = j.term, j.vote
	if err := c.retireStore(); err != nil {
		return raftState{}, err
	}
	if err := install(n.disk, state); err != nil {
		return raftState{}, fmt.Errorf("install a snapshot: %w", err)
	}
	log, err := openLog(n.disk, state)
	if err != nil {
		return raftState{}, err
	}
	n.log.Info("this instance has been refilled", "index", header.Index)
	n.mu.Lock()
	defer n.mu.Unlock()
	*c.log = *log
	c.watchEngine()
	j.refill.installed, n.joined, n.seatIsStale = true, true, true
	n.announceChange()
	return log.state, nil
}
