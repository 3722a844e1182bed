package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/replica/replicatest"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// replicas is the instances of a replicated site. The site's own disk is then what they have committed. It is under the world's lock.
type replicas struct {
	*site
	instances []*instance
	list      replica.Instances
	tcp       *replicatest.Network

	// ledger is nil until the group has been founded, or recovered.
	ledger *ledger
	// term is the highest in which a queue manager has been opened.
	term uint64
	// cuts counts the faults that cut each way between two instances, and lasting all faults that have yet to end.
	cuts    map[[2]*instance]int
	lasting int
	// leaderlessSince is when the operator first found no queue manager running, or zero.
	leaderlessSince time.Time
}

// instance is one host of a replicated site. It outlives crashes and wipes.
type instance struct {
	*replicas
	number  int
	label   string
	storage *replicatest.Disk
	// process is nil while it is down.
	process *process
	// damaged means that its store is, and damages counts those that it has yet to report.
	damaged bool
	damages int
	// outdated means that its store is of a group that has been recovered without it.
	outdated bool
}

// process is an instance from one start to its crash or stop. Like a run, it is cut off when it crashes.
type process struct {
	*instance
	host *replicatest.Host
	ctx  context.Context
	stop context.CancelFunc

	// The rest is under the world's lock.
	diskDice dice
	node     *replica.Node // nil until it is open
	active   *run          // its latest queue manager, if any
	gone     bool
	// Until frozenUntil neither its ticks nor its disk go on. Until stalledUntil only its disk waits.
	frozenUntil, stalledUntil time.Time
}

// replicate gives a site instances, with empty disks. The caller holds the lock, unless nothing runs yet.
func (s *site) replicate() *replicas {
	g := &replicas{site: s, tcp: replicatest.NewNetwork(), cuts: map[[2]*instance]int{}}
	for number := range s.instanceCount {
		label := string(rune('a' + number))
		g.instances = append(g.instances, &instance{replicas: g, number: number, label: label, storage: replicatest.NewDisk()})
		g.list = append(g.list, replica.Instance{Name: label, Address: label + ":9414"})
	}
	s.replicas = g
	return g
}

func (i *instance) address() netip.Addr { return instanceAddress(i.index, i.number) }

func (i *instance) logf(format string, args ...any) { i.trace.add(i.name+i.label, format, args...) }

func (i *instance) config() replica.Config {
	return replica.Config{
		QueueManager: i.name, KeyFile: filepath.Join(i.folder, "cluster.key"), Self: i.label, Instances: i.list,
		Listeners: replica.Listeners{Bind: i.address().String(), ChannelPort: listenerPort},
	}
}

// boot starts the instance, unless it is running. The caller holds the lock.
func (i *instance) boot() {
	if i.process != nil || i.over {
		return
	}
	i.logf("starts")
	p := &process{instance: i, host: i.tcp.Host(i.label), diskDice: i.dice.fork()}
	p.ctx, p.stop = context.WithCancel(context.Background())
	i.process, i.storage.Await = p, p.awaitDisk
	config := i.config()
	config.Disk, config.Network, config.BeforeTick, config.Log = watchedDisk{i.storage, p}, p.host, p.awaitThaw, slog.New(logReader{p})
	i.tasks.Go(func() {
		err := p.serve(config)
		i.locked(func() { p.ended(err) })
	})
}

// bootLater starts the instance again after a while. The caller holds the lock.
func (i *instance) bootLater() {
	down := pick(i.dice, time.Millisecond, i.dice.millis(1, 100), i.dice.millis(100, 2000))
	i.forAWhile(down, i.boot)
}

// forAWhile counts a fault as lasting until undo has run, under the lock.
func (g *replicas) forAWhile(lasts time.Duration, undo func()) {
	g.lasting++
	g.disrupt(lasts)
	g.after(lasts, func() {
		g.locked(func() {
			g.lasting--
			undo()
		})
	})
}

// serve runs a queue manager for each of the instance's tenures, as the daemon does.
func (p *process) serve(config replica.Config) error {
	node, err := replica.Open(config)
	if err != nil {
		return err
	}
	p.locked(func() { p.node = node })
	for {
		tenure, err := node.AwaitLead(p.ctx)
		if err != nil {
			return errors.Join(err, node.Close())
		}
		if r := p.newRun(tenure); r != nil {
			r.live()
		}
		tenure.End()
	}
}

// ended follows the end of serve. The caller holds the lock.
func (p *process) ended(err error) {
	if p.gone {
		return
	}
	stopped := p.ctx.Err() != nil
	p.logf("ends: %v", err)
	p.kill(false)
	switch {
	case errors.Is(err, replica.ErrSuperseded) && p.outdated:
		p.tally[instanceSuperseded]++
		p.erase()
	case !stopped:
		p.breach(audit.Unsettled, "instance %s ended by itself: %v", p.label, err)
		return
	}
	p.bootLater()
}

// kill ends the instance's process, if it has one. The caller holds the lock.
func (i *instance) kill(powerCut bool) {
	p := i.process
	if p == nil {
		return
	}
	p.gone, i.process = true, nil
	p.host.Kill(powerCut)
	i.storage = i.storage.Crash(powerCut)
	p.stop()
	if r := p.active; r != nil {
		r.host.Unplug()
		r.retire()
	}
}

// erase gives the instance an empty disk. The caller holds the lock.
func (i *instance) erase() {
	i.kill(i.dice.oneIn(2))
	i.storage, i.damaged, i.damages, i.outdated = replicatest.NewDisk(), false, 0, false
}

// awaitThaw holds up a tick while the process is frozen.
func (p *process) awaitThaw() {
	var until time.Time
	p.locked(func() { until = p.frozenUntil })
	time.Sleep(time.Until(until))
}

// awaitDisk takes its time over a sync, and the power may fail before that is done.
func (p *process) awaitDisk() error {
	var delay time.Duration
	p.locked(func() {
		delay = p.diskDice.millis(1, 6)
		if p.diskDice.oneIn(p.weather.slowCommit) {
			delay = p.diskDice.millis(50, 400)
			p.tally[slowCommit]++
		}
		delay = max(delay, time.Until(p.frozenUntil), time.Until(p.stalledUntil))
	})
	time.Sleep(delay)
	p.locked(func() {
		// Each commit has a sync on every instance.
		if !p.gone && p.diskDice.oneIn(len(p.instances)*p.weather.fatalCommit) {
			p.crash(true)
		}
	})
	return nil
}

// readLog finds in an instance's log what must never happen. The caller holds the lock.
func (p *process) readLog(record slog.Record, attributes []slog.Attr, _ string) {
	if p.gone {
		return
	}
	p.logf("logs %q %v", record.Message, attributes)
	switch {
	case strings.Contains(record.Message, "has been refilled"):
		p.tally[refilled]++
	case strings.Contains(record.Message, "gives up its store") && (p.damaged || p.damages > 0):
		p.damages = max(0, p.damages-1)
	case record.Level >= slog.LevelError:
		p.breach(audit.Unsettled, "the log of instance %s says %q %v", p.label, record.Message, attributes)
	}
}

// unwell says why the group is not yet whole and at rest, or is blank. It also does what an operator would.
func (g *replicas) unwell() (what string) {
	var node *replica.Node
	g.locked(func() {
		switch r := g.running; {
		case g.lasting > 0:
			what, g.leaderlessSince = "still has a fault", time.Time{}
		case !r.admits():
			what = "has no active instance"
			g.maybeRescue()
		default:
			node, g.leaderlessSince = r.process.node, time.Time{}
		}
	})
	if node == nil {
		return what
	}
	if status := node.Status(); status.InSync() < len(g.instances) || status.Active != status.Self {
		return fmt.Sprintf("has instances out of sync: %+v", status)
	}
	return ""
}
