package simulation

import (
	"context"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// leaseLimit is how long an instance may go on delivering after another has become active.
const leaseLimit = time.Second

// watchedTenure is the engine of a run on an instance. It checks each answer of Raft's against the ledger.
type watchedTenure struct {
	*replica.Tenure
	run *run
	// proposal is the last since the last barrier, or nil. It is the committer's.
	proposal *proposal
}

// proposal is a batch that a run has given to Raft.
type proposal struct {
	run       *run
	committed bool
}

// newRun returns the run of a tenure, or nil if the process has crashed.
func (p *process) newRun(tenure *replica.Tenure) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gone {
		return nil
	}
	p.logf("is active in term %d, with %d messages", tenure.Term(), len(p.disk.copies))
	p.tally[elected]++
	p.disrupt(peerTimeout)
	r := p.site.newRun(p.ctx, p.address())
	r.process, r.tenure, p.active = p, tenure, r
	r.engine = &watchedTenure{Tenure: tenure, run: r}
	if tenure.Term() < p.term {
		r.outdate()
		return r
	}
	if old := p.running; old != nil {
		old.outdate()
	}
	p.term, p.running = tenure.Term(), r
	return r
}

// outdate notes that a later term has begun. Clients that have not heard of that go on trying the run. The caller holds the lock.
func (r *run) outdate() {
	r.outdatedAt = time.Now()
	if !r.admits() || r.isDeposed() {
		return
	}
	r.tally[leaderOutdated]++
	r.applications.Go(func() { r.failed("a sync", r.manager.Sync()) })
	for _, queue := range r.queues {
		d := r.dice.fork()
		r.applications.Go(func() {
			select {
			case <-r.ctx.Done():
			case <-time.After(leaseLimit):
				r.consume(r.ctx, d, queue, "")
			}
		})
	}
}

// isDeposed reports whether the run has been told that its instance is no longer the active one.
func (r *run) isDeposed() bool { return r.tenure != nil && r.tenure.Health().Err() != nil }

// yielding is closed when the run is to hand over. It is nil unless the run is on an instance.
func (r *run) yielding() <-chan struct{} {
	if r.tenure == nil {
		return nil
	}
	return r.tenure.Yielding()
}

// Append is part of store.Engine. No batch here is large enough to be split.
func (t *watchedTenure) Append(ctx context.Context, b *store.Batch) error {
	r, entry := t.run, string(b.Entry())
	t.proposal = &proposal{run: r}
	r.locked(func() {
		if !r.process.gone && r.outdatedAt.IsZero() {
			r.process.ledger.proposals[entry] = t.proposal
		}
	})
	return t.Tenure.Append(ctx, b)
}

// Barrier is part of store.Engine.
func (t *watchedTenure) Barrier(ctx context.Context) error {
	r, proposal, wasOutdated := t.run, t.proposal, false
	t.proposal = nil
	r.locked(func() { r.committing, wasOutdated = true, !r.outdatedAt.IsZero() })
	err := t.Tenure.Barrier(ctx)
	r.locked(func() {
		r.committing = false
		switch {
		case err != nil || r.process.gone:
		case proposal != nil && !proposal.committed:
			r.breach(audit.Premature, "a commit was confirmed before the group had committed it")
		case proposal == nil && wasOutdated:
			r.breach(audit.Stale, "instance %s passed a barrier after another had become active", r.process.label)
		}
	})
	return err
}
