package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/memnet"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

var errCrash = errors.New("the process was killed")

// run is a queue manager from one start to its crash or stop. A crash cannot end its goroutines,
// so it cuts them off from the disk and the network, and what they do from then on is ignored.
type run struct {
	*site
	engine store.Engine
	// process and tenure are nil unless the site is replicated. A run then lasts for one tenure.
	process *process
	tenure  *replica.Tenure
	address netip.Addr
	host    *memnet.Host
	// ctx ends when the applications are to leave.
	ctx          context.Context
	stop         context.CancelFunc
	applications sync.WaitGroup

	// These are set before ready is.
	manager *qmgr.QueueManager
	admin   *admin.Admin
	qmid    cluster.QMID
	// console lets in one command at a time. The bubble's clock would stop while one waited for admin's mutex.
	console chan struct{}

	// The rest is under the world's lock.
	commitDice  dice
	ready, dead bool
	committing  bool
	// outdatedAt is when an instance of a later term became active, or zero.
	outdatedAt time.Time
	// working counts the producers and operators that have yet to finish.
	working int
	// unitsCommitting counts the units of work whose commit has yet to be answered.
	unitsCommitting int
	// altering counts the changes of definition that its own record may not show yet.
	altering  int
	consumers map[string]context.CancelFunc
	witness   witness
}

// start runs a queue manager on what the disk holds, unless one is running. It starts the instances of a replicated one.
func (s *site) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replicas != nil {
		for _, i := range s.replicas.instances {
			i.boot()
		}
		return
	}
	if s.running != nil || s.over {
		return
	}
	s.logf("starts with %d messages", len(s.disk.copies))
	r := s.newRun(context.Background(), instanceAddress(s.index, 0))
	r.engine = memory.Open(s.disk.image, r.commit)
	s.running = r
	s.tasks.Go(r.live)
}

// newRun returns one that lacks only its engine. The caller holds the lock.
func (s *site) newRun(ctx context.Context, address netip.Addr) *run {
	r := &run{
		site: s, address: address, host: s.network.Host(address), console: make(chan struct{}, 1),
		commitDice: s.dice.fork(), altering: 1, consumers: map[string]context.CancelFunc{}, witness: newWitness(),
	}
	r.ctx, r.stop = context.WithCancel(ctx)
	return r
}

func (r *run) live() {
	manager, err := qmgr.OpenOn(r.engine, qmgr.Config{
		Name: r.name, Dir: r.folder, KeyFile: filepath.Join(r.folder, "cluster.key"),
		Bind: r.address.String(), Port: listenerPort, Sockets: r.host, MemoryBytes: r.memoryBytes, Log: slog.New(logReader{r}),
	})
	if r.failed("open", err) {
		return
	}
	r.manager, r.admin, r.qmid = manager, admin.New(manager, slog.New(slog.DiscardHandler)), cluster.QMID(manager.Status().QMID)
	if !r.failed("start", r.begin()) {
		select {
		case <-r.ctx.Done():
		case <-r.yielding():
		case <-manager.Failed():
			r.failed("the store", manager.Err())
		}
	}
	// Applications join under the lock, and none does once the context has ended.
	r.locked(r.stop)
	r.applications.Wait()
	switch {
	case r.failed("close", manager.Close()):
	case r.process != nil:
		r.locked(r.retire)
	default:
		r.locked(func() { r.crash(stopped) })
	}
}

// begin defines the queue manager if it is new, starts it, and lets applications in.
func (r *run) begin() error {
	var script []string
	r.locked(func() {
		r.siteOf[r.qmid] = r.site
		if !r.disk.defined {
			script = r.script
		}
	})
	for _, command := range script {
		if err := r.execute(command); err != nil {
			return err
		}
	}
	if err := errors.Join(r.manager.Start(), r.manager.Sync()); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dead {
		return errCrash
	}
	r.ready, r.disk.defined = true, true
	r.altering--
	for _, queue := range r.queues {
		r.placeConsumer(queue)
	}
	for _, m := range r.unanswered {
		r.launch(func(r *run) { r.putAgain(m) })
	}
	return nil
}

// failed reports whether there is an error. It ends the run, and is a breach unless that has crashed or been deposed.
func (r *run) failed(what string, err error) bool {
	if err == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isDeposed() {
		r.retire()
	} else if !r.dead {
		r.breach(audit.Unsettled, "%s failed: %v", what, err)
		r.die()
	}
	return true
}

// crash loses all that is not on disk. The site starts again a little later. The caller holds the lock.
func (r *run) crash(how happening) {
	if r.dead {
		return
	}
	r.logf("is down, counted among %s", happeningNames[how])
	r.tally[how]++
	if r.unitsCommitting > 0 {
		r.tally[unitCutShort]++
	}
	r.die()
	down := pick(r.dice, time.Millisecond, r.dice.millis(1, 100), r.dice.millis(100, 1500))
	r.disrupt(down)
	r.after(down, r.start)
}

func (r *run) die() {
	if r.process != nil {
		r.process.kill(false)
		return
	}
	r.engine.(*memory.Engine).Crash(errCrash)
	r.host.Unplug()
	r.retire()
}

// retire has the run's applications leave, and what it does from now on ignored. The caller holds the lock.
func (r *run) retire() {
	if r.process != nil && !r.dead {
		r.disrupt(peerTimeout)
	}
	if r.running == r {
		r.running = nil
	}
	r.dead = true
	r.stop()
}

// launch runs a producer or an operator on the site's queue manager, unless that is not ready for one. The caller holds the lock.
func (s *site) launch(work func(*run)) {
	r := s.running
	if !r.admits() {
		return
	}
	r.working++
	r.applications.Go(func() {
		work(r)
		r.locked(func() { r.working-- })
	})
}

// admits reports whether there is a run that lets applications in. The caller holds the lock.
func (r *run) admits() bool { return r != nil && r.ready && r.ctx.Err() == nil }

// execute runs an MQSC command.
func (r *run) execute(command string) error {
	r.console <- struct{}{}
	defer func() { <-r.console }()
	r.logf("runs %s", command)
	var reply []mqsc.Message
	result, err := r.admin.Execute(context.Background(), command, func(m mqsc.Message) error {
		reply = append(reply, m)
		return nil
	})
	if err == nil && result.Reason != 0 {
		err = fmt.Errorf("%s: %v", command, reply)
	}
	return err
}

// commit is the disk. It takes its time over a batch, and the run may crash on either side of the write.
func (r *run) commit(b *store.Batch, write func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.commitDice
	delay := d.millis(1, 10)
	if d.oneIn(r.weather.slowCommit) {
		delay = d.millis(50, 400)
		r.tally[slowCommit]++
	}
	if r.memoryBytes != 0 && r.weather.stormy && len(b.Lanes) > 0 && d.oneIn(10) {
		// The next batch to arrive waits for this one's memory until it is turned away.
		delay = d.millis(600, 900)
	}
	r.committing = true
	r.mu.Unlock()
	time.Sleep(delay)
	r.mu.Lock()
	r.committing = false
	if r.dead {
		return errCrash
	}

	fatal, afterWrite := d.oneIn(r.weather.fatalCommit), d.oneIn(2)
	if r.weather.stormy {
		r.tally[committed]++
		if r.tally[committed] == r.crashAt {
			fatal, afterWrite = true, r.crashAfter
		}
	}
	if fatal && !afterWrite {
		r.crash(crashedBeforeCommit)
		return errCrash
	}
	r.maybeRewind(b)
	r.observe(b)
	write()
	if fatal {
		r.crash(crashedAfterCommit)
		return errCrash
	}
	r.afterCommit()
	return nil
}

// afterCommit draws the faults that meet what a batch sets off.
func (r *run) afterCommit() {
	for _, sender := range r.witness.senders {
		r.maybeSpoilConfirmation(sender)
	}
	if leaving := r.witness.leaving; leaving != nil {
		r.maybeDisableDestination(leaving)
	}
}

// logReader gives each line of a log to a run or a process, under the lock.
type logReader struct {
	reader interface {
		locked(func())
		readLog(record slog.Record, attributes []slog.Attr, cause string)
	}
}

func (logReader) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l logReader) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l logReader) WithGroup(string) slog.Handler                  { return l }

func (l logReader) Handle(_ context.Context, record slog.Record) error {
	var attributes []slog.Attr
	cause := ""
	record.Attrs(func(a slog.Attr) bool {
		attributes = append(attributes, a)
		if a.Key == "cause" {
			cause = a.Value.String()
		}
		return true
	})
	l.reader.locked(func() { l.reader.readLog(record, attributes, cause) })
	return nil
}

// readLog puts a queue manager's log in the trace, and finds in it what must never happen.
func (r *run) readLog(record slog.Record, attributes []slog.Attr, cause string) {
	if r.dead || r.isDeposed() {
		return
	}
	r.logf("logs %q %v", record.Message, attributes)
	rollback, refusal := strings.HasPrefix(record.Message, "rollback found"), record.Message == "the receiver refused a message"
	switch {
	case record.Level >= slog.LevelError, strings.Contains(cause, "broke the channel protocol"), rollback && !r.tampered:
		r.breach(audit.Unsettled, "the log says %q %v", record.Message, attributes)
	case rollback:
		r.tally[rollbackFound]++
	case refusal && strings.Contains(cause, "(2053)"):
		r.tally[refusedAsFull]++
	case refusal && strings.Contains(cause, "(2051)"):
		r.tally[refusedAsDisabled]++
	case refusal && strings.Contains(cause, "waits its turn"):
		r.tally[refusedForMemory]++
	}
}
