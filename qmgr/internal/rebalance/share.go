package rebalance

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

// move hands over what can move now. It reports whether anything did, and when to try again unprompted.
func (w *worker) move(r *route.Route) (moved bool, retry time.Time) {
	for takers, backlog := range w.movable {
		count, again := w.share(r, takers.Of(&r.Group), backlog)
		moved, retry = moved || count > 0, xmitq.Earlier(retry, again)
		if backlog.Len() == 0 {
			delete(w.movable, takers)
		}
	}
	return moved, retry
}

// share moves a backlog's messages, in order, to takers that all want them, for as long as those have room.
func (w *worker) share(r *route.Route, takers *cluster.Group, backlog *xmitq.Backlog) (count int, retry time.Time) {
	defer w.config.Store.Commit()
	now := time.Now()
	rooms := make([]transmit.Room, len(takers.Candidates))
	ask := func(i int) {
		c := &takers.Candidates[i]
		room, again := w.askRoom(c, now)
		rooms[i], c.Full, retry = room, room == transmit.NoRoom, xmitq.Earlier(retry, again)
	}
	for i := range rooms {
		ask(i)
	}
	for ; count < stepMoves && backlog.Len() > 0; count++ {
		ref, _ := backlog.First(0)
		isBound := ref.Flags.Has(xmitq.Bound)
		if w.queue.Contains(ref) && !ref.Expired(now.UnixMilli()) && (!isBound || w.mayMoveWithGroup(r, ref)) {
			choice := w.chooseTaker(takers, rooms)
			if choice < 0 {
				break
			}
			taker := route.InstanceOf(&takers.Candidates[choice])
			if isBound {
				count += w.handOverGroup(r, ref, taker)
			} else {
				w.handOver(r, ref, taker)
			}
			// An instance is a candidate once for each of its member's receivers.
			for i := range rooms {
				if route.InstanceOf(&takers.Candidates[i]) == taker {
					ask(i)
				}
			}
		}
		backlog.Remove(ref.Order)
		delete(w.delayedSince, ref.Order)
	}
	return count, retry
}

// chooseTaker returns -1 if all are full, or if one that could be chosen has yet to say whether it is.
func (w *worker) chooseTaker(takers *cluster.Group, rooms []transmit.Room) int {
	workload := &w.config.Routes.Workload
	unknown := func(i int) bool { return rooms[i] == transmit.RoomUnknown }
	if slices.Contains(rooms, transmit.RoomUnknown) && slices.ContainsFunc(workload.Survivors(nil, takers), unknown) {
		return -1
	}
	return workload.Route(takers).Choice
}

// askRoom finds out a taker's room. If it has none, the worker will be woken when that may have changed, or must ask again at the time returned.
func (w *worker) askRoom(c *cluster.Candidate, now time.Time) (transmit.Room, time.Time) {
	if !c.Local {
		return w.config.Lanes.To(route.InstanceOf(c)).AskRoom(w.wake, now)
	}
	q := w.config.Queues.Get(c.Queue)
	if q.RoomToMoveIn() > 0 {
		return transmit.HasRoom, time.Time{}
	}
	q.OnRoom(w.wake)
	return transmit.NoRoom, time.Time{}
}

func (w *worker) handOver(r *route.Route, ref xmitq.Ref, taker route.Instance) {
	c := w.config
	if taker.Member == c.Self {
		if q := c.Queues.Get(taker.Queue); q.Check(int(ref.Size)) == nil {
			q.Add(w.queue.MoveOut(ref))
		}
		return
	}
	ref = w.queue.MoveOut(ref)
	if r.Group.Draining {
		ref.Flags |= xmitq.Drained
	}
	target := r.Target
	target.Home = w.queue.Definition.Name
	c.Lanes.Find(taker).AddMoved(ref, target)
}

// mayMoveWithGroup reports whether a bound message may move, and take its whole group along. A drain leaves that to the operator's release.
func (w *worker) mayMoveWithGroup(r *route.Route, ref xmitq.Ref) bool {
	return !r.Group.Draining && w.config.Routes.IsMovable(w.queue, ref)
}

// handOverGroup moves a message's whole group and binds it anew, in one unit, if the taker can have all of it. It returns how many moved.
// They go as bound messages do, since one that came back alone would be out of its order.
func (w *worker) handOverGroup(r *route.Route, ref xmitq.Ref, taker route.Instance) (moved int) {
	c := w.config
	if taker.Member == c.Self && c.Queues.Get(taker.Queue).RoomToMoveIn() < w.queue.GroupLen(ref.Group) {
		return 0
	}
	c.Store.Atomically(func() {
		to, fits := c.Routes.Rebind(r, w.queue, ref, taker)
		if !fits {
			return
		}
		for _, member := range w.queue.MoveGroupOut(ref.Group) {
			member.Flags |= to.Flags
			if taker.Member == c.Self {
				c.Queues.Get(taker.Queue).Add(member)
			} else {
				c.Lanes.Requeue(to, member)
			}
			moved++
		}
	})
	return moved
}
