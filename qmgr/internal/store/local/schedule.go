package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
)

// limits say when a checkpoint is due.
type limits struct {
	// The recent layer is full once it has so many bytes of log or so many changes.
	logBytes int64
	changes  int
	// deadBytes is how much may be deleted in Badger before it is told, since only then does the space come back.
	deadBytes int64
	// One is also due when there has been no commit for idle, or none for age.
	idle, age time.Duration
	// grace is the longest that a checkpoint waits for consumers to take what it would write.
	grace time.Duration
	// spares is how long the log keeps its spare segments after the last commit, for the next burst of traffic.
	spares time.Duration
}

var defaultLimits = limits{
	logBytes: 64 << 20, changes: 32 << 10, deadBytes: 64 << 20,
	idle: 2 * time.Second, age: 30 * time.Second, grace: 200 * time.Millisecond, spares: 30 * time.Second,
}

// These are shares of a full layer.
const (
	// graceFullness ends a checkpoint's wait for consumers.
	graceFullness = 0.4
	// Commits may fill the recent layer to leastLead as a checkpoint begins, and to mostLead as it ends. So
	// if checkpoints cannot keep up, commits wait for each transaction in turn, and never for a whole checkpoint.
	leastLead = 0.6
	mostLead  = 1.25
	// Long jobs rest while less than sparedLead of the lead is left, which leaves it to other commits.
	sparedLead = 0.2
)

// fullness is 1 once the recent layer is full. The caller holds e.mu.
func (e *Engine) fullness() float64 {
	logBytes := e.limits.logBytes
	if e.isShortOfSpace() {
		logBytes = min(logBytes, logBytesWhenShort)
	}
	return max(float64(e.recent.logBytes)/float64(logBytes), float64(e.recent.changes())/float64(e.limits.changes))
}

// leadLeft is how much fuller commits may now make the recent layer.
func (e *Engine) leadLeft() float64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	lead := mostLead
	if e.frozen != nil {
		left := float64(e.accounts.frozen.Load()) / float64(e.frozen.unsavedBytes()+1)
		lead -= (mostLead - leastLead) * left
	}
	return lead - e.fullness()
}

// need is why a checkpoint is due.
type need int

const (
	notDue need = iota
	// dueWhileBusy means that messages are still coming, and may be about to be consumed.
	dueWhileBusy
	dueNow
)

func (e *Engine) need() need {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch l := e.recent; {
	case e.frozen != nil:
		return dueNow
	case l.isEmpty():
		return notDue
	case time.Since(l.latest) >= e.limits.idle, e.spare() <= 0 && l.deadBytes > 0:
		return dueNow
	case e.fullness() < 1 && l.deadBytes < e.limits.deadBytes && time.Since(l.first) < e.limits.age:
		return notDue
	case l.aliveBytes > l.logBytes/4*3:
		return dueNow // a backlog is building
	}
	return dueWhileBusy
}

// repackQuiet is longer than a consumer leaves a page that it is working through.
const repackQuiet = time.Second

// startQuiet is the time that a start has to itself, unless commits need a checkpoint sooner.
// It reads all of Badger, and would wait behind one transaction after another.
const startQuiet = time.Second

// checkpointUntil makes checkpoints as they fall due, and tidies up between them.
func (e *Engine) checkpointUntil(ctx context.Context) {
	select {
	case <-e.wakeCheckpointer:
	case <-time.After(startQuiet):
	case <-ctx.Done():
	}
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if need := e.need(); need != notDue {
			err := e.checkpoint(ctx, need)
			if err == nil {
				// Under steady traffic the next is due at once.
				err = e.db.Repack(repackQuiet)
			}
			e.failOn(err)
			continue
		}
		select {
		case <-e.wakeCheckpointer:
		case <-ticker.C:
			e.failOn(errors.Join(e.sweep(), e.db.Repack(repackQuiet), e.trimLog()))
		case <-ctx.Done():
		}
	}
}

// failOn ends the engine's health for an error in the background. A full disk is one only once the engine is closing, and then the log has it all.
func (e *Engine) failOn(err error) {
	if err != nil && !errors.Is(err, space.ErrNoRoom) {
		e.fail(fmt.Errorf("checkpoint the store in %s: %w", e.dir, err))
	}
}

// checkpointAll leaves nothing for the next start to replay, unless the engine has failed or the disk is full.
func (e *Engine) checkpointAll() {
	var err error
	for err == nil && e.err() == nil && (e.frozen != nil || !e.recent.isEmpty()) {
		err = e.checkpoint(space.NoWait, dueNow)
	}
	e.failOn(errors.Join(err, e.wal.TrimSpares(0)))
}

// awaitConsumers lets traffic go on for a moment, so that what was only in flight as the layer was frozen need not be written.
func (e *Engine) awaitConsumers(ctx context.Context) {
	grace, cancel := context.WithTimeout(ctx, e.limits.grace)
	defer cancel()
	for grace.Err() == nil {
		e.mu.Lock()
		fullness := e.fullness()
		e.mu.Unlock()
		if fullness >= graceFullness {
			return
		}
		select {
		case <-e.wakeCheckpointer:
		case <-grace.Done():
		}
	}
}

// Checkpoints is part of store.Engine.
func (e *Engine) Checkpoints() store.Checkpoints {
	return store.Checkpoints{Finished: e.checkpoints.Load(), Running: e.checkpointing.Load(), Behind: e.leadLeft() < sparedLead}
}
