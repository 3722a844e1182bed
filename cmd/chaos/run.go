//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

// maxAtOnce bounds the faults that overlap.
const maxAtOnce = 3

var (
	errUnsettled = errors.New("the cluster did not settle, so what it still holds counts as lost")
	errBreach    = errors.New("a promise was broken")
)

type options struct {
	seed             uint64
	faults, messages int
	large            int
	// round is how many faults pass before the cluster must settle. Without such
	// pauses, a later fault could free what an earlier one had left stuck, and hide it.
	round int
	// instances has how many each member has. Zero stands for one.
	instances [len(members)]int
	program   string
	home      string
}

// A run injects faults into a cluster under load. Traffic paces the faults, so a slow machine does the same work in more time.
type run struct {
	options
	out      io.Writer
	saying   sync.Mutex
	began    time.Time
	cluster  *cluster
	ledger   ledger
	load     load
	segments segmentWatch
	tally    *tally
	// done counts the faults begun so far.
	done int
	// audited is the audit at the end of the last round.
	audited string
}

// execute prints the faults and the audit, and returns an error unless every promise was kept.
func execute(ctx context.Context, opts options, out io.Writer) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &run{options: opts, out: out, began: time.Now(), cluster: newCluster(opts.seed), tally: newTally(), audited: "no round was audited\n"}
	r.load.ledger, r.load.fail, r.load.large = &r.ledger, fail, opts.large
	defer r.cluster.close()
	for i, name := range members {
		if err := r.cluster.add(string(name), opts.instances[i], opts.home, []string{opts.program}, fail); err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, r.cluster.closeDisks()) }()
	if err := r.cluster.makeDisks(); err != nil && disk.Required() {
		return err
	} else if err != nil {
		r.say("SIGKILL stands in for power cuts: %v", err)
	}
	if err := r.cluster.form(ctx, r.cluster.script); err != nil {
		return err
	}
	for _, m := range r.cluster.replicated() {
		if err := m.fillStandingQueue(ctx); err != nil {
			return err
		}
	}

	working, finish := context.WithCancel(ctx)
	r.load.start(working, r.cluster, r.seed)
	r.load.workers.Go(func() { r.segments.watch(working, r.cluster.instances()) })
	for round := range slices.Chunk(drawFaults(r.faults, r.cluster, rand.New(rand.NewPCG(r.seed, 3))), r.round) {
		if err := r.playRound(ctx, round); err != nil {
			fail(err)
			break
		}
	}
	finish()
	if ctx.Err() == nil {
		r.load.workers.Wait()
		if err := r.crashAllAndStop(ctx); err != nil {
			fail(err)
		}
	}
	err = context.Cause(ctx)
	if errors.Is(err, errUnsettled) {
		for _, i := range r.cluster.instances() {
			_ = i.end(syscall.SIGQUIT) // writes its goroutines to its log
		}
	}
	r.cluster.close()
	r.load.workers.Wait()
	return r.report(err)
}

func (r *run) say(format string, args ...any) {
	r.saying.Lock()
	defer r.saying.Unlock()
	confirmed, _ := r.ledger.progress()
	_, _ = fmt.Fprintf(r.out, "%s %9d  %s\n", time.Now().Format("15:04:05.000"), confirmed, fmt.Sprintf(format, args...))
}

// playRound injects some faults, and then lets the cluster settle and audits it.
func (r *run) playRound(ctx context.Context, faults []fault) (err error) {
	r.load.settling.Store(false)
	slots := make(chan struct{}, maxAtOnce)
	var active, trickling sync.WaitGroup
	trickleCtx, stopTrickle := context.WithCancel(ctx)
	trickling.Go(func() { r.trickle(trickleCtx) })
	for _, f := range faults {
		slots <- struct{}{}
		if f.locks() {
			f.target.faultLock.Lock()
		}
		if err = r.flood(ctx, (r.done+1)*r.messages/r.faults); err != nil {
			break
		}
		r.done++
		number := r.done
		f.network, f.tally = r.cluster.proxy, r.tally
		active.Go(func() {
			if err := f.inflict(ctx, func(f fault) {
				r.tally.struck(f)
				r.say("%4d %v", number, f)
			}); err != nil {
				r.load.fail(fmt.Errorf("fault %d: %w", number, err))
			}
			if f.locks() {
				f.target.faultLock.Unlock()
			}
			<-slots
		})
	}
	active.Wait()
	stopTrickle()
	trickling.Wait()
	if err != nil {
		return err
	}
	healed := time.Now()
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.say("settled in %.1fs", time.Since(healed).Seconds())
	if !r.ledger.judge() {
		return errBreach
	}
	r.audited = fmt.Sprintf("as of fault %d:\n%v", r.done, r.ledger.audits())
	return nil
}

// requestBatch asks a producer, chosen at random, to put from one to so many messages.
func (r *run) requestBatch(most int) {
	r.load.producers[rand.IntN(len(r.load.producers))].requestBatch(1 + rand.IntN(most))
}

// trickle keeps some traffic going between floods, so that members recover under load.
func (r *run) trickle(ctx context.Context) {
	for sleep(ctx, 25*time.Millisecond) {
		r.requestBatch(5)
	}
}

// flood keeps the producers busy until that many messages have been confirmed, so that the next fault falls on a busy one.
func (r *run) flood(ctx context.Context, goal int) error {
	last, moved := -1, time.Now()
	for {
		confirmed, _ := r.ledger.progress()
		for range 4 {
			r.requestBatch(maxBatch)
		}
		switch {
		case !sleep(ctx, 5*time.Millisecond):
			return context.Cause(ctx)
		case confirmed >= goal:
			return nil
		case confirmed > last:
			last, moved = confirmed, time.Now()
		case time.Since(moved) > waitLimit:
			r.ledger.persistent.Stuck("no put was confirmed in %v", waitLimit)
			return errUnsettled
		}
	}
}

// settle waits until all is consumed and quiet. Members cannot be asked at one
// instant, so it takes two clean looks with no delivery between them.
func (r *run) settle(ctx context.Context) error {
	r.load.settling.Store(true)
	last, moved, clean := -1, time.Now(), 0
	for clean < 2 {
		if !sleep(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
		putting := slices.ContainsFunc(r.load.producers, func(p *producer) bool { return p.unfinished.Load() > 0 })
		complaints, err := r.cluster.unsettled(ctx)
		if err != nil {
			return err
		}
		if putting || r.load.acknowledging.Load() > 0 {
			complaints = append(complaints, "a client waits for an answer")
		}
		if _, deliveries := r.ledger.progress(); deliveries != last {
			last, moved, clean = deliveries, time.Now(), 0
		}
		clean++
		if len(complaints) > 0 {
			clean = 0
		}
		if len(complaints) > 0 && time.Since(moved) > waitLimit {
			for _, complaint := range complaints {
				r.ledger.persistent.Stuck("%s", complaint)
			}
			return errUnsettled
		}
	}
	return nil
}

// crashAllAndStop shows that nothing which was consumed comes back after a crash, and that all can stop cleanly.
func (r *run) crashAllAndStop(ctx context.Context) (err error) {
	killAll(r.cluster.instances())
	for _, m := range r.cluster.replicated() {
		if _, err := m.compareStores(r.tally); err != nil {
			return err
		}
	}
	if err := startAll(ctx, r.cluster.instances()); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	for _, i := range r.cluster.instances() {
		err = errors.Join(err, i.stop())
	}
	return err
}
