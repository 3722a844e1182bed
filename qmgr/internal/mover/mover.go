// Package mover gets messages to other queue managers: it routes them, feeds the
// channels, takes in what arrives, and reallocates what waits.
//
// It follows state, not events. Whatever changes an input of routing drops the
// cached routes, and the workers then bring senders and lanes into line with what
// is true now, so nothing is left half done by a crash or a missed notice.
//
// All its state is under the queue manager's lock, which its callers hold unless a
// method says otherwise. The lock order is: the listeners' lock, the queue
// manager's lock, then the channel package's and the store's own.
package mover

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// tick is the grain of what happens by the clock: expiry, idle limits and second tries.
	tick = 250 * time.Millisecond
	// settleWait is how long a clean stop waits for messages in doubt to be confirmed.
	settleWait = time.Second
)

// Config is what a mover is made from.
type Config struct {
	Self    channel.Identity
	Lock    sync.Locker
	Store   *store.Store
	Catalog *catalog.Catalog
	Queues  *queue.Set
	Trust   *channel.Trust
	Sockets channel.Sockets
	Guard   Guard
	Log     *slog.Logger
	// Port, if not zero, is listened on, and Bind is the address of listeners that name none.
	Port int
	Bind string
	// Isolated opens no port and dials nobody.
	Isolated bool
}

// Mover is a queue manager's dealings with its cluster.
type Mover struct {
	Config
	Directory *member.Directory

	self    cluster.QMID
	network *channel.Network
	// online is true from Start to Close, unless isolated.
	online  bool
	closing bool

	router    cluster.Router
	survivors []int // scratch
	targets   targets
	groups    map[string]*groupChoice
	// released lists the members that an operator has released since the start, for handles to follow.
	released []cluster.QMID
	// These are caches, dropped when what they come from changes.
	routes     map[Target]*Route
	plans      map[pathKey]*Path
	advertised map[string][]advertised
	compiled   compiled

	subscribed     map[cluster.QMID]bool
	redistributors map[*queue.Queue]*redistributor

	lanes map[laneKey]*lane
	// holding has, for each target, the lanes that may have messages for it.
	holding map[uint32]map[*lane]struct{}
	byPlace map[uint64]*lane
	// depth counts all messages on lanes, and depths those of each transmission queue.
	depth   int
	depths  map[string]int
	inlets  map[laneKey]*inlet
	streams int // open outboxes and inboxes
	// rechoose means that lanes may belong on other channels now.
	rechoose bool

	senders  map[string]*sender
	incoming map[incomingKey]*incoming
	stopped  map[string]bool
	// armed has the SDR and SVR channels that have been started, with the address that a requester gave, if any.
	armed map[string]string

	listeners listeners

	// These say what the workers have yet to bring up to date.
	unpublished, unadvertised, unsubscribed, unreviewed bool

	publishing chan struct{}
	tending    chan struct{}
	moving     chan struct{}
	quiet      chan struct{} // signalled when the last stream closes
	ctx        context.Context
	stop       context.CancelFunc
	workers    sync.WaitGroup
}

// Load reads the stored members, lanes and channel states. Give it the stored messages next, then call Run.
func Load(c Config) (*Mover, error) {
	m := &Mover{
		Config: c, self: cluster.QMID(c.Self.QMID),
		routes: map[Target]*Route{}, plans: map[pathKey]*Path{},
		subscribed: map[cluster.QMID]bool{}, redistributors: map[*queue.Queue]*redistributor{}, groups: map[string]*groupChoice{},
		lanes: map[laneKey]*lane{}, holding: map[uint32]map[*lane]struct{}{}, byPlace: map[uint64]*lane{}, inlets: map[laneKey]*inlet{},
		senders: map[string]*sender{}, incoming: map[incomingKey]*incoming{}, stopped: map[string]bool{},
		armed: map[string]string{}, depths: map[string]int{},
		publishing: make(chan struct{}, 1), tending: make(chan struct{}, 1), moving: make(chan struct{}, 1), quiet: make(chan struct{}, 1),
	}
	m.listeners.started, m.listeners.open = map[string]ListenerStatus{}, map[int]*port{}
	c.Queues.Watcher = m
	var err error
	if m.Directory, err = member.Load(c.Self.Name, m.self, c.Store, c.Catalog, c.Guard.Policy, m, c.Log); err != nil {
		return nil, err
	}
	err = errors.Join(m.loadTargets(), m.loadLanes(), m.loadInlets(), m.loadGroups(),
		stoppedTable.Load(c.Store, func(name string, _ bool) { m.stopped[name] = true }),
		armedTable.Load(c.Store, func(name, conname string) { m.armed[name] = conname }))
	return m, err
}

// Run starts the workers. Nothing is listened on or dialled before Start.
func (m *Mover) Run() {
	m.network = channel.NewNetworkOn(m.Sockets, m.Self, m.Trust, m.Catalog.Manager.PeerTimeout)
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.pruneTargets()
	m.RecordsChanged()
	// The first put must find each lane counted on its own transmission queue.
	m.serveLanes()
	m.workers.Go(m.keepPublishing)
	m.workers.Go(m.keepTending)
	m.workers.Go(m.keepReallocating)
}

// Start opens the listeners and starts the channels. The caller does not hold the lock.
func (m *Mover) Start() error {
	if err := m.startListeners(); err != nil {
		return err
	}
	m.Lock.Lock()
	defer m.Lock.Unlock()
	m.online = !m.Isolated
	m.Publish()
	m.RecordsChanged()
	m.greet()
	m.resume()
	return nil
}

// Close lets messages in doubt settle, briefly, then tells the peers and stops.
// The caller does not hold the lock.
func (m *Mover) Close() error {
	m.Lock.Lock()
	m.closing, m.online = true, false
	m.updateHolds()
	m.serveLanes()
	select {
	case <-m.quiet:
	default:
	}
	busy := m.streams > 0
	m.Lock.Unlock()
	if busy {
		select {
		case <-m.quiet:
		case <-m.Store.Failed():
		case <-time.After(settleWait):
		}
	}
	m.stop()
	m.workers.Wait()
	return m.network.Close()
}

// QueueChanged follows a change to a queue's definition.
func (m *Mover) QueueChanged(name string) {
	m.dropRoutes()
	q := m.Queues.Get(name)
	if q != nil {
		m.review(q)
	}
	if _, carried := m.depths[name]; carried || q != nil && q.Definition.Transmission {
		m.rechoose = true
		m.serveLanes()
	}
	m.unpublished, m.unadvertised, m.unsubscribed = true, true, true
	queue.Signal(m.publishing)
}

// DefinitionsChanged follows a change to the definition of anything but a queue.
func (m *Mover) DefinitionsChanged() {
	m.network.SetTimeout(m.Catalog.Manager.PeerTimeout)
	m.Publish()
	m.updateHolds()
	m.unadvertised = true
	m.RecordsChanged()
	m.serveLanes()
}

// RecordsChanged follows a change to the members' records.
func (m *Mover) RecordsChanged() {
	m.advertised, m.unsubscribed = nil, true
	queue.Signal(m.publishing)
	m.followSuccessors()
	m.syncSenders()
	m.routingChanged()
}

// routingChanged follows a change to the members or their channels.
func (m *Mover) routingChanged() {
	m.rechoose = true
	m.routesChanged()
	queue.Signal(m.tending)
}

// routesChanged follows a change to any input of routing.
func (m *Mover) routesChanged() {
	m.dropRoutes()
	m.unreviewed = true
	queue.Signal(m.publishing)
}

// dropRoutes has the routes worked out again, and the messages that wait follow them.
func (m *Mover) dropRoutes() {
	clear(m.routes)
	clear(m.plans)
	if m.depth > 0 {
		queue.Signal(m.moving)
	}
	for _, r := range m.redistributors {
		queue.Signal(r.wake)
	}
}

// Publish brings this queue manager's own records up to date.
func (m *Mover) Publish() {
	m.unpublished = false
	receivers := map[string][]cluster.Receiver{}
	for _, c := range m.Catalog.Receivers {
		for _, name := range c.Clusters {
			advertised := c.Receiver
			advertised.Conname = m.advertise(c.Conname)
			receivers[name] = append(receivers[name], advertised)
		}
	}
	m.Directory.Publish(receivers)
}

// keepPublishing coalesces the work whose cost is in line with the number of queues,
// so it rests ten times as long as it worked.
func (m *Mover) keepPublishing() {
	for m.await(m.publishing, nil) {
		m.Lock.Lock()
		began := time.Now()
		if m.unpublished {
			m.Publish()
		}
		if m.unadvertised {
			m.advertiseDemand()
		}
		if m.unsubscribed {
			m.subscribe()
		}
		if m.unreviewed {
			m.reviewAll()
		}
		m.Lock.Unlock()
		m.await(nil, time.After(10*time.Since(began)))
	}
}

func (m *Mover) keepTending() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var swept time.Time
	for more := false; m.await(m.tending, ticker.C); {
		m.Lock.Lock()
		now := time.Now()
		// A sweep visits every queue, so it follows the clock and not each definition.
		if more || now.Sub(swept) >= tick/2 {
			more, swept = m.Queues.Sweep(now), now
			m.tendDrain()
		}
		more = m.expireWaiting(now) || more
		m.forgetIdleGroups(now)
		m.compiled.tend(now)
		m.serveLanes()
		m.tendSenders(now)
		m.pruneInlets()
		if more && m.Store.Wait() == nil {
			queue.Signal(m.tending)
		}
		m.Lock.Unlock()
	}
}

// await waits for a signal or a time, and reports false once the mover has stopped.
func (m *Mover) await(signal <-chan struct{}, clock <-chan time.Time) bool {
	select {
	case <-signal:
	case <-clock:
	case <-m.ctx.Done():
	}
	return m.ctx.Err() == nil
}

func (m *Mover) streamClosed() {
	if m.streams--; m.streams == 0 {
		queue.Signal(m.quiet)
	}
}
