package rebalance

import (
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// workersAtOnce bounds the workers that read messages or compete for the lock. However many
// are woken together, a put waits behind only these few.
const workersAtOnce = 4

// Redistributor moves the messages that no local consumer wants to instances where one does.
// It runs a worker for each queue that has such messages.
type Redistributor struct {
	config  Config
	workers map[string]*worker // by their queues' names
	// turns has an entry for each worker that is at work.
	turns chan struct{}
	// stirred has the dormant workers that are to be looked at, and isLooking says that a goroutine does so.
	stirred   []*worker
	isLooking bool
	stopped   bool
	running   sync.WaitGroup
}

// NewRedistributor returns one with no workers. Stop it, and Wait, before the store closes.
func NewRedistributor(c Config) *Redistributor {
	return &Redistributor{config: c, workers: map[string]*worker{}, turns: make(chan struct{}, workersAtOnce)}
}

// Stop tells the workers to end, and starts no more.
func (r *Redistributor) Stop() {
	r.stopped = true
	r.endWorkers()
}

// Wait returns once the workers have ended. The caller does not hold the lock.
func (r *Redistributor) Wait() { r.running.Wait() }

func (r *Redistributor) endWorkers() {
	for _, w := range r.workers {
		w.end()
	}
}

// Unclaimed has a ready message considered for redistribution. One that comes back starts its delay afresh.
func (r *Redistributor) Unclaimed(q *queue.Queue, ref xmitq.Ref) {
	if w := r.workers[q.Definition.Name]; w != nil {
		w.cancelDelay(ref.Order)
		r.wake(w)
	} else {
		r.Consider(q)
	}
}

// Claimed ends the redistribution, delays included, of a queue whose consumer now takes everything. A drain goes on.
func (r *Redistributor) Claimed(q *queue.Queue) {
	if w := r.workers[q.Definition.Name]; w != nil && !r.mayMoveFrom(q) {
		w.end()
	}
}

// RoutesChanged has the workers follow a change of any route.
func (r *Redistributor) RoutesChanged() {
	for _, w := range r.workers {
		r.wake(w)
	}
}

// TargetChanged is as RoutesChanged, for the route of one target. It also starts the workers that its queues should now have.
func (r *Redistributor) TargetChanged(t route.Target) {
	for _, q := range r.config.Routes.Locals(t) {
		if w := r.workers[q.Definition.Name]; w != nil {
			r.wake(w)
		} else {
			r.Consider(q)
		}
	}
}

// QueueChanged ends the worker of a queue that has been deleted.
func (r *Redistributor) QueueChanged(name string) {
	if w := r.workers[name]; w != nil && r.config.Queues.Get(name) != w.queue {
		w.end()
	}
}

// Consider starts a queue's worker if it should have one.
func (r *Redistributor) Consider(q *queue.Queue) {
	if r.workers[q.Definition.Name] != nil || r.stopped || r.Eligible(q) == 0 || !r.mayMoveFrom(q) {
		return
	}
	w := newWorker(r, q)
	r.workers[q.Definition.Name] = w
	r.wake(w)
}

// ConsiderAll follows a change that may have turned redistribution on. It releases the lock meanwhile.
func (r *Redistributor) ConsiderAll() {
	for q := range r.config.Queues.AllInSteps() {
		r.Consider(q)
	}
}

// mayMoveFrom reports whether messages may leave a queue for other instances.
func (r *Redistributor) mayMoveFrom(q *queue.Queue) bool {
	return r.config.Directory.Draining() || !q.Claimed() && r.config.Catalog.PolicyOf(q.Definition).Redistributes()
}

// Eligible counts the messages of a queue that a worker looks at: the ready ones, and during a drain those not yet due too.
func (r *Redistributor) Eligible(q *queue.Queue) int {
	if r.config.Directory.Draining() {
		return q.Ready() + q.Delayed()
	}
	return q.Ready()
}

// Progress is how far the redistribution of one queue has got.
type Progress struct {
	// Active is false if the queue has no worker. The rest is then zero.
	Active bool
	// Scanned means that every ready message has been picked up under the route as it is now.
	// Sorted means that the takers of them all are known too, and of those not yet due.
	Scanned, Sorted bool
	// Movable means that some messages wait only for a taker's room.
	Movable bool
	// NextDue is when the next message's REDISTDL runs out, or zero if none waits for that.
	NextDue time.Time
}

// Progress describes a queue's redistribution.
func (r *Redistributor) Progress(q *queue.Queue) (p Progress) {
	w := r.workers[q.Definition.Name]
	if w == nil {
		return p
	}
	w.follow() // whatever changed the route has woken it too
	p.Active, p.Movable, p.Scanned = true, len(w.movable) > 0, w.scanner.Done()
	p.Sorted = p.Scanned && w.sorted && w.scanner.DoneDelayed()
	if t, found := w.timers.Min(); found {
		p.NextDue = t.since.Add(w.delay())
	}
	return p
}
