// Package intake bounds the memory of the messages that clients are putting, for the whole queue manager.
//
// While a message arrives it is a Partial: in memory if the budget allows, and otherwise in a file. Once it is all
// there it waits for a Turn, is made whole, and keeps that turn until it is safe. So no turn is held while a client
// sends, and a slow or stalled client keeps no other waiting.
//
// An Intake is safe for concurrent use. Its callers do not hold the queue manager's lock, except to end a turn.
package intake

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/siding-mq/siding/qmgr/internal/budget"
)

const (
	// smallBytes is the size of the largest message that never waits behind large ones.
	smallBytes = 128 << 10
	// putOverhead is about what a put that is not yet safe costs besides its bytes.
	putOverhead = 256
)

// Config is what an Intake is made from.
type Config struct {
	Budget budget.Sizes
	// Dir is where the file is made, and SpareDisk returns the bytes that puts may still use there.
	Dir       string
	SpareDisk func() int64
	// AfterCommit has a function called once all the work so far is safe.
	AfterCommit func(func())
}

// Intake is one queue manager's budgets for puts.
type Intake struct {
	config       Config
	arriving     atomic.Int64 // bytes of chunks in memory
	spool        spool
	small, large line
}

// line is a budget, with those who wait for a part of it in the order that they came.
type line struct {
	*semaphore.Weighted
	bytes int64
}

func newLine(bytes int) line { return line{semaphore.NewWeighted(int64(bytes)), int64(bytes)} }

// New returns an Intake. It needs no closing: its file lasts only while some Partial uses it.
func New(c Config) *Intake {
	return &Intake{config: c, spool: spool{dir: c.Dir, spare: c.SpareDisk}, small: newLine(c.Budget.SmallPuts), large: newLine(c.Budget.LargePuts)}
}

// Idle reports whether no message has any part of a budget or of the file. Tests use it to find leaks.
func (in *Intake) Idle() bool {
	in.spool.mu.Lock()
	defer in.spool.mu.Unlock()
	return in.arriving.Load() == 0 && in.spool.file == nil && in.small.idle() && in.large.idle()
}

func (l *line) idle() bool {
	if !l.TryAcquire(l.bytes) {
		return false
	}
	l.Release(l.bytes)
	return true
}

// Turn is one message's part of a budget. The zero value has none.
type Turn struct {
	line  *line
	bytes int64
}

// turnFor gives a message that is larger than its budget all of it, so that it goes alone.
func (in *Intake) turnFor(size int) Turn {
	l := &in.small
	if size > smallBytes {
		l = &in.large
	}
	return Turn{l, min(int64(size+putOverhead), l.bytes)}
}

// TryTurn returns the turn of a message of that size, if that takes no waiting.
func (in *Intake) TryTurn(size int) (Turn, bool) {
	if t := in.turnFor(size); t.line.TryAcquire(t.bytes) {
		return t, true
	}
	return Turn{}, false
}

// AwaitTurn waits for the turn of a message of that size.
func (in *Intake) AwaitTurn(ctx context.Context, size int) (Turn, error) {
	t := in.turnFor(size)
	if t.line.Acquire(ctx, t.bytes) != nil {
		return Turn{}, context.Cause(ctx)
	}
	if int64(size) > t.line.bytes {
		// The last such message is garbage by now. Beside it, this one could take the heap past its limit, where all work waits for the collector.
		runtime.GC()
	}
	return t, nil
}

// Pass returns the turn for another to end, and leaves none here.
func (t *Turn) Pass() Turn {
	passed := *t
	*t = Turn{}
	return passed
}

// End gives the turn up. It does not block.
func (t Turn) End() {
	if t.line != nil {
		t.line.Release(t.bytes)
	}
}

// EndAfterCommit ends the turn of a put in a unit of work, which has no confirmation, once its body is stored.
func (in *Intake) EndAfterCommit(t Turn) { in.config.AfterCommit(t.End) }
