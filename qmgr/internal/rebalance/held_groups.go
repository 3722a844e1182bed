package rebalance

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

// heldGroups keeps each message group on a lane of held messages together and in order. The first
// of its messages that a consumer wants binds the group, and then all of them leave, oldest first.
type heldGroups struct {
	waiting transmit.Backlog
	// orders lists each group's messages, sorted. It may still list some that have left.
	orders map[route.GroupKey][]xmitq.Order
	listed int
	// unread means that the lane has restored messages whose groups are not yet listed.
	unread bool
	// A bound group has messages for thisPass of reallocation to move, or for the nextPass if this one is past them.
	thisPass, nextPass bool
}

// pending reports whether a pass is needed, whatever the routes say.
func (g *heldGroups) pending() bool { return g.unread || g.thisPass || g.nextPass }

func (g *heldGroups) beginPass() { g.thisPass, g.nextPass = g.thisPass || g.nextPass, false }

func (g *heldGroups) endPass() { g.thisPass, g.unread = false, false }

// add lists a message, unless it is listed.
func (g *heldGroups) add(group route.GroupKey, order xmitq.Order) {
	if g.orders == nil {
		g.orders = map[route.GroupKey][]xmitq.Order{}
	}
	if i, found := slices.BinarySearch(g.orders[group], order); !found {
		g.set(group, slices.Insert(g.orders[group], i, order))
	}
}

func (g *heldGroups) drop(group route.GroupKey, order xmitq.Order) {
	if i, found := slices.BinarySearch(g.orders[group], order); found {
		g.set(group, slices.Delete(g.orders[group], i, i+1))
	}
}

func (g *heldGroups) set(group route.GroupKey, orders []xmitq.Order) {
	g.listed += len(orders) - len(g.orders[group])
	if len(orders) == 0 {
		delete(g.orders, group)
	} else {
		g.orders[group] = orders
	}
}

func (g *heldGroups) hasLeft(order xmitq.Order) bool {
	_, waits := g.waiting.Get(order)
	return !waits
}

// first returns the first of a group's messages that still waits, or 0.
func (g *heldGroups) first(group route.GroupKey) xmitq.Order {
	orders := g.orders[group]
	for len(orders) > 0 && g.hasLeft(orders[0]) {
		orders = orders[1:]
	}
	g.set(group, orders)
	if len(orders) == 0 {
		return 0
	}
	return orders[0]
}

// compact unlists the messages that have left or expired, once they are the majority. It does a part of that each time.
func (g *heldGroups) compact() {
	if g.listed <= 2*g.waiting.Len() {
		return
	}
	looked := 0
	for group, orders := range g.orders {
		looked += len(orders)
		g.set(group, slices.DeleteFunc(orders, g.hasLeft))
		if looked >= stepLooks {
			return
		}
	}
}

// mayLeave reports whether a message of a bound group is the first of it, and sees that the rest will leave too.
func (g *heldGroups) mayLeave(group route.GroupKey, order xmitq.Order) bool {
	if g.first(group) != order {
		g.nextPass = true
		return false
	}
	g.thisPass = true
	return true
}

// joinGroup lists a message that has been added to the lane. If its group is bound, a pass is to move the group there.
func (v *review) joinGroup(group route.GroupKey, order xmitq.Order) {
	v.groups.add(group, order)
	if !v.config.Routes.HasGroup(group) {
		return
	}
	if v.groups.first(group) < v.cursor {
		v.groups.nextPass = true
	} else {
		v.groups.thisPass = true
	}
	v.reallocator.schedule(v.lane)
}

// groupOf lists a held message that goes with its group, and returns that group and whether it is bound.
func (v *review) groupOf(r *route.Route, ref xmitq.Ref, subject *selector.Subject) (group route.GroupKey, bound bool) {
	if !v.lane.To().Held() || !ref.Flags.Has(xmitq.Grouped) || subject.Message.Group == "" {
		return "", false
	}
	group = r.GroupKey(subject.Message.Group)
	_, binding := v.config.Routes.FollowGroup(r, group, subject)
	if binding == route.FilteredOut {
		v.groups.drop(group, ref.Order)
		return "", false
	}
	v.groups.add(group, ref.Order)
	return group, binding == route.Bound
}
