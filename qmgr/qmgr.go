// Package qmgr is a queue manager: the API through which front doors and
// administration reach its queues and its cluster.
//
// It joins the parts and owns the one lock that guards them all. Work under the
// lock is short and never waits for the disk or the network. Every method is safe
// for concurrent use, and one that changes something returns once the change is on disk.
package qmgr

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/dupid"
	"github.com/siding-mq/siding/qmgr/internal/event"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/intake"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/retained"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// Reason is a reason code, numbered as in IBM MQ.
type Reason = reason.Code

// ReasonNames returns the names of the reason codes, such as Q_FULL.
func ReasonNames() []string { return reason.Names() }

// Refusal is the error, as a pointer, for a request that the queue manager turns down.
type Refusal = reason.Error

// Config says which queue manager to open, and where.
type Config struct {
	Name string
	// Dir is its folder, which no other process may be using.
	Dir string
	// KeyFile is the cluster key. It is made if it is missing.
	KeyFile string
	// Port, if not zero, is a port to listen on for channels.
	Port int
	// Release is the program's version, for other queue managers to show.
	Release string
	// Bind is the address of each listener that names none. The default is 127.0.0.1.
	Bind string
	// AMQPPlaintext runs every AMQP channel as if it had PLAINTXT(YES).
	AMQPPlaintext bool
	// Isolated opens no port and dials nobody.
	Isolated bool
	// MemoryBytes is what the budgets are sized from. The default is the Go runtime's memory limit.
	MemoryBytes int64
	Log         *slog.Logger
	// Sockets, if not nil, stands in for the operating system as the channels' network.
	Sockets channel.Sockets
	// CertificateDir has the operator's certificates. The default is tls in Dir.
	CertificateDir string
}

const appliedTable store.Table[string] = "applied"

// QueueManager is an open queue manager.
type QueueManager struct {
	identity member.Identity
	started  time.Time
	log      *slog.Logger
	budget   budget.Sizes
	intake   *intake.Intake
	closing  sync.Once
	closeErr error
	// group is nil unless the queue manager is replicated. It is set before anything is loaded.
	group replica.Group

	mu         pace.Mutex
	store      *store.Store
	catalog    *catalog.Catalog
	queues     *queue.Set
	selectors  selector.Cache
	duplicates duplicates
	retained   *retained.Set
	// offers are the new subscriptions that have yet to be given some retained publications.
	offers []offer

	certificates *access.Certificates
	clients      *access.Clients
	ports        *access.Ports

	directory     *member.Directory
	routes        *route.Table
	channels      *peer.Channels
	lanes         *transmit.Lanes
	arrivals      *transmit.Arrivals
	reallocator   *rebalance.Reallocator
	redistributor *rebalance.Redistributor
	explain       *explain.View
	events        *event.Events
	upkeep        *upkeep

	applied    map[string]string
	startup    startupFiles
	handles    int
	clientMove clientMove

	// subscribing is locked, before mu, while a subscription is made, joined or ended.
	subscribing sync.Mutex
}

// Open opens a queue manager, which it creates on first use. Its queues work at
// once; its listeners and channels wait for Start.
func Open(c Config) (*QueueManager, error) {
	m, err := open(c, nil, func(lock pace.Locker, log *slog.Logger) (*store.Store, error) {
		dir := filepath.Join(c.Dir, "store")
		if err := checkStoreIsThere(c, dir); err != nil {
			return nil, err
		}
		return local.OpenStore(dir, lock, log)
	})
	if err != nil {
		return nil, err
	}
	if err := markCreated(c); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// OpenOn is as Open, on a store engine that outlasts the queue manager. Only this module can make one.
func OpenOn(engine store.Engine, c Config) (*QueueManager, error) {
	group, _ := engine.(replica.Group)
	return open(c, group, func(lock pace.Locker, _ *slog.Logger) (*store.Store, error) { return store.New(engine, lock), nil })
}

func open(c Config, group replica.Group, openStore func(pace.Locker, *slog.Logger) (*store.Store, error)) (*QueueManager, error) {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Bind = cmp.Or(c.Bind, "127.0.0.1")
	c.MemoryBytes = cmp.Or(c.MemoryBytes, debug.SetMemoryLimit(-1))
	trust, err := channel.LoadTrust(c.KeyFile, c.Name)
	if err != nil {
		return nil, err
	}
	m := &QueueManager{started: time.Now(), log: c.Log, budget: budget.For(c.MemoryBytes), group: group, upkeep: newUpkeep(), applied: map[string]string{}}
	if m.store, err = openStore(&m.mu, c.Log); err != nil {
		return nil, err
	}
	m.store.SetBudget(m.budget)
	m.intake = intake.New(intake.Config{Budget: m.budget, Dir: c.Dir, SpareDisk: m.store.Spare, AfterCommit: m.afterCommit})
	if m.load(c, trust) != nil {
		return nil, m.store.Close() // which reports the failure
	}
	return m, nil
}

func (m *QueueManager) load(c Config, trust *channel.Trust) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Nothing is written if loading fails, since what was read cannot be trusted.
	defer func() {
		if err != nil {
			m.store.Fail(fmt.Errorf("load queue manager %s: %w", c.Name, err))
		}
	}()
	if err := m.loadIdentity(c.Name); err != nil {
		return err
	}
	if err := m.loadClientMove(); err != nil {
		return err
	}
	if err := appliedTable.Load(m.store, func(file, digest string) { m.applied[file] = digest }); err != nil {
		return err
	}
	if err := m.loadStartupFailures(); err != nil {
		return err
	}
	if m.catalog, err = catalog.Load(c.Name, m.store); err != nil {
		return err
	}
	if m.retained, err = retained.Load(m.store); err != nil {
		return err
	}
	if m.duplicates.window, err = dupid.Load(m.store, m.catalog.Manager.MaxDuplicateIDs); err != nil {
		return err
	}
	if err := m.loadAccess(c, trust); err != nil {
		return err
	}
	if m.queues, err = queue.Load(c.Name, &m.mu, m.store, m.catalog, c.Log); err != nil {
		return err
	}
	if err := m.loadClusterParts(c, trust); err != nil {
		return err
	}
	m.loadEvents()
	err = m.store.LoadMessages(func(stored store.Message) error {
		if !m.queues.Restore(stored) && !m.lanes.Restore(stored) {
			return fmt.Errorf("%w: message %d is on no queue", store.ErrDamaged, stored.Ref.ID)
		}
		return nil
	})
	if err == nil {
		err = m.store.Wait()
	}
	if err == nil {
		m.startUpkeep()
		err = m.deleteTemporary()
	}
	return err
}

// Start opens the listeners and starts the channels.
func (m *QueueManager) Start() error {
	if err := m.channels.Start(); err != nil {
		return err
	}
	if m.identity.Created.Equal(m.started) {
		m.log.Info("queue manager created", "qmid", m.identity.QMID)
	}
	m.ports.Open()
	m.upkeep.workers.Go(func() { m.events.WatchParked(m.upkeep.ctx) })
	if m.group != nil {
		m.upkeep.workers.Go(func() { m.keepOpeningPorts(m.upkeep.ctx) })
	}
	return nil
}

// Close stops the channels and closes the store. Close its producers and consumers first.
func (m *QueueManager) Close() error {
	m.closing.Do(func() {
		m.ports.Close()
		m.closeErr = errors.Join(m.stopChannels(), m.store.Close())
		m.clients.FlushLog()
	})
	return m.closeErr
}

// Failed is closed if a commit fails or the store is found damaged. The queue manager must then be closed.
func (m *QueueManager) Failed() <-chan struct{} { return m.store.Failed() }

// Err says why the queue manager has failed, or is nil.
func (m *QueueManager) Err() error { return m.store.Err() }

// Name returns the queue manager's name.
func (m *QueueManager) Name() string { return m.identity.Name }

// Sync returns once everything so far is on disk.
func (m *QueueManager) Sync() error { return m.change(func() error { return nil }) }

// Applied returns the digest that a start-up file had when it was last applied, or "".
func (m *QueueManager) Applied(file string) string {
	return locked(m, func() string { return m.applied[file] })
}

// AllApplied returns what is recorded for every start-up file, in no order.
func (m *QueueManager) AllApplied() []string {
	return locked(m, func() []string { return slices.Collect(maps.Values(m.applied)) })
}

// SetApplied records that a start-up file has been applied.
func (m *QueueManager) SetApplied(file, digest string) error {
	return m.change(func() error {
		m.applied[file] = digest
		appliedTable.Save(m.store, file, digest)
		return nil
	})
}

// change runs f under the lock and, if it succeeds, waits for the disk.
func (m *QueueManager) change(f func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := f(); err != nil {
		return err
	}
	return m.store.Wait()
}

// locked runs f under the lock, and does not wait for the disk.
func locked[T any](m *QueueManager, f func() T) T {
	m.mu.Lock()
	defer m.mu.Unlock()
	return f()
}
