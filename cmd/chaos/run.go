//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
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

	// unexpectedInLog matches the log lines that no fault of this program should cause.
	unexpectedInLog = regexp.MustCompile(`(?m)^.*(level=ERROR|rollback found|DATA RACE|^panic:|^fatal error:).*$`)
)

type options struct {
	seed             uint64
	faults, messages int
	large            int
	// round is how many faults pass before the cluster must settle. Without such
	// pauses, a later fault could free what an earlier one had left stuck, and hide it.
	round   int
	program string
	home    string
}

// A run injects faults into a cluster under load. Traffic paces the faults, so a slow machine does the same work in more time.
type run struct {
	options
	out      io.Writer
	began    time.Time
	cluster  *cluster
	ledger   ledger
	load     load
	segments segmentWatch
	injected map[*kind]int
	// done counts the faults begun so far.
	done int
	// audited is the audit at the end of the last round.
	audited string
}

// execute prints the faults and the audit, and returns an error unless every promise was kept.
func execute(ctx context.Context, opts options, out io.Writer) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &run{options: opts, out: out, began: time.Now(), cluster: newCluster(opts.seed), injected: map[*kind]int{}, audited: "no round was audited\n"}
	r.load.ledger, r.load.fail, r.load.large = &r.ledger, fail, opts.large
	defer r.cluster.close()
	for _, name := range members {
		m, err := newMember(string(name), opts.home, []string{opts.program}, fail)
		if err == nil {
			err = r.cluster.add(m)
		}
		if err != nil {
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

	working, finish := context.WithCancel(ctx)
	r.load.start(working, r.cluster, r.seed)
	r.load.workers.Go(func() { r.segments.watch(working, r.cluster.members) })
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
		for _, m := range r.cluster.members {
			_ = m.end(syscall.SIGQUIT) // writes its goroutines to its log
		}
	}
	r.cluster.close()
	r.load.workers.Wait()
	return r.report(err)
}

func (r *run) say(format string, args ...any) {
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
		if f.kind.act != nil {
			f.target.faultLock.Lock()
		}
		if err = r.flood(ctx, (r.done+1)*r.messages/r.faults); err != nil {
			break
		}
		r.done++
		r.injected[f.kind]++
		r.say("%4d %v", r.done, f)
		active.Go(func() {
			if err := f.inflict(ctx, r.cluster.proxy); err != nil {
				r.load.fail(err)
			}
			if f.kind.act != nil {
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
	for _, m := range r.cluster.members {
		m.kill()
	}
	for _, m := range r.cluster.members {
		if err := m.start(ctx); err != nil {
			return err
		}
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	for _, m := range r.cluster.members {
		err = errors.Join(err, m.stop())
	}
	return err
}

func (r *run) report(failure error) error {
	for _, m := range r.cluster.members {
		log, err := os.ReadFile(m.logFile())
		failure = errors.Join(failure, err)
		for _, line := range unexpectedInLog.FindAll(log, maxProblems) {
			r.ledger.problem("%s logged: %s", m.name, line)
		}
	}
	if !r.ledger.judge() && failure == nil {
		failure = errBreach
	}
	audited := r.ledger.String()
	if failure != nil && !errors.Is(failure, errBreach) && !errors.Is(failure, errUnsettled) {
		// Messages that were still on their way would be reported as lost, so show the last whole audit.
		audited = "the run was cut short; " + r.audited + r.ledger.otherProblems()
	}
	var counts []string
	for i := range kinds {
		counts = append(counts, fmt.Sprintf("%s %d", kinds[i].name, r.injected[&kinds[i]]))
	}
	datagrams := r.cluster.proxy.Counts()
	_, err := fmt.Fprintf(r.out, "\nseed %d, %v\nfaults:        %d: %s\ndatagrams:     %d: lost %d, delayed %d, repeated %d\nlog segments:  %d used again after a checkpoint\n%v",
		r.seed, time.Since(r.began).Round(time.Second), r.done, strings.Join(counts, ", "),
		datagrams.Seen, datagrams.Lost, datagrams.Delayed, datagrams.Repeated, r.segments.reused, audited)
	return errors.Join(failure, err)
}
