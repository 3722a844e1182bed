package rebalance

import (
	"context"
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

// stuckRetry is how soon a message that could not move is tried again.
const stuckRetry = 250 * time.Millisecond

// Reallocator routes the waiting messages again whenever routing would now send them elsewhere.
// While their destination still survives, they cost it nothing each.
type Reallocator struct {
	config  Config
	reviews map[*transmit.Lane]*review
	work    chan struct{}
}

// NewReallocator returns one that does nothing until Run.
func NewReallocator(c Config) *Reallocator {
	return &Reallocator{config: c, reviews: map[*transmit.Lane]*review{}, work: make(chan struct{}, 1)}
}

// Run reallocates until the context ends. The caller does not hold the lock.
func (r *Reallocator) Run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-r.work:
		case <-retry:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		retry = nil
		r.config.Lock.Lock()
		stuck := r.stepEachLane()
		if stuck {
			retry = time.After(stuckRetry)
		}
		r.config.Lock.Unlock()
	}
}

// stepEachLane takes one step on each lane in turn, so that a large backlog delays no other. It releases the lock meanwhile.
func (r *Reallocator) stepEachLane() (stuck bool) {
	for _, l := range slices.Collect(r.config.Lanes.All()) {
		if v := r.reviews[l]; v != nil {
			v.stuck = ""
		}
		if !r.Misplaced(l) && (!l.Removed() || l.Waiting().Len() == 0) {
			if v := r.reviews[l]; v != nil {
				v.cursor = 0
			}
			continue
		}
		v := r.reviewOf(l)
		if err := v.step(); err != nil {
			v.cursor, v.stuck, stuck = 0, err.Error(), true
		} else {
			r.wake()
		}
		l.Serve()
		if r.config.Store.Wait() != nil {
			break
		}
	}
	return stuck
}

func (r *Reallocator) wake() { queue.Signal(r.work) }

func (r *Reallocator) reviewOf(l *transmit.Lane) *review {
	v := r.reviews[l]
	if v == nil {
		v = &review{reallocator: r, config: &r.config, lane: l, checked: map[uint32]uint64{}, checking: map[uint32]uint64{}}
		v.groups.waiting = l.Waiting()
		r.reviews[l] = v
	}
	return v
}

// RoutesChanged has the waiting messages follow a change of any route.
func (r *Reallocator) RoutesChanged() {
	if r.config.Lanes.Messages() > 0 {
		r.wake()
	}
}

// Tend tidies what is kept of the messages that have left.
func (r *Reallocator) Tend() {
	for _, v := range r.reviews {
		v.groups.compact()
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
func (r *Reallocator) Misplaced(l *transmit.Lane) bool {
	for id := range l.Waiting().Targets() {
		if r.reviewOf(l).needsCheck(id) {
			return true
		}
	}
	return false
}

// Ahead returns a lane that has earlier messages for a target, of that priority, which are yet to be routed again.
func (r *Reallocator) Ahead(t route.Target, priority uint8) (route.Instance, bool) {
	id, lanes := r.config.Lanes.WithTarget(t)
	for l := range lanes {
		if l.Waiting().Targets()[id] == 0 {
			continue
		}
		v := r.reviewOf(l)
		if v.stuck == "" && v.cursor.Band() <= xmitq.NewOrder(priority, 0).Band() && v.needsCheck(id) {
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
	if id := ref.Target; id != 0 {
		// What is known of the messages already there is true of this one only if it was routed in the same way.
		switch v := r.reviewOf(l); {
		case l.Waiting().Targets()[id] <= 1:
			v.checked[id] = to.Route.Fingerprint
		case to.Provisional || v.checked[id] != to.Route.Fingerprint:
			delete(v.checked, id)
		}
	}
	if to.Provisional {
		r.wake()
	}
	if to.Group != "" {
		r.reviewOf(l).joinGroup(to.Group, ref.Order)
	}
}

// Recheck has all of a lane's waiting messages looked at again.
func (r *Reallocator) Recheck(l *transmit.Lane) {
	if v := r.reviews[l]; v != nil {
		clear(v.checked)
		clear(v.checking)
	}
	r.wake()
}

// Retired forgets a lane that has been deleted.
func (r *Reallocator) Retired(l *transmit.Lane) { delete(r.reviews, l) }
