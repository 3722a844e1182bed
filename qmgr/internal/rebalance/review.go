package rebalance

import (
	"maps"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
	"github.com/siding-mq/siding/xmitq"
)

// review is the reallocation of one lane. It makes passes over the waiting messages, in their order, a step at a time.
type review struct {
	reallocator *Reallocator
	config      *Config
	lane        *transmit.Lane

	// For each target whose route depends on the message, checked has the route's fingerprint
	// under which all its messages here belong here, and checking that of the pass under way.
	checked, checking map[uint32]uint64
	// cursor is where the pass goes on. It is zero between passes.
	cursor xmitq.Order
	// stuck is why the last pass could not finish.
	stuck  string
	groups heldGroups
}

// needsCheck reports whether routing may now send a target's messages on the lane elsewhere.
func (v *review) needsCheck(id uint32) bool {
	c := v.config
	target := c.Lanes.Target(id)
	if v.groups.pending() || target.Home != "" && c.Queues.Get(target.Home) != nil {
		return true
	}
	r := c.Routes.Route(target)
	if r.Selective() {
		return v.checked[id] != r.Fingerprint
	}
	return c.Routes.Outcome(r, nil).Displaces(v.lane.To())
}

// step takes one step of a pass. It releases the lock to read the messages whose route depends on their content.
func (v *review) step() error {
	waiting := v.lane.Waiting()
	if v.cursor == 0 {
		v.beginPass()
	}
	refs, read, next := v.nextToCheck()
	subjects := make([]*selector.Subject, len(refs))
	if read {
		// A put that comes during the read must see which priorities the pass has left behind.
		v.cursor = refs[0].Order
		stillWaits := func(ref xmitq.Ref) bool {
			_, waits := waiting.Get(ref.Order)
			return waits
		}
		var err error
		subjects, err = v.config.Queues.Inspect(refs, v.lane.AddressOf(refs[0]), stillWaits)
		if err != nil {
			return err
		}
		// Others may have joined the end meanwhile, so only a step that finds nothing more ends the pass.
		next = refs[len(subjects)-1].Order + 1
	}
	for i, subject := range subjects {
		if ref, waits := waiting.Get(refs[i].Order); waits && (subject != nil || !read) {
			if err := v.reroute(ref, subject); err != nil {
				return err
			}
		}
	}
	v.cursor = next
	if next == 0 {
		v.endPass()
	}
	return nil
}

func (v *review) beginPass() {
	v.groups.beginPass()
	clear(v.checking)
	for id := range v.lane.Waiting().Targets() {
		v.checking[id] = v.config.Lanes.Route(id).Fingerprint
	}
}

func (v *review) endPass() {
	maps.Copy(v.checked, v.checking)
	v.groups.endPass()
}

// nextToCheck returns the next messages of one target and priority, whether they must be read, and where the pass goes on, or 0.
func (v *review) nextToCheck() (refs []xmitq.Ref, read bool, next xmitq.Order) {
	l, looked := v.lane, 0
	// Bound messages, whose target is 0, are looked at only when their member has left.
	check := map[uint32]bool{0: l.Removed()}
	for id := range l.Waiting().Targets() {
		check[id] = l.Removed() || v.needsCheck(id)
		if v.checking[id] != v.config.Lanes.Route(id).Fingerprint {
			delete(v.checking, id)
		}
	}
	for ref := range l.Waiting().From(v.cursor) {
		looked++
		differs := len(refs) > 0 && (ref.Target != refs[0].Target || ref.Order.Band() != refs[0].Order.Band())
		if looked > stepLooks || len(refs) == stepMoves || differs && check[ref.Target] && (read || v.mustRead(ref)) {
			return refs, read, ref.Order
		}
		if check[ref.Target] {
			refs, read = append(refs, ref), read || v.mustRead(ref)
		}
	}
	return refs, read, 0
}

func (v *review) mustRead(ref xmitq.Ref) bool {
	return ref.Target != 0 && (ref.Flags.Has(xmitq.Grouped) || v.config.Lanes.Route(ref.Target).Selective())
}

// reroute routes one waiting message again, and moves it unless it may stay.
func (v *review) reroute(ref xmitq.Ref, subject *selector.Subject) error {
	c, l := v.config, v.lane
	if ref.Target == 0 {
		return l.DeadLetter(ref, reason.UnknownManager)
	}
	target := c.Lanes.Target(ref.Target)
	if home := c.Queues.Get(target.Home); home != nil {
		l.Remove(ref)
		home.MoveBack(ref)
		return nil
	}
	r := c.Routes.Route(target)
	group, groupIsBound := v.groupOf(r, ref, subject)
	if !groupIsBound && !c.Routes.Outcome(r, subject).Displaces(l.To()) {
		if l.Removed() {
			return l.DeadLetter(ref, reason.UnknownManager)
		}
		return nil
	}
	to, refusal := c.Routes.ChooseAgain(r, ref, subject)
	if refusal != nil {
		return refusal
	}
	if group != "" && !v.groups.mayLeave(group, ref.Order) {
		return nil
	}
	ref.Flags |= to.Flags
	if to.Member == c.Self {
		return v.moveToQueue(ref, to.Queue)
	}
	l.Remove(ref)
	c.Lanes.Requeue(to, ref)
	return nil
}

// moveToQueue puts a waiting message on a local instance. It waits for one that is full.
func (v *review) moveToQueue(ref xmitq.Ref, name string) error {
	q := v.config.Queues.Get(name)
	switch refusal := q.Check(int(ref.Size)); {
	case refusal == nil:
		v.lane.Remove(ref)
		q.Add(ref)
		return nil
	case refusal.Code == reason.QueueFull:
		return refusal
	default:
		return v.lane.DeadLetter(ref, refusal.Code)
	}
}
