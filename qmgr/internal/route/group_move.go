package route

import (
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/xmitq"
)

// A message group that this queue manager has bound to one of its own queues may move, whole, until something of it is
// delivered. It may not once it shares the queue with messages that have its number and did not follow this binding: they would be taken along.

// localGroup is a message group as a local queue knows it.
type localGroup struct {
	queue  string
	number uint32
}

// GroupBegun ties a group to a local queue for good. The caller need not commit.
func (t *Table) GroupBegun(queueName string, number uint32) {
	if key, movable := t.movable[localGroup{queueName, number}]; movable {
		g := *t.groups[key]
		g.Movable, g.ByName = 0, false
		t.saveGroup(key, g)
		t.config.Store.CommitLazily()
	}
}

// NoteJoining is told of each message that joins a local queue from a producer or a channel.
func (t *Table) NoteJoining(to Destination, ref xmitq.Ref) {
	if ref.Group != 0 && t.movable[localGroup{to.Queue, ref.Group}] != to.followed {
		t.GroupBegun(to.Queue, ref.Group)
	}
}

// IsMovable reports whether a bound message on a local queue may move with its group.
func (t *Table) IsMovable(q *queue.Queue, ref xmitq.Ref) bool {
	_, movable := t.movable[localGroup{q.Definition.Name, ref.Group}]
	_, whole := q.WholeGroup(ref.Group)
	return movable && whole
}

// Rebind binds the group of a message that IsMovable to a taker on the queue's route, and returns where
// its messages are to be put. It reports false, and changes nothing, if that instance might not take them all.
func (t *Table) Rebind(r *Route, q *queue.Queue, ref xmitq.Ref, taker Instance) (Destination, bool) {
	from, i := q.Definition, r.find(taker)
	key := t.movable[localGroup{from.Name, ref.Group}]
	largest, _ := q.WholeGroup(ref.Group)
	byName, filter := t.groups[key].ByName, r.Profiles[i].Queue.Filter
	if largest > r.limits[i].MaxDemanded || filter != "" && filter != from.Filter || byName && taker.Queue != from.Name {
		return Destination{}, false
	}
	t.saveGroup(key, t.newBinding(taker, ref.Group, byName))
	to := r.destination(i)
	to.Flags, to.followed = xmitq.Bound|xmitq.Grouped, key
	return to, true
}

// AfterGroupMove returns where a put goes whose group may have left a local queue since the put was routed.
func (t *Table) AfterGroupMove(to Destination) Destination {
	g := t.groups[to.followed]
	if g == nil || to.Member != t.config.Self || g.Instance == to.Instance {
		return to
	}
	r := t.Route(to.Route.Target)
	if i := r.find(g.Instance); i >= 0 {
		moved := r.destination(i)
		moved.Flags, moved.followed = to.Flags, to.followed
		return moved
	}
	return to
}

// newBinding returns one that is Movable if it can be.
func (t *Table) newBinding(at Instance, number uint32, byName bool) groupBinding {
	g := groupBinding{Instance: at}
	if q := t.config.Queues.Get(at.Queue); q != nil && at.Member == t.config.Self {
		if _, taken := t.movable[localGroup{at.Queue, number}]; taken || q.HasGroup(number) {
			t.GroupBegun(at.Queue, number)
		} else {
			g.Movable, g.ByName = number, byName
		}
	}
	return g
}
