package qmgr

import (
	"context"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

const (
	// tick is the grain of what happens by the clock: expiry, idle limits and second tries.
	tick = 250 * time.Millisecond
	// shortestTick is that of delayed messages.
	shortestTick = 10 * time.Millisecond
	// settleWait is how long a clean stop waits for messages in doubt to be confirmed.
	settleWait = time.Second
)

// chores is a set of jobs whose cost is in line with the number of queues, so that many changes share one run of each.
type chores uint8

const (
	publishRecords chores = 1 << iota
	advertiseDemand
	findDemandSources
	considerRedistribution
	followSettings
	continueOffers
)

// upkeep is the queue manager's background work.
type upkeep struct {
	due                 chores // under the lock
	choresDue, tendsDue chan struct{}
	ctx                 context.Context // ends at stop
	stop                context.CancelFunc
	workers             sync.WaitGroup
}

func newUpkeep() *upkeep {
	return &upkeep{choresDue: make(chan struct{}, 1), tendsDue: make(chan struct{}, 1)}
}

func (u *upkeep) schedule(c chores) {
	u.due |= c
	queue.Signal(u.choresDue)
}

// take reports whether a chore is due, and leaves it to the caller.
func (u *upkeep) take(c chores) bool {
	due := u.due&c != 0
	u.due &^= c
	return due
}

// tendSoon has the parts tended without waiting for the next tick.
func (u *upkeep) tendSoon() { queue.Signal(u.tendsDue) }

// startUpkeep brings the parts into line with what has been loaded, and starts the workers.
func (m *QueueManager) startUpkeep() {
	m.lanes.Restored()
	m.recordsChanged(member.Changes{})
	m.lanes.Serve()
	ctx, stop := context.WithCancel(context.Background())
	m.upkeep.ctx, m.upkeep.stop = ctx, stop
	m.upkeep.workers.Go(func() { m.keepDoingChores(ctx) })
	m.upkeep.workers.Go(func() { m.keepTending(ctx) })
	m.upkeep.workers.Go(func() { m.keepSweeping(ctx) })
	m.upkeep.workers.Go(func() { m.reallocator.Run(ctx) })
	m.upkeep.workers.Go(func() { m.events.Run(ctx) })
}

// stopChannels lets the messages in doubt settle, briefly, then stops the workers and tells the peers.
func (m *QueueManager) stopChannels() error {
	m.mu.Lock()
	m.redistributor.Stop()
	m.channels.Quiesce()
	m.lanes.Serve()
	quiet := m.lanes.Quiet()
	m.mu.Unlock()
	select {
	case <-quiet:
	case <-m.store.Failed():
	case <-time.After(settleWait):
	}
	m.upkeep.stop()
	m.upkeep.workers.Wait()
	m.redistributor.Wait()
	return m.channels.Close()
}

// keepDoingChores rests ten times as long as it worked, so that a stream of changes cannot monopolise the lock.
func (m *QueueManager) keepDoingChores(ctx context.Context) {
	for await(ctx, m.upkeep.choresDue, nil) {
		m.mu.LockForJob()
		began := time.Now()
		m.publishIfDue()
		if m.upkeep.take(advertiseDemand) {
			m.channels.AdvertiseDemand()
		}
		if m.upkeep.take(findDemandSources) {
			m.channels.NeedDemandOf(m.routes.DemandSources(&m.mu))
			m.upkeep.tendSoon()
		}
		if m.upkeep.take(considerRedistribution) {
			m.redistributor.ConsiderAll()
		}
		if m.upkeep.take(followSettings) {
			m.queues.FollowSettings()
		}
		if m.upkeep.take(continueOffers) {
			m.continueOffers()
		}
		m.mu.Unlock()
		await(ctx, nil, time.After(10*time.Since(began)))
	}
}

func (m *QueueManager) publishIfDue() {
	if m.upkeep.take(publishRecords) {
		m.channels.Publish()
	}
}

func (m *QueueManager) keepTending(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for await(ctx, m.upkeep.tendsDue, ticker.C) {
		m.mu.LockForJob()
		now := time.Now()
		more := m.lanes.Tend(now)
		m.selectors.Tend(now)
		m.routes.Tend(now)
		m.reallocator.Tend()
		m.channels.Tend(now)
		m.arrivals.Tend()
		m.clients.TendLog(now)
		m.events.Tend(now)
		if more && m.store.Wait() == nil {
			m.upkeep.tendSoon()
		}
		m.mu.Unlock()
	}
}

// keepSweeping keeps the local queues' times. Between the steps of a long sweep, others have the lock.
func (m *QueueManager) keepSweeping(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for ctx.Err() == nil {
		m.mu.LockForJob()
		for more := true; more; {
			more = m.queues.Sweep(time.Now()) && m.store.Rest() == nil && ctx.Err() == nil
		}
		due, sooner := m.queues.NextDue()
		m.mu.Unlock()
		var dueClock <-chan time.Time
		if !due.IsZero() {
			dueClock = time.After(max(shortestTick, time.Until(due)))
		}
		select {
		case <-ticker.C:
			m.mu.LockForJob()
			m.redistributor.Tend()
			m.deleteAbandoned(time.Now())
			m.expireRetained(time.Now())
			m.mu.Unlock()
		case <-sooner:
			await(ctx, nil, time.After(shortestTick))
		case <-dueClock:
		case <-ctx.Done():
		}
	}
}

// await waits for a signal or a time, and reports false once the context has ended.
func await(ctx context.Context, signal <-chan struct{}, clock <-chan time.Time) bool {
	select {
	case <-signal:
	case <-clock:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
