package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// handoverTime is how long a handover may take, with the closing of the queue manager.
const handoverTime = 30 * time.Second

// Handover has the active instance pass the lead to another, or to the best one if that is "". It returns the name of the new one once that leads.
func (n *Node) Handover(ctx context.Context, to string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, handoverTime, fmt.Errorf("the handover has not finished in %v", handoverTime))
	defer cancel()
	n.mu.Lock()
	defer n.mu.Unlock()
	// What this instance knows of the others is a moment old, so a refusal waits for newer reports, or for an election.
	var before Status
	began := time.Now()
	if err := n.await(ctx, func() bool {
		before = n.status()
		_, refusal := before.successor(to)
		return refusal == nil || before.Active != "" && time.Since(began) > electionTime || time.Since(began) > 3*electionTime
	}); err != nil {
		return "", err
	}
	to, err := before.successor(to)
	if err != nil || to == before.Active {
		return to, err
	}
	if before.Active == n.seat.Self {
		n.core.lead.handOver(to)
		n.core.process()
	} else if !n.others[before.Active].sendFrame(jsonFrame(handoverFrame, handoverRequest{To: to, Term: before.Term})) {
		return "", fmt.Errorf("this instance cannot reach the active one, %s", before.Active)
	}
	var after Status
	if err := n.await(ctx, func() bool {
		after = n.status()
		return after.Active != "" && after.Term > before.Term
	}); err != nil {
		return "", err
	}
	if after.Active != to {
		return "", fmt.Errorf("instance %s did not take over, and %s is active", to, after.Active)
	}
	return to, nil
}

// successor returns the instance to hand over to, if that is possible.
func (s *Status) successor(wanted string) (string, error) {
	if s.Active == "" {
		return "", fmt.Errorf("no instance is active: %s", s.Waiting)
	}
	isFit := func(i InstanceStatus) bool { return i.Name != s.Active && i.InSync && i.Condition != DiskFull }
	if wanted == "" {
		fit := slices.DeleteFunc(slices.Clone(s.Instances), func(i InstanceStatus) bool { return !isFit(i) })
		if len(fit) == 0 {
			return "", errors.New("no other instance is in sync")
		}
		return slices.MaxFunc(fit, func(a, b InstanceStatus) int { return cmp.Compare(a.Synced, b.Synced) }).Name, nil
	}
	switch i := slices.IndexFunc(s.Instances, func(i InstanceStatus) bool { return i.Name == wanted }); {
	case i < 0:
		return "", fmt.Errorf("there is no instance %.60q", wanted)
	case wanted != s.Active && !isFit(s.Instances[i]):
		return "", fmt.Errorf("instance %s cannot take over, since its status is %s", wanted, s.Instances[i].Condition)
	}
	return wanted, nil
}

// takeHandoverRequest acts on one from another instance, unless it was meant for an earlier leader.
func (c *core) takeHandoverRequest(request handoverRequest) {
	if c.isAlive() && c.lead != nil && c.lead.established && c.term == request.Term {
		c.lead.handOver(request.To)
		c.process()
	}
}

// handOver asks the queue manager to close, and passes the lead on once it has.
func (l *lead) handOver(to string) {
	successor := l.log.membership.named(to)
	if l.successor != nil || successor == nil || !successor.Votes || successor.ID == l.id {
		return
	}
	l.node.log.Info("handing over", "to", to)
	l.successor = successor
	l.node.tenure.yield()
	l.reviewHandover()
}

// reviewHandover takes a handover further, or begins one if this instance's own disk is what holds the group up.
func (l *lead) reviewHandover() {
	t := l.node.tenure
	if t != nil && l.isStalled() && l.successor != nil {
		t.depose("its disk has stopped") // it could not close cleanly
	}
	switch {
	case l.successor == nil && l.isStalled():
		l.handOver(l.fittest(0))
	case l.successor == nil && l.log.engine.Spare() == 0:
		// The margin keeps disks that fill together from passing the lead round.
		l.handOver(l.fittest(store.ReserveBytes))
	case l.successor == nil, t != nil && t.health.Err() == nil:
	case !l.transferring:
		l.transferring = true
		l.raft.TransferLeader(uint64(l.successor.ID))
	case l.raft.BasicStatus().LeadTransferee == 0:
		l.node.log.Warn("the handover has failed, and this instance carries on", "to", l.successor.Name)
		l.successor, l.transferring = nil, false
	}
}

// fittest returns the instance in sync that has the most of the log, of those with so much room, or "".
func (l *lead) fittest(spare int64) (name string) {
	most := uint64(0)
	for _, s := range l.standings() {
		if r := l.node.others[s.Name].freshReport(); r != nil && s.InSync && r.Spare >= spare && s.Synced > most {
			name, most = s.Name, s.Synced
		}
	}
	return name
}

// passLeadOn returns once another instance leads, unless this one does not or no other could.
func (n *Node) passLeadOn() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*electionTime)
	defer cancel()
	n.mu.Lock()
	defer n.mu.Unlock()
	c := n.core
	if !c.isAlive() || c.lead == nil || !c.lead.established {
		return
	}
	n.tenure.depose("it is stopping")
	lead := c.lead
	lead.handOver(lead.fittest(0))
	if lead.successor == nil {
		return
	}
	lead.reviewHandover()
	c.process()
	// Its own vote may be needed, so it stays until the election is over.
	_ = n.await(ctx, func() bool { return lead.successor == nil || c.leader != 0 && c.leader != c.id }) // it stops in any case
}
