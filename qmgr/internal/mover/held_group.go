package mover

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// heldGroups keeps each message group on a held lane together and in order. The first
// of its messages that a consumer wants binds the group, and then all of them leave, oldest first.
type heldGroups struct {
	// orders lists each group's messages by groupKey, sorted. It may still list some that have left.
	orders map[string][]xmitq.Order
	listed int
	// unread means that the lane has restored messages whose groups are not yet listed.
	unread bool
	// A bound group has messages for thisPass of reallocation to move, or for the nextPass if this one is past them.
	thisPass, nextPass bool
}

func (g *heldGroups) unsure() bool { return g.unread || g.thisPass || g.nextPass }

func (g *heldGroups) beginPass() { g.thisPass, g.nextPass = g.thisPass || g.nextPass, false }

func (g *heldGroups) endPass() { g.thisPass, g.unread = false, false }

// add lists a message, unless it is listed.
func (g *heldGroups) add(key string, order xmitq.Order) {
	if g.orders == nil {
		g.orders = map[string][]xmitq.Order{}
	}
	if i, found := slices.BinarySearch(g.orders[key], order); !found {
		g.set(key, slices.Insert(g.orders[key], i, order))
	}
}

func (g *heldGroups) drop(key string, order xmitq.Order) {
	if i, found := slices.BinarySearch(g.orders[key], order); found {
		g.set(key, slices.Delete(g.orders[key], i, i+1))
	}
}

func (g *heldGroups) set(key string, orders []xmitq.Order) {
	if g.listed += len(orders) - len(g.orders[key]); len(orders) == 0 {
		delete(g.orders, key)
	} else {
		g.orders[key] = orders
	}
}

func (l *lane) gone(order xmitq.Order) bool {
	_, waits := l.Waiting.Get(order)
	return !waits
}

// firstOf returns the first of a group's messages that still waits, or 0.
func (l *lane) firstOf(key string) xmitq.Order {
	orders := l.groups.orders[key]
	for len(orders) > 0 && l.gone(orders[0]) {
		orders = orders[1:]
	}
	if l.groups.set(key, orders); len(orders) == 0 {
		return 0
	}
	return orders[0]
}

// forgetGone unlists the messages that have left or expired, once they are the majority.
func (l *lane) forgetGone() {
	if l.groups.listed <= 2*l.Waiting.Len() {
		return
	}
	for key, orders := range l.groups.orders {
		l.groups.set(key, slices.DeleteFunc(orders, l.gone))
	}
}

// holdsGroup reports whether a new message of a group could overtake held ones.
func (m *Mover) holdsGroup(r *Route, group string) bool {
	l := m.lanes[r.holding().Instance]
	return l != nil && l.Waiting.Len() > 0 && (l.groups.unread || l.firstOf(groupKey(r.Target, group)) != 0)
}

// joinGroup lists a message that has been added to the lane, and sends for the group if that is bound.
func (l *lane) joinGroup(key string, order xmitq.Order) {
	if l.groups.add(key, order); l.mover.groups[key] == nil {
		return
	}
	if l.firstOf(key) < l.cursor {
		l.groups.nextPass = true
	} else {
		l.groups.thisPass = true
	}
	queue.Signal(l.mover.moving)
}

// groupOf returns the key of a held message's group, if it goes with one, and whether that is bound.
func (l *lane) groupOf(r *Route, ref xmitq.Ref, subject *selector.Subject) (key string, bound bool) {
	if !l.held() || !ref.Flags.Has(xmitq.Grouped) || subject.Message.Group == "" {
		return "", false
	}
	key = groupKey(r.Target, subject.Message.Group)
	_, exists, fits := l.mover.groupDestination(r, subject.Message.Group, subject)
	if exists && !fits {
		// A message that the instance's filter keeps out is routed on its own.
		l.groups.drop(key, ref.Order)
		return "", false
	}
	l.groups.add(key, ref.Order)
	return key, fits
}

// leads reports whether a message of a bound group may leave now, and sees that the rest will.
func (l *lane) leads(key string, order xmitq.Order) bool {
	if l.firstOf(key) != order {
		l.groups.nextPass = true
		return false
	}
	l.groups.thisPass = true
	return true
}
