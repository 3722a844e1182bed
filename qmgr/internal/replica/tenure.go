package replica

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// entryBytes is about the most bodies that go in one entry.
	entryBytes = 5 << 20
	// closingTime is how long a queue manager that is closing waits for a commit.
	closingTime = 3 * electionTime
)

// Tenure is one instance's spell as the active one. It is a Group, and the store.Engine of one
// queue manager: it reads the instance's own store, and commits through Raft.
type Tenure struct {
	store.Engine
	node *Node
	lead *lead
	term uint64

	health context.Context
	fail   context.CancelCauseFunc
	// progressed says that an entry has been applied, or the lead confirmed.
	progressed, moved, yielding chan struct{}
	// leaseEnd is a time since the node's start, and groupSpare the bytes that a majority has room for.
	leaseEnd, groupSpare atomic.Int64

	// proposed is the index of the last entry since the last barrier, or zero. It is the committer's.
	proposed uint64
}

func newTenure(c *core) *Tenure {
	t := &Tenure{
		Engine: c.log.engine, node: c.node, lead: c.lead, term: c.term,
		progressed: make(chan struct{}, 1), moved: make(chan struct{}, 1), yielding: make(chan struct{}),
	}
	t.health, t.fail = context.WithCancelCause(c.node.health)
	t.groupSpare.Store(c.lead.groupSpare())
	t.renewLease()
	return t
}

// depose ends the tenure's health, if there is a tenure. The caller holds the node's lock.
func (t *Tenure) depose(why string) {
	if t != nil && t.health.Err() == nil {
		t.node.log.Warn("this instance is no longer active", "cause", why)
		t.fail(fmt.Errorf("%w: %s", ErrDeposed, why))
	}
}

// yield asks for the tenure's end, if there is a tenure. The caller holds the node's lock.
func (t *Tenure) yield() {
	if t != nil && !t.isYielding() {
		close(t.yielding)
	}
}

func (t *Tenure) isYielding() bool {
	select {
	case <-t.yielding:
		return true
	default:
		return false
	}
}

// Yielding is closed once a handover waits for the queue manager to close, and for End.
func (t *Tenure) Yielding() <-chan struct{} { return t.yielding }

// End says that the queue manager has been closed.
func (t *Tenure) End() {
	n := t.node
	n.mu.Lock()
	defer n.mu.Unlock()
	t.fail(ErrDeposed)
	if n.tenure != t {
		return
	}
	n.tenure = nil
	n.announceChange()
	if c := n.core; c.lead == t.lead && c.isAlive() {
		// If it still leads, its next tenure must find all that this one proposed.
		t.lead.awaits = c.last
		t.lead.reviewHandover()
		c.process()
	}
}

// Append is part of store.Engine.
func (t *Tenure) Append(_ context.Context, b *store.Batch) error {
	for part := range b.Split(entryBytes) {
		entry := part.Entry()
		if err := t.whileLeading(func() {
			if err := t.lead.raft.Propose(entry); err != nil {
				t.depose("Raft has dropped one of its commits")
			}
			t.lead.process()
			t.proposed = t.lead.last
		}); err != nil {
			return err
		}
	}
	return nil
}

// whileLeading runs f under the node's lock unless the tenure is over, and returns why it is over by then, if it is.
func (t *Tenure) whileLeading(f func()) error {
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	if t.health.Err() == nil {
		f()
	}
	return store.CauseOf(t.health)
}

// Barrier is part of store.Engine. If nothing has been appended it asks a majority whether
// it still leads, since what its caller has read would otherwise be stale.
func (t *Tenure) Barrier(ctx context.Context) error {
	proposed, asked := t.proposed, time.Duration(0)
	t.proposed = 0
	if proposed == 0 {
		_ = t.whileLeading(func() { // the loop below reports it
			asked = t.lead.ask()
			t.lead.process()
		})
	}
	closing := ctx.Done()
	var tooLate <-chan time.Time
	for {
		isSafe := false
		if err := t.whileLeading(func() { isSafe = t.lead.log.applied >= proposed && t.lead.confirmed >= asked }); err != nil || isSafe {
			return err
		}
		select {
		case <-t.progressed:
		case <-t.health.Done():
		case <-closing:
			closing, tooLate = nil, time.After(closingTime)
		case <-tooLate:
			_ = t.whileLeading(func() { t.depose("it is closing, and a majority has not taken its last commit") }) // the loop reports it
		}
	}
}

// renewLease follows an answer from a majority. The caller holds the node's lock.
func (t *Tenure) renewLease() {
	hadLapsed := !t.hasLease()
	if t.lead.confirmed > 0 {
		t.leaseEnd.Store(int64(t.lead.confirmed + leaseTime))
	}
	signal(t.progressed)
	if hadLapsed {
		t.node.announceChange()
	}
}

func (t *Tenure) hasLease() bool { return int64(time.Since(t.node.started)) < t.leaseEnd.Load() }

// AwaitActive is part of store.Engine.
func (t *Tenure) AwaitActive() error {
	if t.hasLease() {
		return store.CauseOf(t.health)
	}
	t.node.mu.Lock()
	defer t.node.mu.Unlock()
	return t.node.await(t.health, t.hasLease)
}

// HasRoom is part of store.Engine.
func (t *Tenure) HasRoom(bytes int64) bool {
	return bytes <= t.groupSpare.Load() && t.Engine.HasRoom(bytes)
}

// Spare is part of store.Engine.
func (t *Tenure) Spare() int64 { return min(t.groupSpare.Load(), t.Engine.Spare()) }

// Health is part of store.Engine.
func (t *Tenure) Health() context.Context { return t.health }

// Damaged is part of store.Engine. Once the tenure is over it does nothing: the next active instance may have deleted what was missed.
func (t *Tenure) Damaged(cause error) {
	_ = t.whileLeading(func() { // the writer hears of it through Health
		t.lead.failWith(errors.Join(store.ErrDamaged, cause))
		t.Engine.Damaged(cause)
	})
}

// Term is part of Group.
func (t *Tenure) Term() uint64 { return t.term }

// Status is part of Group.
func (t *Tenure) Status() Status { return t.node.Status() }

// Moved is part of Group.
func (t *Tenure) Moved() <-chan struct{} { return t.moved }

// announceMove tells the queue manager that an instance may listen elsewhere now. The caller holds the lock.
func (n *Node) announceMove() {
	if n.tenure != nil {
		signal(n.tenure.moved)
	}
}
