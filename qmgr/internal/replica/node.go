package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	// tickTime is how often an instance tells the others how it is, and the active one sends heartbeats.
	tickTime = 100 * time.Millisecond
	// electionTicks is the least silence after which a replica stands for election. It waits up to twice as long.
	electionTicks = 10
	electionTime  = electionTicks * tickTime
)

// Config says which instance to run, and where.
type Config struct {
	QueueManager string
	// Dir is the queue manager's folder, which no other process may be using, and KeyFile the cluster key.
	Dir, KeyFile string
	// Self and Instances are both empty to use those that are stored.
	Self      string
	Instances Instances
	// Bind is where to listen for the other instances, if not at its own address.
	Bind      string
	Listeners Listeners
	Release   string
	Log       *slog.Logger

	// Disk and Network, unless they are nil, stand in for the folder and for TCP.
	Disk    Disk
	Network Network
	// BeforeTick, unless it is nil, is called before each tick. A test that waits in it freezes the instance's clock.
	BeforeTick func()
}

func (c Config) withDefaults() Config {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.Disk == nil {
		c.Disk = folder{c.Dir, c.Log}
	}
	if c.Network == nil {
		c.Network = tcp{}
	}
	return c
}

// seatOf returns the seat that the configuration gives, else the stored one, and whether the instance has been in a group.
func (c Config) seatOf() (_ seat, joined bool, err error) {
	stored, err := loadNote[seat](c.Disk, Home)
	given := seat{Self: c.Self, Instances: c.Instances, Bind: c.Bind}
	isDamaged := errors.Is(err, store.ErrDamaged)
	switch _, isListed := c.Instances.Find(c.Self); {
	case err != nil && !isDamaged:
		return seat{}, false, err
	case c.Self == "" && len(c.Instances) == 0 && stored != nil:
		return seat{Self: stored.Self, Instances: stored.Instances, Bind: cmp.Or(c.Bind, stored.Bind)}, !stored.IsNew, nil
	case c.Self == "" && len(c.Instances) == 0:
		return seat{}, false, errors.Join(err, errors.New("it has no record of its instances; give --instance and --instances"))
	case !isListed:
		return seat{}, false, fmt.Errorf("instance %.60q is not among %s", c.Self, c.Instances)
	case stored == nil || stored.IsNew:
		return given, isDamaged, nil
	case stored.Self != c.Self:
		return seat{}, false, fmt.Errorf("this folder is that of instance %s, not %s", stored.Self, c.Self)
	case !slices.Equal(stored.Instances.Names(), c.Instances.Names()):
		return seat{}, false, fmt.Errorf("its instances are %s; their addresses may change, but not their names or number", stored.Instances)
	}
	return given, true, nil
}

// Node is one instance of a replicated queue manager. It is safe for concurrent use.
type Node struct {
	config Config
	log    *slog.Logger
	disk   Disk
	links  *links
	// run tells this process from another that claims the same name.
	run     uint64
	started time.Time

	// health ends once the node can do nothing more, and running once it is being closed too.
	health, running context.Context
	fail            context.CancelCauseFunc
	stop            context.CancelFunc
	workers         sync.WaitGroup
	closing         sync.Once
	closeErr        error
	wakeWriter      chan struct{}
	// reading is held by Records, so that the store is not closed under it. It is taken before mu.
	reading sync.RWMutex

	mu   sync.Mutex
	seat seat
	// joined says that it has been in a group, and seatIsStale that the seat has yet to be saved as it is now.
	joined, seatIsStale bool
	// core is nil while the instance holds a store that is in no group.
	core   *core
	others map[string]*other
	// inSyncAt has when each instance was last seen to be in sync.
	inSyncAt map[string]time.Time
	// tenure is the one that has not been ended, if any.
	tenure *Tenure
	refill *incomingRefill
	// changed is closed, and replaced, at each tick and whenever the lead may have changed.
	changed chan struct{}
}

// Open starts an instance. It forms or joins its group in the background.
func Open(c Config) (*Node, error) {
	c = c.withDefaults()
	n := &Node{
		config: c, log: c.Log, disk: c.Disk, run: rand.Uint64(), started: time.Now(),
		wakeWriter: make(chan struct{}, 1), others: map[string]*other{}, inSyncAt: map[string]time.Time{}, changed: make(chan struct{}),
	}
	var err error
	if n.seat, n.joined, err = c.seatOf(); err != nil {
		return nil, err
	}
	for _, instance := range n.seat.Instances {
		if instance.Name != n.seat.Self {
			n.others[instance.Name] = newOther(instance.Name)
		}
	}
	if n.links, err = listen(c, n.seat); err != nil {
		return nil, err
	}
	n.health, n.fail = context.WithCancelCause(context.Background())
	n.running, n.stop = context.WithCancel(n.health)
	if err := n.openStore(); err != nil {
		n.stop()
		return nil, errors.Join(err, n.links.listener.Close())
	}
	n.workers.Go(n.writeUntilStopped)
	n.workers.Go(n.tickUntilStopped)
	n.workers.Go(n.acceptUntilStopped)
	for _, o := range n.others {
		n.workers.Go(func() { n.dialUntilStopped(o) })
	}
	return n, nil
}

// openStore starts Raft on what the disk has, unless that is a store which is in no group.
func (n *Node) openStore() error {
	if err := tidy(n.disk); err != nil {
		return err
	}
	log := &raftLog{}
	state, err := loadNote[raftState](n.disk, Live)
	switch {
	case err != nil:
	case state != nil && state.Recovering:
		return fmt.Errorf("its recovery was cut short; do it again: siding instance recover %s", n.config.QueueManager)
	case state != nil && state.SupersededBy != 0:
		return supersededError{n.config.QueueManager, state.SupersededBy}
	case state != nil:
		n.joined = true
		log, err = openLog(n.disk, state)
	case n.disk.Has(Live) && n.joined:
		err = fmt.Errorf("%w: it has lost the record of its votes", store.ErrDamaged)
	case n.disk.Has(Live):
		return nil
	case !n.joined:
		// Or a start without the flags would make a second queue manager of this name.
		first := n.seat
		first.IsNew = true
		err = saveNote(n.disk, Home, &first)
	}
	if errors.Is(err, store.ErrDamaged) {
		log, err = &raftLog{}, n.setAside(err)
	}
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.seatIsStale = n.joined
	n.startCore(log)
	return nil
}

// tickUntilStopped drives all that goes by time.
func (n *Node) tickUntilStopped() {
	ticker := time.NewTicker(tickTime)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if n.config.BeforeTick != nil {
				n.config.BeforeTick()
			}
			n.tick()
		case <-n.running.Done():
			return
		}
	}
}

func (n *Node) tick() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c := n.core; c != nil {
		c.tick()
	}
	n.reviewMeeting()
	n.sendReports()
	n.announceChange()
}

// announceChange wakes those who await a condition. The caller holds the lock.
func (n *Node) announceChange() {
	close(n.changed)
	n.changed = make(chan struct{})
}

// await returns once a condition holds, or with the cause of ctx's or the node's end. The caller holds the lock, which it releases meanwhile.
func (n *Node) await(ctx context.Context, holds func() bool) error {
	for n.running.Err() == nil && ctx.Err() == nil && !holds() {
		changed := n.changed
		n.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-n.running.Done():
		}
		n.mu.Lock()
	}
	if n.running.Err() != nil {
		return cmp.Or(context.Cause(n.health), store.ErrClosed)
	}
	return context.Cause(ctx)
}

// AwaitLead returns once this instance may be the active one, and its last tenure has been ended.
// An error that is not ctx's is final: the node can only be closed.
func (n *Node) AwaitLead(ctx context.Context) (*Tenure, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.await(ctx, func() bool { return n.tenure == nil && n.core.mayServe() }); err != nil {
		return nil, err
	}
	n.tenure = newTenure(n.core)
	n.log.Info("this instance is active", "instance", n.seat.Self, "term", n.tenure.term)
	n.sendReports()
	return n.tenure, nil
}

// Records reads this instance's own copy, which may be behind the group's. It is part of store.RecordReader.
func (n *Node) Records(prefix string, visit func(name string, value []byte) error) error {
	n.reading.RLock()
	defer n.reading.RUnlock()
	var engine store.Engine
	n.mu.Lock()
	if n.core.isAlive() {
		engine = n.core.log.engine
	}
	n.mu.Unlock()
	if engine == nil {
		return errors.New("this instance has no store")
	}
	return engine.Records(prefix, visit)
}

// Close hands the lead over if it has that, and stops the instance. End its tenure first.
func (n *Node) Close() error {
	n.closing.Do(func() {
		n.passLeadOn()
		n.stop()
		listenErr := n.links.listener.Close()
		n.workers.Wait()
		n.mu.Lock()
		c := n.core
		if c != nil {
			c.failWith(store.ErrClosed)
		}
		n.mu.Unlock()
		n.closeErr = errors.Join(listenErr, n.noteIfSuperseded(), c.closeStore())
	})
	return n.closeErr
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
