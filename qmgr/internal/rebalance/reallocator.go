package rebalance

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// stuckRetry is how soon a message that could not move is tried again, unless so many
	// lanes are stuck that stuckLaneRest for each of them comes to more.
	stuckRetry    = 250 * time.Millisecond
	stuckLaneRest = 10 * time.Millisecond
	// stepLanes is how many lanes that need no step are visited in one hold of the lock.
	stepLanes = 64
)

type laneSet map[*transmit.Lane]struct{}

// Reallocator routes the waiting messages again whenever routing would now send them elsewhere.
// While their destination still survives, they cost it nothing each.
type Reallocator struct {
	config  Config
	reviews map[*transmit.Lane]*review
	work    chan struct{}
	// due has the lanes to visit next, unless allDue, and stuck those to try again after a while.
	due, stuck laneSet
	allDue     bool
	// homeless means that some redistributed messages wait whose own queue has gone. Their lanes are not listed by target.
	homeless bool
	// moving is the message that a review is adding to another lane, if it has read it.
	moving *selector.Subject
}

// NewReallocator returns one that does nothing until Run.
func NewReallocator(c Config) *Reallocator {
	return &Reallocator{config: c, reviews: map[*transmit.Lane]*review{}, work: make(chan struct{}, 1), due: laneSet{}, stuck: laneSet{}}
}

// Run reallocates until the context ends. The caller does not hold the lock.
func (r *Reallocator) Run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		retrying := false
		select {
		case <-r.work:
		case <-retry:
			retry, retrying = nil, true
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		r.config.Lock.LockForJob()
		if retrying {
			maps.Copy(r.due, r.stuck)
		}
		r.stepDueLanes(ctx)
		if retry == nil && len(r.stuck) > 0 {
			retry = time.After(max(stuckRetry, time.Duration(len(r.stuck))*stuckLaneRest))
		}
		r.config.Lock.Unlock()
	}
}

// stepDueLanes takes one step on each in turn, so that a large backlog delays no other. It releases the lock meanwhile.
func (r *Reallocator) stepDueLanes(ctx context.Context) {
	if r.allDue {
		r.homeless = false
		for l := range r.config.Lanes.Routed() {
			r.due[l] = struct{}{}
		}
	}
	lanes := slices.Collect(maps.Keys(r.due))
	r.due, r.allDue = laneSet{}, false
	for i, l := range lanes {
		if ctx.Err() != nil || r.stepLane(l) && r.config.Store.Rest() != nil {
			return
		}
		if (i+1)%stepLanes == 0 {
			pace.LetOthersIn(r.config.Lock)
		}
	}
}

// stepLane takes a step if the lane needs one, and reports whether it did.
func (r *Reallocator) stepLane(l *transmit.Lane) bool {
	delete(r.stuck, l)
	if l.Waiting().Len() == 0 {
		delete(r.reviews, l)
		return false
	}
	defer l.Serve()
	v := r.reviewOf(l)
	v.stuck = ""
	if !l.Removed() && !r.Misplaced(l) {
		v.rewind()
		return false
	}
	if err := v.step(); err != nil {
		v.rewind()
		v.stuck, r.stuck[l] = err.Error(), struct{}{}
	} else {
		r.schedule(l)
	}
	return true
}

// schedule has a lane visited soon.
func (r *Reallocator) schedule(l *transmit.Lane) {
	r.due[l] = struct{}{}
	queue.Signal(r.work)
}

func (r *Reallocator) reviewOf(l *transmit.Lane) *review {
	v := r.reviews[l]
	if v == nil {
		v = &review{reallocator: r, config: &r.config, lane: l, checks: map[uint32]*check{}}
		v.groups.waiting = l.Waiting()
		r.reviews[l] = v
	}
	return v
}

// RoutesChanged has the waiting messages follow a change of any route.
func (r *Reallocator) RoutesChanged() {
	if r.config.Lanes.Messages() > 0 {
		r.allDue = true
		queue.Signal(r.work)
	}
}

// TargetChanged is as RoutesChanged, for the route of one target.
func (r *Reallocator) TargetChanged(t route.Target) {
	if r.homeless {
		r.RoutesChanged()
	}
	_, lanes := r.config.Lanes.WithTarget(t)
	for l := range lanes {
		r.schedule(l)
	}
}

// Tend tidies what is kept of the messages that have left, for a few lanes each time.
// A map is walked from a random place, so all get their turn.
func (r *Reallocator) Tend() {
	visited := 0
	for l, v := range r.reviews {
		if l.Waiting().Len() == 0 {
			r.schedule(l)
		}
		v.groups.compact()
		visited++
		if visited == stepLanes {
			return
		}
	}
}

// Stuck says why a lane's messages cannot move to where they belong, or is "".
func (r *Reallocator) Stuck(l *transmit.Lane) string {
	if v := r.reviews[l]; v != nil {
		return v.stuck
	}
	return ""
}

// Misplaced reports whether a lane may have messages that routing now sends elsewhere.
func (r *Reallocator) Misplaced(l *transmit.Lane) bool { return r.FirstUnchecked(l) != endOfBacklog }

// FirstUnchecked returns the order before which a lane's waiting messages are known to belong on it.
func (r *Reallocator) FirstUnchecked(l *transmit.Lane) xmitq.Order {
	first := endOfBacklog
	for id := range l.Waiting().Targets() {
		first = min(first, r.reviewOf(l).firstUnchecked(id))
	}
	return first
}

// Ahead returns a lane that has earlier messages for a target, of that priority, which are yet to be routed again.
func (r *Reallocator) Ahead(t route.Target, priority uint8) (route.Instance, bool) {
	id, lanes := r.config.Lanes.WithTarget(t)
	for l := range lanes {
		if l.Waiting().Targets()[id] == 0 {
			continue
		}
		v := r.reviewOf(l)
		if v.stuck == "" && v.cursor.Band() <= xmitq.NewOrder(priority, 0).Band() && v.firstUnchecked(id) != endOfBacklog {
			return l.To(), true
		}
	}
	return route.Instance{}, false
}

// HoldsGroup reports whether a lane of held messages may have some of a message group.
func (r *Reallocator) HoldsGroup(held route.Instance, group route.GroupKey) bool {
	l := r.config.Lanes.Find(held)
	if l == nil || l.Waiting().Len() == 0 {
		return false
	}
	groups := &r.reviewOf(l).groups
	return groups.unread || groups.first(group) != 0
}

// Restored notes a stored message. The group of a held one is not known until it has been read.
func (r *Reallocator) Restored(l *transmit.Lane, ref xmitq.Ref) {
	if l.To().Held() && ref.Flags.Has(xmitq.Grouped) {
		r.reviewOf(l).groups.unread = true
	}
}

// Added notes a message that routing has just put on a lane.
func (r *Reallocator) Added(l *transmit.Lane, to route.Destination, ref xmitq.Ref) {
	if ref.Target != 0 && l.Waiting().Targets()[ref.Target] > 0 {
		r.reviewOf(l).join(to, ref)
	}
	if to.Provisional || l.Removed() {
		r.schedule(l)
	}
	if to.Group != "" {
		r.reviewOf(l).joinGroup(to.Group, ref.Order)
	}
}

// Recheck has all of a lane's waiting messages looked at again.
func (r *Reallocator) Recheck(l *transmit.Lane) {
	if v := r.reviews[l]; v != nil {
		clear(v.checks)
	}
	r.schedule(l)
}

// Retired forgets a lane that has been deleted.
func (r *Reallocator) Retired(l *transmit.Lane) {
	delete(r.reviews, l)
	delete(r.due, l)
	delete(r.stuck, l)
}
