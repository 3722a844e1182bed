package mover

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/xmitq"
)

// answerWait is how long redistribution waits to hear whether a taker has room
// before it goes on without that one. Not waiting would give a whole backlog to
// whichever answered first, whatever its priority and weight.
const answerWait = 250 * time.Millisecond

// room is what is known of a taker's room.
type room int

const (
	hasRoom room = iota
	noRoom
	notKnown
)

// move hands over what can move now. It reports whether anything did, and when to try again unprompted.
func (r *redistributor) move(route *Route) (moved bool, retry time.Time) {
	for set, backlog := range r.movable {
		count, again := r.share(route, set.group(route), backlog)
		moved, retry = moved || count > 0, earlier(retry, again)
		if backlog.Len() == 0 {
			delete(r.movable, set)
		}
	}
	return moved, retry
}

// share moves a backlog's messages, in order, to takers that all want them. Each
// is numbered in the commit that takes it off its queue, so none waits on the
// transmission queue for a taker that has gone.
func (r *redistributor) share(route *Route, g *cluster.Group, backlog *xmitq.Backlog) (count int, retry time.Time) {
	m, q, now := r.mover, r.queue, time.Now()
	defer m.Store.Commit()
	rooms := make([]room, len(g.Candidates))
	for i := range rooms {
		rooms[i], retry = r.ask(&g.Candidates[i], now, retry)
	}
	for ; count < stepMoves && backlog.Len() > 0; count++ {
		ref, _ := backlog.First(0)
		if q.Holds(ref) && !ref.Expired(now.UnixMilli()) {
			if slices.Contains(rooms, notKnown) {
				m.survivors = m.router.Survivors(m.survivors[:0], g)
				if slices.ContainsFunc(m.survivors, func(i int) bool { return rooms[i] == notKnown }) {
					break
				}
			}
			choice := m.router.Route(g).Choice
			if choice < 0 {
				break
			}
			c := &g.Candidates[choice]
			r.handOver(route, ref, c)
			for i := range rooms {
				if other := &g.Candidates[i]; other.Member == c.Member && other.Queue == c.Queue {
					rooms[i], retry = r.ask(other, now, retry)
				}
			}
		}
		backlog.Remove(ref.Order)
		delete(r.since, ref.Order)
		r.tracked--
	}
	return count, retry
}

func (r *redistributor) handOver(route *Route, ref xmitq.Ref, c *cluster.Candidate) {
	m := r.mover
	if c.Local {
		if q := m.Queues.Get(c.Queue); q.Check(int(ref.Size)) == nil {
			q.Add(r.queue.MoveOut(ref))
		}
		return
	}
	home := route.Target
	home.Home = r.queue.Definition.Name
	if ref = r.queue.MoveOut(ref); route.group.Draining {
		ref.Flags |= xmitq.Drained
	}
	ref.Target = m.targetID(home)
	l := m.lanes[laneKey{Member: c.Member, Queue: c.Queue}]
	l.count(1)
	l.add(ref, true)
}

// ask finds out a taker's room and marks it as full or not. If it has none, the
// redistributor will be woken when that may have changed, or at the time returned.
func (r *redistributor) ask(c *cluster.Candidate, now, retry time.Time) (room, time.Time) {
	m, answer := r.mover, noRoom
	if q := m.Queues.Get(c.Queue); c.Local && q.Spare() > 0 {
		answer = hasRoom
	} else if c.Local {
		q.OnRoom(r.wake)
	} else {
		var until time.Time
		answer, until = m.lane(laneKey{Member: c.Member, Queue: c.Queue}).court(r.wake, now)
		retry = earlier(retry, until)
	}
	c.Full = answer == noRoom
	return answer, retry
}

// court says whether the lane can take a redistributed message now, and sets about finding out if that is not known.
func (l *lane) court(wake chan<- struct{}, now time.Time) (room, time.Time) {
	takes, known := l.TakesMoved()
	o := l.outbox
	backingOff := now.Before(l.backOffUntil)
	if takes && !backingOff && o.wanted() && o.link.Fresh() {
		l.askedAt = time.Time{}
		return hasRoom, time.Time{}
	}
	if !slices.Contains(l.suitors, wake) {
		l.suitors = append(l.suitors, wake)
	}
	switch {
	case backingOff:
		return noRoom, l.backOffUntil
	case known && (!takes || !o.wanted()):
		l.askedAt = time.Time{}
		return noRoom, time.Time{}
	case l.askedAt.IsZero():
		l.askedAt = now
	}
	l.serve()
	if deadline := l.askedAt.Add(answerWait); now.Before(deadline) {
		return notKnown, deadline
	}
	return noRoom, time.Time{}
}

// tellSuitors wakes the redistributors that wait for news of the lane.
func (l *lane) tellSuitors() {
	for _, wake := range l.suitors {
		queue.Signal(wake)
	}
	l.suitors, l.askedAt = nil, time.Time{}
}
