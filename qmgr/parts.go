package qmgr

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// loadAccess loads the parts that let clients in.
func (m *QueueManager) loadAccess(c Config, trust *channel.Trust) (err error) {
	if m.certificates, err = access.LoadCertificates(cmp.Or(c.CertificateDir, filepath.Join(c.Dir, "tls")), trust); err != nil {
		return err
	}
	m.clients, err = access.Load(access.Config{
		Name: c.Name, Started: m.started, Lock: &m.mu, Store: m.store, Definitions: m.catalog, Destinations: destinations{m},
		Certificates: m.certificates, Log: c.Log, Changed: m.policyChanged,
	})
	if err != nil {
		return err
	}
	m.ports, err = access.LoadPorts(access.PortsConfig{
		Lock: &m.mu, Store: m.store, Definitions: m.catalog, Certificates: m.certificates, Log: c.Log,
		Sockets: c.Sockets, Bind: c.Bind, Isolated: c.Isolated, Plaintext: c.AMQPPlaintext,
	})
	return err
}

// loadClusterParts loads the parts that deal with other queue managers, from the ground up, and joins them.
// Each is given those below it. Where one must call a part above it, that is set afterwards, or goes through changes.go.
func (m *QueueManager) loadClusterParts(c Config, trust *channel.Trust) error {
	self := cluster.QMID(m.identity.QMID)
	var errs [5]error
	m.directory, errs[0] = member.Load(c.Name, self, m.store, m.catalog, m.clients.Policy, directoryWatcher{m}, c.Log)
	if errs[0] != nil {
		return errs[0]
	}
	m.channels, errs[1] = peer.Load(peer.Config{
		Self: channel.Identity{Name: c.Name, QMID: m.identity.QMID, Run: rand.Uint64()},
		Lock: &m.mu, Store: m.store, Catalog: m.catalog, Directory: m.directory, Selectors: &m.selectors, Trust: trust, Guard: guard{m}, Log: c.Log,
		Port: c.Port, Bind: c.Bind, Isolated: c.Isolated, Sockets: c.Sockets, Group: m.group, Release: c.Release,
		WindowBytes: m.budget.LanesReceiving / 2, LocalDemand: m.queues.Demand, Changed: m.channelsChanged,
	})
	m.routes, errs[2] = route.Load(route.Config{
		Name: c.Name, Self: self, Store: m.store, Catalog: m.catalog, Queues: m.queues, Directory: m.directory,
		Selectors: &m.selectors, Channels: m.channels, MayRead: m.clients.MayRead, QueueCreation: m.queueCreation,
		Invalidated: m.routesInvalidated, TargetChanged: m.targetChanged,
	})
	m.lanes, errs[3] = transmit.Load(transmit.Config{
		Name: c.Name, Self: self, Lock: &pace.Gate{Locker: &m.mu}, Store: m.store, Catalog: m.catalog, Queues: m.queues, Directory: m.directory,
		Routes: m.routes, Channels: m.channels, Selectors: &m.selectors, Retained: m.retained, Budget: m.budget, Log: c.Log,
	})
	m.arrivals, errs[4] = transmit.LoadArrivals(m.lanes, m.clients)
	rebalancing := rebalance.Config{
		Name: c.Name, Self: self, Lock: &m.mu, Store: m.store, Catalog: m.catalog, Queues: m.queues, Directory: m.directory,
		Routes: m.routes, Lanes: m.lanes, Channels: m.channels, Log: c.Log,
	}
	m.reallocator, m.redistributor = rebalance.NewReallocator(rebalancing), rebalance.NewRedistributor(rebalancing)
	m.explain = &explain.View{
		Name: c.Name, Self: self, Lock: &m.mu, Catalog: m.catalog, Queues: m.queues, Directory: m.directory, Routes: m.routes,
		Channels: m.channels, Lanes: m.lanes, Reallocation: m.reallocator, Redistribution: m.redistributor,
		Retained: m.retained, Publishers: map[*PublisherStatus]struct{}{},
	}

	m.queues.Watcher = queueWatcher{m, m.redistributor, m.lanes}
	m.directory.Serial = m.queues.Serial
	m.channels.Arrivals, m.channels.Lanes = m.arrivals, m.lanes
	m.ports.Sockets = m.channels
	m.directory.Release = c.Release
	m.routes.Waiting = m.reallocator
	m.lanes.Reallocator = m.reallocator
	return errors.Join(errs[:]...)
}

// guard is a peer.Guard. It gives the channels between queue managers the same policy as clients have.
type guard struct{ m *QueueManager }

func (g guard) Policy() *auth.Policy { return g.m.clients.Policy() }

// destinations is an access.Destinations.
type destinations struct{ m *QueueManager }

func (d destinations) HasLocalQueue(name string) bool { return d.m.queues.Get(name) != nil }
func (d destinations) HasMember(name string) bool     { return d.m.directory.Named(name) != nil }

func (d destinations) OnlyMulticast(name, address string) bool {
	if name == address && d.m.routes.NatureOf(name).OnlyTopic() {
		return true
	}
	return d.allRoutes(name, func(r *route.Route) bool { return r.Defaults.Multicast && r.Defaults.BoundTo() == address })
}

func (d destinations) TopicsAbove(text string) []string { return d.m.catalog.Topics.NamesAbove(text) }

func (d destinations) TopicOf(name string) string {
	a := d.m.catalog.Aliases[name]
	if a == nil || !a.Topic {
		return ""
	}
	text, _ := d.m.catalog.Topics.String(a.Target)
	return text
}

func (d destinations) OnlyRemote(name string) bool {
	return d.allRoutes(name, func(r *route.Route) bool { return len(r.Locals) == 0 })
}

// allRoutes reports whether a name has routes, and every one passes a test.
func (d destinations) allRoutes(name string, passes func(*route.Route) bool) bool {
	routes := d.m.routes.RoutesOf(name)
	return len(routes) > 0 && !slices.ContainsFunc(routes, func(r *route.Route) bool { return !passes(r) })
}
