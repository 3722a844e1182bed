package mover

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// A step of reallocation or redistribution looks at and moves at most this much before others get the lock.
	stepLooks = 16 * store.UnitMessages
	stepMoves = store.UnitMessages / 2
)

// unsure reports whether the lane may hold messages for a target that routing now sends elsewhere.
func (l *lane) unsure(id uint32) bool {
	if l.Waiting.Targets()[id] == 0 {
		return false
	}
	t := l.mover.targets.byID[id]
	if l.groups.unsure() || t.Home != "" && l.mover.Queues.Get(t.Home) != nil {
		return true
	}
	r := l.mover.route(t)
	if r.Selective() {
		return l.checked[id] != r.fingerprint
	}
	return r.strayed(l.laneKey, r.survivors, r.held)
}

func (l *lane) strayed() bool {
	for id := range l.Waiting.Targets() {
		if l.unsure(id) {
			return true
		}
	}
	return false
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
			l.stuck = ""
			if err := l.reallocate(); err != nil {
				l.cursor, l.stuck, retry = 0, err.Error(), time.After(tick)
			} else {
				queue.Signal(m.moving)
			}
			l.serve()
			if m.Store.Wait() != nil {
				break
			}
		}
		m.Lock.Unlock()
	}
}

// reallocate takes one step of a pass over the lane's waiting messages, in their
// order. It releases the lock to read those whose route depends on what they hold.
func (l *lane) reallocate() error {
	m := l.mover
	if l.cursor == 0 {
		l.groups.beginPass()
		clear(l.checking)
		for id := range l.Waiting.Targets() {
			l.checking[id] = m.route(m.targets.byID[id]).fingerprint
		}
	}
	refs, read, next := l.nextToCheck()
	subjects := make([]*selector.Subject, len(refs))
	if read {
		// A put that comes during the read must see which priorities the pass has left behind.
		l.cursor = refs[0].Order
		var err error
		subjects, err = m.Queues.Inspect(refs, l.addressOf(refs[0]), func(ref xmitq.Ref) bool { _, ok := l.Waiting.Get(ref.Order); return ok })
		if err != nil {
			return err
		}
		// Others may have joined the end meanwhile, so only a step that finds nothing more ends the pass.
		next = refs[len(subjects)-1].Order + 1
	}
	for i, subject := range subjects {
		if ref, waits := l.Waiting.Get(refs[i].Order); waits && (subject != nil || !read) {
			if err := l.reroute(ref, subject); err != nil {
				return err
			}
		}
	}
	if l.cursor = next; next == 0 {
		maps.Copy(l.checked, l.checking)
		l.groups.endPass()
	}
	return nil
}

// nextToCheck returns the next messages of one target and priority, whether they must be read, and where the pass goes on, or 0.
func (l *lane) nextToCheck() (refs []xmitq.Ref, read bool, next xmitq.Order) {
	m, looked := l.mover, 0
	unsure := map[uint32]bool{0: l.removed}
	for id := range l.Waiting.Targets() {
		unsure[id] = l.removed || l.unsure(id)
		if l.checking[id] != m.route(m.targets.byID[id]).fingerprint {
			delete(l.checking, id)
		}
	}
	for ref := range l.Waiting.From(l.cursor) {
		looked++
		differs := len(refs) > 0 && (ref.Target != refs[0].Target || ref.Order.Band() != refs[0].Order.Band())
		if looked > stepLooks || len(refs) == stepMoves || differs && unsure[ref.Target] && (read || l.mustRead(ref)) {
			return refs, read, ref.Order
		}
		if unsure[ref.Target] {
			refs, read = append(refs, ref), read || l.mustRead(ref)
		}
	}
	return refs, read, 0
}

func (l *lane) mustRead(ref xmitq.Ref) bool {
	return ref.Target != 0 && (ref.Flags.Has(xmitq.Grouped) || l.mover.route(l.mover.targets.byID[ref.Target]).Selective())
}

// reroute routes one waiting message again, and moves it unless it may stay.
func (l *lane) reroute(ref xmitq.Ref, subject *selector.Subject) error {
	m := l.mover
	if ref.Target == 0 {
		return l.deadLetter(ref, reason.UnknownManager)
	}
	t := m.targets.byID[ref.Target]
	if home := m.Queues.Get(t.Home); home != nil {
		l.remove(ref)
		home.MoveBack(ref)
		return nil
	}
	r := m.route(t)
	group, bound := l.groupOf(r, ref, subject)
	if survivors, held := m.outcome(r, subject); !bound && !r.strayed(l.laneKey, survivors, held) {
		if l.removed {
			return l.deadLetter(ref, reason.UnknownManager)
		}
		return nil
	}
	to, refusal := m.chooseAgain(r, ref, subject)
	if refusal != nil {
		return refusal
	}
	if group != "" && !l.leads(group, ref.Order) {
		return nil
	}
	ref.Flags |= to.Flags
	if to.Member != m.self {
		l.remove(ref)
		m.enqueue(to, ref, false)
		return nil
	}
	q := m.Queues.Get(to.Queue)
	switch refusal := q.Check(int(ref.Size)); {
	case refusal == nil:
		l.remove(ref)
		q.Add(ref)
		return nil
	case refusal.Code == reason.QueueFull:
		return refusal
	default:
		return l.deadLetter(ref, refusal.Code)
	}
}

// chooseAgain binds a group that was held when one of its messages finds a consumer.
func (m *Mover) chooseAgain(r *Route, ref xmitq.Ref, subject *selector.Subject) (Destination, *reason.Error) {
	grouped := ref.Flags.Has(xmitq.Grouped) && subject.Message.Group != ""
	if grouped {
		if to, exists, fits := m.groupDestination(r, subject.Message.Group, subject); fits {
			return to, nil
		} else if exists {
			grouped = false
		}
	}
	to, refusal := m.choose(r, subject)
	if grouped && refusal == nil && !to.held() {
		to.Flags, refusal = xmitq.Bound, m.bindGroup(r, to.Instance, subject.Message.Group)
	}
	return to, refusal
}

// remove takes a waiting message off the transmission queue. The caller stores it elsewhere, or deletes it.
func (l *lane) remove(ref xmitq.Ref) {
	l.Waiting.Remove(ref.Order)
	l.count(-1)
}

// addressOf returns the address whose settings govern a message on the lane.
func (l *lane) addressOf(ref xmitq.Ref) string {
	m := l.mover
	if t := m.targets.byID[ref.Target]; t.Address != "" {
		return t.Address
	}
	for _, a := range m.remote(l.Queue) {
		if a.record.Member == l.Member && a.queue.Name == l.Queue {
			return a.queue.BoundTo()
		}
	}
	name, _, _ := strings.Cut(l.Queue, "@")
	return name
}

// destinationOf says where a message on the lane was bound, for a dead letter's note.
func (l *lane) destinationOf(ref xmitq.Ref, why reason.Code) queue.DeadLetter {
	if name, manager, named := strings.Cut(l.Queue, "@"); named && !l.held() {
		return queue.DeadLetter{Reason: why, Queue: name, QueueManager: manager}
	}
	if l.held() {
		return queue.DeadLetter{Reason: why, Queue: l.mover.targets.byID[ref.Target].String(), QueueManager: l.mover.Self.Name}
	}
	return queue.DeadLetter{Reason: why, Queue: l.Queue, QueueManager: l.mover.Directory.NameOf(l.Member)}
}

// deadLetter moves a waiting message to this queue manager's DEADQ, or says why it cannot. An overdue one expires instead.
func (l *lane) deadLetter(ref xmitq.Ref, why reason.Code) error {
	if ref.Flags.Has(xmitq.Overdue) {
		l.remove(ref)
		l.expireHere(ref)
		return nil
	}
	dead, err := l.mover.Queues.DeadQueue(l.addressOf(ref), int(ref.Size))
	if err != nil {
		return fmt.Errorf("messages for %s cannot be delivered (%d %s), and %w", l.Queue, int(why), why.Name(), err)
	}
	l.remove(ref)
	dead.AddDead(ref, l.destinationOf(ref, why))
	return nil
}
