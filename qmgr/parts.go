package qmgr

import (
	"cmp"
	"errors"
	"math/rand/v2"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// loadClusterParts loads the parts that deal with other queue managers, from the ground up, and joins them.
// Each is given those below it. Where one must call a part above it, that is set afterwards, or goes through changes.go.
func (m *QueueManager) loadClusterParts(c Config, trust *channel.Trust) error {
	self, g := cluster.QMID(m.identity.QMID), guard{m}
	var errs [5]error
	m.directory, errs[0] = member.Load(c.Name, self, m.store, m.catalog, g.Policy, directoryWatcher{m}, c.Log)
	if errs[0] != nil {
		return errs[0]
	}
	m.channels, errs[1] = peer.Load(peer.Config{
		Self: channel.Identity{Name: c.Name, QMID: m.identity.QMID, Run: rand.Uint64()},
		Lock: &m.mu, Store: m.store, Catalog: m.catalog, Directory: m.directory, Selectors: &m.selectors, Trust: trust, Guard: g, Log: c.Log,
		Port: c.Port, Bind: cmp.Or(c.Bind, "127.0.0.1"), Isolated: c.Isolated, Sockets: c.Sockets,
		LocalDemand: m.queues.Demand, Changed: m.channelsChanged,
	})
	m.routes, errs[2] = route.Load(route.Config{
		Name: c.Name, Self: self, Store: m.store, Catalog: m.catalog, Queues: m.queues, Directory: m.directory,
		Selectors: &m.selectors, Channels: m.channels, Invalidated: m.routesInvalidated,
	})
	m.lanes, errs[3] = transmit.Load(transmit.Config{
		Name: c.Name, Self: self, Lock: &m.mu, Store: m.store, Catalog: m.catalog, Queues: m.queues, Directory: m.directory,
		Routes: m.routes, Channels: m.channels, Log: c.Log,
	})
	m.arrivals, errs[4] = transmit.LoadArrivals(m.lanes, g.MayPut)
	rebalancing := rebalance.Config{
		Name: c.Name, Self: self, Lock: &m.mu, Store: m.store, Catalog: m.catalog, Queues: m.queues, Directory: m.directory,
		Routes: m.routes, Lanes: m.lanes, Channels: m.channels, Log: c.Log,
	}
	m.reallocator, m.redistributor = rebalance.NewReallocator(rebalancing), rebalance.NewRedistributor(rebalancing)
	m.explain = &explain.View{
		Name: c.Name, Self: self, Catalog: m.catalog, Queues: m.queues, Directory: m.directory, Routes: m.routes,
		Channels: m.channels, Lanes: m.lanes, Reallocation: m.reallocator, Redistribution: m.redistributor,
	}

	m.queues.Watcher = queueWatcher{m, m.redistributor, m.lanes}
	m.channels.Arrivals = m.arrivals
	m.routes.Waiting = m.reallocator
	m.lanes.Reallocator = m.reallocator
	return errors.Join(errs[:]...)
}
