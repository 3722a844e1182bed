package parttest

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// This file joins the parts as package qmgr does, except that every change is followed at once, whatever that costs.

// Tick is the grain of what happens by the clock.
const Tick = 250 * time.Millisecond

func (m *Member) load() {
	w, joints, selectors := m.world, joints{m}, &selector.Cache{}
	log := slog.New(slog.NewTextHandler(&m.log, nil))
	w.runs++
	m.host, m.tendsDue = w.network.Host(m.address), make(chan struct{}, 1)
	var engine store.Engine = memory.Open(m.image, func(_ *store.Batch, write func()) error {
		time.Sleep(time.Duration(m.CommitTime.Load()))
		write()
		return nil
	})
	if m.instance != nil {
		engine = m.instance
	}
	group, _ := engine.(replica.Group)
	m.Store = store.New(engine, &w.mu)
	trust, err := channel.LoadTrust(w.keyFile, m.Name)
	w.Must(err)
	m.Catalog, err = catalog.Load(m.Name, m.Store)
	w.Must(err)
	m.Queues, err = queue.Load(m.Name, queueLock{m}, m.Store, m.Catalog, log)
	w.Must(err)
	m.Directory, err = member.Load(m.Name, m.Self, m.Store, m.Catalog, joints.Policy, joints, log)
	w.Must(err)
	m.Channels, err = peer.Load(peer.Config{
		Self: channel.Identity{Name: m.Name, QMID: string(m.Self), Run: uint64(w.runs)},
		Lock: &w.mu, Store: m.Store, Catalog: m.Catalog, Directory: m.Directory, Selectors: selectors, Trust: trust, Guard: joints, Log: log,
		Port: port, Bind: m.address.String(), Sockets: m.host, Group: group, WindowBytes: w.Budget.LanesReceiving / 2, LocalDemand: m.Queues.Demand, Changed: m.channelsChanged,
	})
	w.Must(err)
	var channels route.Channels = m.Channels
	if w.tiers != nil {
		channels = offlineChannels{w}
	}
	m.Routes, err = route.Load(route.Config{
		Name: m.Name, Self: m.Self, Store: m.Store, Catalog: m.Catalog, Queues: m.Queues, Directory: m.Directory,
		Selectors: selectors, Channels: channels, Invalidated: m.routesInvalidated, TargetChanged: m.targetChanged,
	})
	w.Must(err)
	m.Lanes, err = transmit.Load(transmit.Config{
		Name: m.Name, Self: m.Self, Lock: &w.mu, Store: m.Store, Catalog: m.Catalog, Queues: m.Queues, Directory: m.Directory,
		Routes: m.Routes, Channels: m.Channels, Selectors: selectors, Budget: w.Budget, Log: log,
	})
	w.Must(err)
	m.Arrivals, err = transmit.LoadArrivals(m.Lanes, noRights{})
	w.Must(err)
	rebalancing := rebalance.Config{
		Name: m.Name, Self: m.Self, Lock: &w.mu, Store: m.Store, Catalog: m.Catalog, Queues: m.Queues, Directory: m.Directory,
		Routes: m.Routes, Lanes: m.Lanes, Channels: m.Channels, Log: log,
	}
	m.Reallocator, m.Redistributor = rebalance.NewReallocator(rebalancing), rebalance.NewRedistributor(rebalancing)
	m.Reallocation, m.Redistribution = m.Reallocator, m.Redistributor
	m.Queues.Watcher = queueWatcher{m, m.Redistributor, m.Lanes}
	m.Channels.Arrivals, m.Routes.Waiting, m.Lanes.Reallocator = m.Arrivals, m.Reallocator, m.Reallocator
	m.Directory.Serial, m.Channels.Lanes = m.Queues.Serial, m.Lanes
	m.restore()

	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	m.workers.Go(func() { m.Reallocator.Run(ctx) })
	m.workers.Go(func() { m.keepTending(ctx) })
}

func (m *Member) restore() {
	m.world.Must(m.Store.LoadMessages(func(stored store.Message) error {
		if !m.Queues.Restore(stored) && !m.Lanes.Restore(stored) {
			return fmt.Errorf("message %d is on no queue", stored.Ref.ID)
		}
		return nil
	}))
	m.Lanes.Restored()
	m.definitionsChanged()
}

func (m *Member) keepTending(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.tendsDue:
		case <-time.After(Tick):
		}
		m.world.mu.Lock()
		now := time.Now()
		m.Queues.Sweep(now)
		m.Redistributor.Tend()
		m.Redistributor.ConsiderAll()
		m.Routes.Tend(now)
		if m.Lanes.Tend(now) {
			queue.Signal(m.tendsDue)
		}
		m.Reallocator.Tend()
		m.Channels.Tend(now)
		m.Arrivals.Tend()
		m.world.mu.Unlock()
	}
}

func (m *Member) definitionsChanged() {
	m.Channels.DefinitionsChanged()
	m.Channels.AdvertiseDemand()
	joints{m}.RecordsChanged(member.Changes{})
	m.Lanes.Serve()
}

func (m *Member) channelsChanged() {
	m.Lanes.ChannelsChanged()
	m.demandChanged()
}

func (m *Member) demandChanged() {
	m.Routes.Invalidate()
	queue.Signal(m.tendsDue)
}

func (m *Member) routesInvalidated() {
	m.Reallocator.RoutesChanged()
	m.Redistributor.RoutesChanged()
}

func (m *Member) targetChanged(t route.Target) {
	m.Reallocator.TargetChanged(t)
	m.Redistributor.TargetChanged(t)
}

// joints is a member.Watcher and a peer.Guard.
type joints struct{ m *Member }

func (j joints) RecordsChanged(changes member.Changes) {
	j.m.Routes.RecordsChanged(changes)
	j.m.Lanes.FollowMembers(changes.Queues)
	j.m.Channels.NeedDemandOf(j.m.Routes.DemandSources(HeldLock{}))
	j.m.Channels.SyncSenders()
	if changes.OnlyQueues {
		queue.Signal(j.m.tendsDue)
	} else {
		j.m.channelsChanged()
	}
}

func (j joints) PeerDemandChanged(before, after map[string]cluster.Demand) {
	j.m.Routes.PeerDemandChanged(before, after)
}

func (j joints) Challenged(member cluster.QMID) { j.m.Channels.Challenge(member) }
func (j joints) Policy() *auth.Policy           { return auth.NewPolicy(j.m.Catalog, nil) }
func (j joints) Report(string, bool) string     { return "the report of " + j.m.Name }

// noRights gives a channel's user none.
type noRights struct{}

func (n noRights) MayDeliver(user, _, subscription string) *reason.Error {
	return n.MayPut(user, subscription, "")
}

func (noRights) MayPut(user, queue, _ string) *reason.Error {
	return reason.NotAuthorized.Refuse("put to "+queue, "%s has no rights", user)
}

type queueWatcher struct {
	m *Member
	*rebalance.Redistributor
	*transmit.Lanes
}

func (w queueWatcher) DemandChanged(q *queue.Queue) {
	w.m.Routes.DemandChanged(q)
	w.m.Channels.AdvertiseDemand()
	w.m.world.Share()
}

func (w queueWatcher) GroupBegun(queue string, group uint32) { w.m.Routes.GroupBegun(queue, group) }

// queueLock is the lock as package queue has it. That package releases it to read bodies, which runs OnNextRead.
type queueLock struct{ m *Member }

func (l queueLock) Lock()       { l.m.world.mu.Lock() }
func (l queueLock) LockForJob() { l.m.world.mu.LockForJob() }

func (l queueLock) Unlock() {
	if hook := l.m.OnNextRead; hook != nil {
		l.m.OnNextRead = nil
		hook()
	}
	l.m.world.mu.Unlock()
}

// HeldLock is for a long walk that a test makes in one go. It does nothing, so the real lock stays held.
type HeldLock struct{}

// Lock does nothing.
func (HeldLock) Lock() {}

// LockForJob does nothing.
func (HeldLock) LockForJob() {}

// Unlock does nothing.
func (HeldLock) Unlock() {}
