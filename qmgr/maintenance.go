package qmgr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
)

type (
	// Remainder is some messages of one queue that a drain has yet to move, for one cause.
	Remainder = explain.Remainder
	// Unbound is what a release did, and what it could not do.
	Unbound = rebalance.Unbound
	// Replay says which dead letters of a queue to put again, and where.
	Replay = rebalance.Replay
	// Replayed is the outcome of a replay.
	Replayed = rebalance.Replayed
)

// Drain has the clusters send elsewhere and the unbound backlog move to the other instances, or ends that.
// A drain lasts across restarts.
func (m *QueueManager) Drain(draining bool) error {
	return m.change(func() error {
		if !draining {
			m.setClientMove(ClientMove{})
		}
		m.redistributor.Drain(draining)
		return nil
	})
}

// Draining reports whether a drain is in force.
func (m *QueueManager) Draining() bool { return locked(m, m.directory.Draining) }

// Remainders accounts for every message that is still here during a drain.
func (m *QueueManager) Remainders() []Remainder { return locked(m, m.explain.Remainders) }

// RanksPassed lists the queues whose messages a drain sends past a rank, whether or not one is in force.
func (m *QueueManager) RanksPassed() []Remainder { return locked(m, m.explain.RanksPassed) }

// Release unbinds the waiting messages, the groups and the handles that are tied to a member whose channel does not run.
func (m *QueueManager) Release(member string) (done Unbound, err error) {
	err = m.change(func() (err error) {
		done, err = m.reallocator.Release(member)
		return err
	})
	return done, err
}

// MoveQueue moves the messages of a closed queue to another, which must be empty unless add is set, and returns how many.
func (m *QueueManager) MoveQueue(from, to string, add bool) (moved int, err error) {
	err = m.change(func() (err error) {
		action := "MOVE of " + from + " to " + to
		source, target := m.queues.Get(from), m.queues.Get(to)
		switch {
		case source == nil || target == nil:
			return reason.UnknownObject.Refuse(action, "both must be local queues; DISPLAY QLOCAL(*) lists them")
		case source == target:
			return reason.BadValue.Refuse(action, "name two different queues")
		case source.Definition.Transmission || target.Definition.Transmission:
			return reason.WrongType.Refuse(action, "messages on a transmission queue move by routing; see RELEASE CLUSQMGR")
		case target.Definition.Temporary:
			return reason.WrongType.Refuse(action, "%s is temporary, and its messages would go with it", to)
		case source.InUse():
			return reason.InUse.Refuse(action, "an application has %s open; DISPLAY QSTATUS('%[1]s') TYPE(HANDLE) shows which", from)
		case !add && target.Depth() > 0:
			return reason.NotEmpty.Refuse(action, "%s holds %d messages; use TYPE(ADD) to put these behind them", to, target.Depth())
		case source.Depth() > target.Room():
			return reason.QueueFull.Refuse(action, "%s has room for %d of the %d messages; raise its MAXDEPTH", to, target.Room(), source.Depth())
		}
		if moved, err = source.MoveTo(target); err != nil {
			return fmt.Errorf("%d messages were moved, and %d stay on %s: %w", moved, source.Depth(), from, err)
		}
		return nil
	})
	return moved, err
}

// DeadLetters counts the dead letters of a queue that have one reason and one destination.
type DeadLetters struct {
	Reason              Reason
	Queue, QueueManager string
	Count               int
	Oldest, Newest      time.Time
	// Description is that of the first Objection among them.
	Description string
}

// DeadLetters sums up a queue's dead letters, the most numerous first. It reads the note of each.
func (m *QueueManager) DeadLetters(ctx context.Context, name string) ([]DeadLetters, error) {
	sums := map[queue.DeadLetter]DeadLetters{}
	err := m.onQueue("the list of dead letters on "+name, name, func(q *queue.Queue) error {
		return q.EachDead(ctx, false, func(letter queue.Letter) {
			key := queue.DeadLetter{Reason: letter.Reason, Queue: letter.Queue, QueueManager: letter.QueueManager}
			sum, known := sums[key]
			if !known || letter.Time.Before(sum.Oldest) {
				sum.Oldest = letter.Time
			}
			if letter.Time.After(sum.Newest) {
				sum.Newest = letter.Time
			}
			sums[key] = DeadLetters{key.Reason, key.Queue, key.QueueManager, sum.Count + 1, sum.Oldest, sum.Newest, cmp.Or(sum.Description, letter.Description)}
		})
	})
	return slices.SortedFunc(maps.Values(sums), func(a, b DeadLetters) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), a.Oldest.Compare(b.Oldest))
	}), err
}

// Replay puts dead letters again. Each leaves its queue in the commit that puts it, and one that is refused stays.
func (m *QueueManager) Replay(ctx context.Context, r Replay) (done Replayed, err error) {
	action := "REPLAY of " + r.Queue
	if r.To == r.Queue {
		return done, reason.BadValue.Refuse(action, "TO names the same queue")
	}
	err = m.onQueue(action, r.Queue, func(q *queue.Queue) (err error) {
		done, err = m.reallocator.Replay(ctx, q, r)
		return err
	})
	return done, err
}

func (m *QueueManager) onQueue(action, name string, f func(*queue.Queue) error) error {
	return locked(m, func() error {
		if q := m.queues.Get(name); q != nil {
			return f(q)
		}
		return reason.UnknownObject.Refuse(action, "DISPLAY QLOCAL(*) lists the queues")
	})
}
