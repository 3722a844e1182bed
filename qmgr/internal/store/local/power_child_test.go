package local

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/wal"
)

// A power cut needs a process that can die at any instant. This file is that child, and power_test.go its parent.

const planVariable = "SIDING_TEST_PLAN"

// These points in a child's life count as steps.
const (
	childStarts  Step = "start"
	childIsOpen  Step = "be open"
	childCloses  Step = "close"
	childAppends Step = "append without a sync"
)

// A childPlan says what a child does, and when it kills itself.
type childPlan struct {
	Dir  string
	Seed uint64
	// Constantly has checkpoints run beside the commits. Otherwise they come between them.
	Constantly bool
	// Backlog begins with a checkpoint of more messages than one transaction holds.
	Backlog bool
	// Drain begins by deleting every message.
	Drain bool
	// FillSegments fills a segment before each checkpoint that comes between commits.
	FillSegments bool
	// The child takes these Steps, among others. It dies Delay after it begins the last, or else After that has ended.
	Steps []Step
	Delay time.Duration
	After bool
}

// A childReport tells the parent one thing.
type childReport struct {
	// Found is what the store held when it was opened.
	Found *holdings
	// Batch is about to be appended.
	Batch *store.Batch
	// Confirmed covers all the batches so far.
	Confirmed bool
	// Took is a step that has ended.
	Took Step
}

// holdings describe all that a store holds.
type holdings struct {
	Lines  []string
	Extent store.Extent
}

func holdingsOf(t testing.TB, contents store.Contents) *holdings {
	t.Helper()
	l := list(t, contents)
	if len(l.lost) > 0 {
		t.Fatalf("the store has lost %v", l.lost)
	}
	return &holdings{l.lines, must(contents.Extent())(t)}
}

// doomedEngine is a local engine that reports to the parent, and dies as planned.
type doomedEngine struct {
	*Engine
	plan childPlan
	// diesOnceConfirmed puts off a death after a commit until the parent has heard that it is confirmed.
	diesOnceConfirmed atomic.Bool

	mu     sync.Mutex
	parent *gob.Encoder
	// left is the plan's steps that are still to come.
	left []Step
}

func die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func (d *doomedEngine) tell(report childReport) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.parent.Encode(report); err != nil {
		panic(err)
	}
}

// isLast counts a step off, and reports whether that was the last of the plan.
func (d *doomedEngine) isLast(step Step) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.left) == 0 || d.left[0] != step {
		return false
	}
	d.left = d.left[1:]
	return len(d.left) == 0
}

func (d *doomedEngine) intercept(step Step, take func() error) error {
	if step == Commit && d.isLast(childAppends) {
		if _, _, err := d.wal.Append(d.head, d.parts); err != nil {
			return err
		}
		die()
	}
	isLast := d.isLast(step)
	if isLast && d.plan.Delay > 0 {
		time.AfterFunc(d.plan.Delay, die)
	} else if isLast && !d.plan.After {
		die()
	}
	if err := take(); err != nil {
		return err
	}
	d.tell(childReport{Took: step})
	if isLast && d.plan.After {
		if step != Commit {
			die()
		}
		d.diesOnceConfirmed.Store(true)
	}
	return nil
}

func (d *doomedEngine) pass(point Step) { _ = d.intercept(point, func() error { return nil }) }

func (d *doomedEngine) Append(ctx context.Context, b *store.Batch) error {
	d.tell(childReport{Batch: b})
	return d.Engine.Append(ctx, b)
}

func (d *doomedEngine) confirmed() {
	d.tell(childReport{Confirmed: true})
	if d.diesOnceConfirmed.Load() {
		die()
	}
}

// TestPowerChild is not a test by itself.
func TestPowerChild(t *testing.T) {
	if os.Getenv(planVariable) == "" {
		t.Skip("the tests that cut the power run this")
	}
	d := &doomedEngine{parent: gob.NewEncoder(os.NewFile(3, "parent"))}
	check(t, json.Unmarshal([]byte(os.Getenv(planVariable)), &d.plan))
	d.left = d.plan.Steps
	l := byHand
	if d.plan.Constantly {
		l = constantly
	}
	d.pass(childStarts)
	d.Engine = must(open(d.plan.Dir, slog.New(slog.NewTextHandler(os.Stderr, nil)), l, d.intercept))(t)
	found := must(d.Snapshot())(t)
	d.tell(childReport{Found: holdingsOf(t, found)})
	found.Close()
	d.pass(childIsOpen)
	if d.plan.Constantly {
		d.startWorkers()
	}
	w := newWorkload(must(load(d, d.Engine))(t), rand.New(rand.NewPCG(d.plan.Seed, 0)))
	if d.plan.Drain {
		for _, ref := range w.refs {
			w.DeleteMessage(ref)
		}
		w.refs = nil
	}
	if d.plan.Backlog {
		for i := range 1000 {
			w.refs = append(w.refs, w.put(bytes.Repeat([]byte{byte(i)}, 3000)))
		}
		check(t, w.Wait())
		d.confirmed()
		check(t, w.checkpoint())
	}
	for commits := 0; commits < 20 || !slices.Contains(d.plan.Steps, childCloses); commits++ {
		check(t, w.commit())
		d.confirmed()
		if d.plan.Constantly || w.random.IntN(4) > 0 {
			continue
		}
		if d.plan.FillSegments {
			w.Atomically(func() { w.DeleteMessage(w.put(make([]byte, wal.SegmentBytes))) })
			check(t, w.Wait())
			d.confirmed()
		}
		check(t, w.checkpoint())
	}
	check(t, d.intercept(childCloses, w.close))
	die()
}
