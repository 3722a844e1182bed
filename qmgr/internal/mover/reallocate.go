package mover

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// A step of reallocation looks at and moves at most this much before others get the lock.
	stepLooks = 16 * store.UnitMessages
	stepMoves = store.UnitMessages / 2
)

// strayed reports whether the lane has unbound messages that routing now sends elsewhere.
func (l *lane) strayed() bool {
	return l.Waiting.Unbound() > 0 && l.mover.route(l.Queue).strayed(l.Member)
}

// keepReallocating takes one step on each lane in turn, so that a large backlog holds up no other.
func (m *Mover) keepReallocating() {
	var retry <-chan time.Time
	for m.await(m.moving, retry) {
		retry = nil
		m.Lock.Lock()
		for _, l := range slices.Collect(maps.Values(m.lanes)) {
			if !l.strayed() && (!l.removed || l.Waiting.Len() == 0) {
				l.cursor, l.stuck = 0, ""
				continue
			}
			if l.reallocate() {
				queue.Signal(m.moving)
			} else if l.stuck != "" {
				retry = time.After(tick)
			}
			l.serve()
			if m.Store.Wait() != nil {
				break
			}
		}
		m.Lock.Unlock()
	}
}

// reallocate routes some of the lane's waiting messages again, in their order,
// and reports whether it should go on at once.
func (l *lane) reallocate() bool {
	var refs []xmitq.Ref
	looked, next := 0, xmitq.Order(0)
	for ref := range l.Waiting.From(l.cursor) {
		if looked++; looked > stepLooks || len(refs) == stepMoves {
			next = ref.Order
			break
		}
		if l.removed || !ref.Flags.Has(xmitq.Bound) {
			refs = append(refs, ref)
		}
	}
	// A pass that began midway must come round again for what arrived ahead of it.
	again := next != 0 || l.cursor != 0
	l.cursor, l.stuck = next, ""
	for _, ref := range refs {
		if err := l.reroute(ref); err != nil {
			l.cursor, l.stuck = 0, err.Error()
			return false
		}
	}
	return again
}

func (l *lane) reroute(ref xmitq.Ref) error {
	m := l.mover
	if ref.Flags.Has(xmitq.Bound) {
		return l.deadLetter(ref, reason.UnknownManager)
	}
	to, refusal := m.Choose(m.route(l.Queue))
	if refusal != nil {
		return l.deadLetter(ref, reason.UnknownManager)
	}
	if to.Member != m.self {
		l.Waiting.Remove(ref.Order)
		m.lane(laneKey{to.Member, l.Queue}).add(ref, false)
		return nil
	}
	q := m.Queues.Get(l.Queue)
	switch refusal := q.Check(int(ref.Size)); {
	case refusal == nil:
		l.Waiting.Remove(ref.Order)
		m.depth--
		q.Add(ref)
		return nil
	case refusal.Code == reason.QueueFull:
		return refusal
	default:
		return l.deadLetter(ref, refusal.Code)
	}
}

// deadLetter moves a waiting message to this queue manager's DEADQ, or says why it cannot.
func (l *lane) deadLetter(ref xmitq.Ref, why reason.Code) error {
	m := l.mover
	dead, err := m.Queues.DeadQueue(int(ref.Size))
	if err != nil {
		return fmt.Errorf("messages for %s cannot be delivered (%d %s), and %w", l.Queue, int(why), why.Name(), err)
	}
	l.Waiting.Remove(ref.Order)
	m.depth--
	dead.AddDead(ref, queue.DeadLetter{Reason: why, Queue: l.Queue, QueueManager: m.Directory.NameOf(l.Member)})
	return nil
}
