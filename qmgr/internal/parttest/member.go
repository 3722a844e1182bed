package parttest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/memnet"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

const port = 1414

// Member is one queue manager's parts. A restart replaces them.
type Member struct {
	// View has the name, the QMID, the catalog, the queues, the directory, the routes, the channels and the lanes.
	explain.View
	Store         *store.Store
	Arrivals      *transmit.Arrivals
	Reallocator   *rebalance.Reallocator
	Redistributor *rebalance.Redistributor
	// OnNextRead, if set, runs once under the lock, as the member begins to read bodies for selectors or groups.
	OnNextRead func()
	// CommitTime is how long a commit takes, in nanoseconds, unless it is an instance of a Group.
	CommitTime atomic.Int64

	world   *World
	address netip.Addr
	host    *memnet.Host
	image   *memory.Image
	// instance is nil unless it is an instance of a Group.
	instance *instance
	// lives counts the times that it has been built.
	lives int
	log   bytes.Buffer

	tendsDue chan struct{}
	stop     context.CancelFunc // nil while it is stopped
	workers  sync.WaitGroup
}

// Add returns a new queue manager that is in no cluster and has not started its channels.
func (w *World) Add(name string) *Member {
	m := &Member{world: w, address: w.newAddress()}
	m.Name, m.Lock, w.members[name] = name, &w.mu, m
	m.Rebuild()
	return m
}

// Rebuild crashes the member if it runs, and makes it anew: with its name and address, but another QMID and nothing stored.
func (m *Member) Rebuild() {
	m.Crash()
	m.lives++
	m.Self, m.image = cluster.QMID(fmt.Sprint(m.Name, "_", m.lives)), memory.NewImage()
	m.instance = nil
	m.load()
}

// Restart stops the member if it runs, and loads what it has stored. Unless the cluster is offline, it starts the channels.
func (m *Member) Restart() {
	m.Stop()
	m.load()
	if m.world.tiers == nil {
		m.Start()
	}
}

// Start opens the listener and starts the channels.
func (m *Member) Start() {
	var err error
	m.world.Unlocked(func() { err = m.Channels.Start() })
	m.world.Must(err)
}

// Join makes a new queue manager a member of A's cluster, and waits until its channels to and from A run.
func (m *Member) Join(commands ...string) {
	a := m.world.members["A"]
	m.Do(m.receiver(), fmt.Sprintf("DEFINE CHANNEL(TO.A) CHLTYPE(CLUSSDR) CLUSTER(C) CONNAME('%s')", a.Conname()))
	m.Do(commands...)
	m.Start()
	m.world.Until(m.Name+" has joined", func() bool {
		return m.Channels.RunningTo("A") != "" && a.Channels.RunningTo(m.Name) != "" && a.Directory.Named(m.Name).Member == m.Self
	})
}

// Crash is as Stop, but the peers are not told.
func (m *Member) Crash() {
	if m.stop != nil {
		m.host.Unplug()
		m.Stop()
	}
}

// Stop ends the member's channels and workers, unless it is stopped.
func (m *Member) Stop() {
	if m.stop == nil {
		return
	}
	if m.instance != nil && m.instance.isStale() {
		m.Depose()
	}
	m.Redistributor.Stop()
	m.Channels.Quiesce()
	m.stop()
	m.stop = nil
	m.world.Unlocked(func() {
		m.workers.Wait()
		m.Redistributor.Wait()
		if err := cmp.Or(m.Channels.Close(), m.Store.Close()); err != nil && !errors.Is(err, replica.ErrDeposed) && !errors.Is(err, replica.ErrSuperseded) {
			m.world.Errorf("stop %s: %v", m.Name, err)
		}
	})
}

// Channel names the member's cluster receiver.
func (m *Member) Channel() string { return "TO." + m.Name }

// Conname returns where it listens.
func (m *Member) Conname() string { return fmt.Sprintf("%v(%d)", m.address, port) }

// Instance names one of its queues.
func (m *Member) Instance(queue string) route.Instance {
	return route.Instance{Member: m.Self, Queue: queue}
}

// Logged counts the times that a text appears in its log.
func (m *Member) Logged(text string) int { return strings.Count(m.log.String(), text) }

// Do runs DEFINE, ALTER, DELETE and SET commands. Of the checks, it makes only the language's own.
func (m *Member) Do(commands ...string) {
	m.world.Helper()
	for _, text := range commands {
		command, err := mqsc.Statement{Text: text}.Parse()
		m.world.Must(err)
		m.world.Must(m.edit(command))
		m.Queues.Redefine(command.Name)
		m.Redistributor.QueueChanged(command.Name)
		m.Lanes.QueueChanged(command.Name)
	}
	m.Channels.AccessChanged()
	m.definitionsChanged()
	m.world.Share()
}

func (m *Member) edit(command *mqsc.Command) error {
	if command.EditsRecords() {
		edit, err := command.Edit(m.Catalog)
		for _, record := range edit.Remove {
			m.Catalog.Delete(record.Kind.Family(), record.Name)
		}
		for _, record := range edit.Store {
			m.Catalog.Set(record)
		}
		return err
	}
	kind := command.Kinds()[0]
	if command.Verb == mqsc.Delete {
		m.Catalog.Delete(kind.Family(), command.Name)
		return nil
	}
	base := mqsc.Object{Kind: kind}
	if command.Verb == mqsc.Alter {
		base, _ = m.Catalog.Object(kind.Family(), command.Name)
	}
	object, err := command.Build(base)
	if err == nil {
		m.Catalog.Set(object)
	}
	return err
}

// learn takes another member's own records, as if they had come over a channel.
func (m *Member) learn(other *Member) {
	var news member.News
	for _, record := range other.Directory.Of(other.Self) {
		news.Changes = append(news.Changes, record.Since(nil))
	}
	exchange := m.Directory.Connect(other.Name, other.Self, func([]byte) {})
	defer exchange.Close()
	m.world.Must(exchange.Receive(&news))
}

// offlineChannels is what routing is told of the channels of an offline cluster.
type offlineChannels struct{ world *World }

func (c offlineChannels) Tier(channel string) cluster.Tier {
	if tier, said := c.world.tiers[channel]; said {
		return tier
	}
	return cluster.Available
}

func (c offlineChannels) Demand(channel string) map[string]cluster.Demand {
	if to := c.world.members[strings.TrimPrefix(channel, "TO.")]; to != nil && c.Tier(channel) == cluster.Available {
		return to.Queues.Demand()
	}
	return nil
}

func (c offlineChannels) Probe(ctx context.Context, channel string) error {
	if c.world.OnProbe != nil {
		c.world.OnProbe(channel)
	}
	return ctx.Err()
}

// State returns that of the member's sender to another.
func (m *Member) State(to *Member) peer.State { return m.Channels.Sender(to.Channel()).State() }

// Depth returns that of the cluster transmission queue.
func (m *Member) Depth() int { return m.Lanes.Depth(catalog.TransmitQueue) }
