// Package peer runs a queue manager's channels to others: it decides which senders should
// be connected, admits or refuses receivers, opens the listeners, and keeps each one's state.
// Cluster records and demand travel over these connections. Messages do too, but they are
// package transmit's, and are only counted here.
//
// It follows state, not events: Tend and SyncSenders bring the senders into line with
// what is true now, so a missed notice leaves nothing half done.
//
// Callers hold the queue manager's lock, unless a method says otherwise. The lock order is:
// the listeners' lock, the queue manager's, then package channel's and the store's own.
package peer

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Arrivals takes the messages that come over the receivers.
type Arrivals interface {
	// Open opens the receiving end of a lane, and shuts out its earlier stream.
	Open(over *Receiver, lane string) channel.Inbox
	// Retired says that a sender has forgotten a lane, which it last knew at that position.
	Retired(over *Receiver, lane string, last xmitq.Position)
}

// Lanes takes what the receivers say of this queue manager's lanes. See channel.SenderSession.
type Lanes interface {
	RetireAnswered(over *channel.Link, lane string, kept xmitq.Position)
	QueueGone(over *channel.Link, lane string, at xmitq.Position)
}

// Config is what the channels are made from.
type Config struct {
	Self      channel.Identity
	Lock      sync.Locker
	Store     *store.Store
	Catalog   *catalog.Catalog
	Directory *member.Directory
	Selectors *selector.Cache
	Trust     *channel.Trust
	Sockets   channel.Sockets
	Guard     Guard
	Log       *slog.Logger
	// Release is the version of the program.
	Release string
	// Group is nil unless the queue manager is replicated.
	Group replica.Group
	// Port, if not zero, is listened on, and Bind is the address of listeners that name none.
	Port int
	Bind string
	// Isolated opens no port and dials nobody.
	Isolated bool
	// WindowBytes is how far the receive windows of all incoming channels together may grow.
	WindowBytes int
	// LocalDemand returns the consumers of this queue manager's cluster queues.
	LocalDemand func() map[string]cluster.Demand
	// Changed is called when a sender's state has changed, or whether it may start.
	Changed func()
}

// Channels is one queue manager's senders, receivers and listeners.
type Channels struct {
	// Arrivals and Lanes must be set before Start.
	Arrivals Arrivals
	Lanes    Lanes
	// Turned, if it is set, hears of each start and stop.
	Turned func(Transition)

	config  Config
	self    cluster.QMID
	network *channel.Network
	// term is the one in which this queue manager was opened, or zero if it is not replicated.
	term uint64
	// online is true from Start to Quiesce, unless isolated.
	online    bool
	quiescing bool

	senders   map[string]*Sender
	receivers map[receiverKey]*Receiver
	// stopped has the channels that an operator has stopped.
	stopped map[string]bool
	// started has the SDR and SVR channels that have been started, with the address that a requester gave, if any.
	started map[string]string
	// demandSources are the members whose demand is needed, so that a sender to each is kept running.
	demandSources map[cluster.QMID]bool
	listeners     listeners

	// calls are the greetings and pings that nobody waits for, and followInstances. Closing cancels them.
	calls  sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc
}

// Load reads the stored channel states. Nothing is listened on or dialled before Start.
func Load(config Config) (*Channels, error) {
	c := &Channels{
		config: config, self: cluster.QMID(config.Self.QMID),
		senders: map[string]*Sender{}, receivers: map[receiverKey]*Receiver{}, stopped: map[string]bool{}, started: map[string]string{},
		listeners: listeners{started: map[string]ListenerStatus{}, namesAddress: map[string]bool{}, open: map[int]*port{}},
		network:   channel.NewNetworkOn(config.Sockets, config.Self, config.Trust, config.Catalog.Manager.PeerTimeout),
	}
	c.network.SetRelease(config.Release)
	c.network.SetWindowGrowth(config.WindowBytes)
	connections, _ := budget.ChannelsByTCP.Fit(math.MaxInt, 0)
	c.network.SetTCPLimit(connections)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	if config.Group != nil {
		c.term = config.Group.Term()
	}
	if config.Group != nil || len(config.Directory.Lineage()) > 0 {
		c.network.SetGroup(c.confirmGroup)
	}
	return c, errors.Join(
		stoppedTable.Load(config.Store, func(name string, _ bool) { c.stopped[name] = true }),
		startedTable.Load(config.Store, func(name, conname string) { c.started[name] = conname }))
}

// Start opens the listeners and starts the senders. The caller does not hold the lock.
func (c *Channels) Start() error {
	if err := c.startListeners(); err != nil {
		return err
	}
	c.config.Lock.Lock()
	defer c.config.Lock.Unlock()
	c.online = !c.config.Isolated
	c.Publish()
	c.config.Directory.Renew()
	c.SyncSenders()
	c.greet()
	c.resumeDirect()
	if c.config.Group != nil {
		c.calls.Go(c.followInstances)
	}
	c.config.Changed()
	return nil
}

// Quiesce begins a clean stop: no channel starts or takes new messages, but those in doubt may still be confirmed.
// An instance whose store has failed only hangs up, since the queue manager is not stopping: another instance carries on.
func (c *Channels) Quiesce() {
	c.quiescing, c.online = true, false
	if err := c.config.Store.Err(); err != nil && c.config.Group != nil {
		c.network.Abort(err)
		return
	}
	c.updatePauses()
}

// Close tells the peers, and ends every connection. The caller has called Quiesce, and does not hold the lock.
func (c *Channels) Close() error {
	c.cancel()
	c.calls.Wait()
	return c.network.Close()
}

// Online reports whether senders may dial.
func (c *Channels) Online() bool { return c.online }

// Isolated reports whether the queue manager was told to open no port and dial nobody.
func (c *Channels) Isolated() bool { return c.config.Isolated }

// DefinitionsChanged follows a change to the definition of the queue manager or of a channel.
func (c *Channels) DefinitionsChanged() {
	c.network.SetTimeout(c.config.Catalog.Manager.PeerTimeout)
	c.Publish()
	c.updatePauses()
}
