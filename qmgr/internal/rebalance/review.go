package rebalance

import (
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

	// checks has one for each target whose route has depended on the message.
	checks map[uint32]*check
	// cursor is where the pass goes on. It is zero between passes. During a step, claimed is just past the messages that it has picked.
	cursor, claimed xmitq.Order
	// headAtStart is the first message that waited when the pass began.
	headAtStart xmitq.Order
	// stuck is why the last pass could not finish.
	stuck  string
	groups heldGroups
}

// step takes one step of a pass. It releases the lock to read the messages whose route depends on their content.
func (v *review) step() error {
	waiting := v.lane.Waiting()
	if v.shouldRestart() {
		v.rewind()
	}
	if v.cursor == 0 {
		v.headAtStart = v.head()
		v.groups.beginPass()
	}
	due := v.dueInThisPass()
	refs, read, next := v.nextToCheck(due)
	subjects := make([]*selector.Subject, len(refs))
	v.claimed = next
	if read {
		// A put that comes during the read must see which priorities the pass has left behind.
		v.cursor, v.claimed = refs[0].Order, refs[len(refs)-1].Order+1
		stillWaits := func(ref xmitq.Ref) bool {
			_, waits := waiting.Get(ref.Order)
			return waits
		}
		var err error
		subjects, err = v.config.Queues.Inspect(refs, v.lane.AddressOf(refs[0]), stillWaits)
		if err != nil {
			return err
		}
		// Others may have joined the end meanwhile.
		next = refs[len(subjects)-1].Order + 1
		if len(waiting.Page(next, 1)) == 0 {
			next = endOfBacklog
		}
	}
	for i, subject := range subjects {
		if ref, waits := waiting.Get(refs[i].Order); waits && (subject != nil || !read) {
			if err := v.reroute(ref, subject); err != nil {
				return err
			}
		}
	}
	v.advance(next, due)
	if next == endOfBacklog {
		v.rewind()
		v.groups.endPass()
	}
	return nil
}

func (v *review) head() xmitq.Order {
	for ref := range v.lane.Waiting().From(0) {
		return ref.Order
	}
	return 0
}

// shouldRestart reports whether messages that the pass has left behind keep a lane from sending. It is false unless
// the lane has sent some since the pass began, so that changes which never stop cannot keep the pass from its end.
func (v *review) shouldRestart() bool {
	if v.cursor == 0 || v.lane.To().Held() || v.head() == v.headAtStart {
		return false
	}
	for id := range v.lane.Waiting().Targets() {
		if _, nextPass := v.unchecked(id); !nextPass.empty() {
			return true
		}
	}
	return false
}

// dueInThisPass returns the messages to look at, for each target. Bound messages, whose target is 0, are looked at only when their member has left.
func (v *review) dueInThisPass() map[uint32]span {
	due := map[uint32]span{}
	for id := range v.lane.Waiting().Targets() {
		due[id], _ = v.unchecked(id)
	}
	if v.lane.Removed() {
		due[0] = everything
		for id := range due {
			due[id] = everything
		}
	}
	return due
}

// nextToCheck returns the next messages of one target and priority, whether they must be read, and where the pass goes on.
func (v *review) nextToCheck(due map[uint32]span) (refs []xmitq.Ref, read bool, next xmitq.Order) {
	var all span
	for _, messages := range due {
		all = all.cover(messages)
	}
	looked, most := 0, stepMoves
	for ref := range v.lane.Waiting().From(max(v.cursor, all.from)) {
		if ref.Order >= all.to {
			break
		}
		looked++
		isDue := due[ref.Target].has(ref.Order)
		differs := len(refs) > 0 && (ref.Target != refs[0].Target || ref.Order.Band() != refs[0].Order.Band())
		if looked > stepLooks || len(refs) >= most || differs && isDue && (read || v.mustRead(ref)) {
			return refs, read, ref.Order
		}
		if !isDue {
			continue
		}
		refs = append(refs, ref)
		if !read && v.mustRead(ref) {
			read, most = true, v.config.Lanes.Route(ref.Target).StepSize(stepMoves)
		}
	}
	return refs, read, endOfBacklog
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
		v.noteBelongs(r, ref, subject)
		return nil
	}
	to, refusal := c.Routes.ChooseAgain(r, ref, subject)
	if refusal != nil {
		return refusal
	}
	if group != "" && !v.groups.mayLeave(group, ref.Order) {
		return nil // and the next pass looks at every message
	}
	ref.Flags |= to.Flags
	if to.Member == c.Self {
		return v.moveToQueue(ref, to.Queue)
	}
	l.Remove(ref)
	v.reallocator.moving = subject
	c.Lanes.Requeue(to, ref)
	v.reallocator.moving = nil
	return nil
}

// moveToQueue puts a waiting message on a local instance. It waits for one that is full.
func (v *review) moveToQueue(ref xmitq.Ref, name string) error {
	q := v.config.Queues.Get(name)
	switch refusal := q.Check(int(ref.Size)); {
	case refusal == nil:
		return v.lane.MoveToQueue(ref, q)
	case refusal.Code == reason.QueueFull:
		return refusal
	default:
		return v.lane.DeadLetter(ref, refusal.Code)
	}
}
