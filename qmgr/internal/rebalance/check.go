package rebalance

import (
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// check is what a review knows of one target's messages, once their route has depended on their content.
// Those that are in neither span belong on the lane.
type check struct {
	notes demandNotes
	// thisPass has the messages that the pass under way is yet to look at, and nextPass those that it has left behind.
	thisPass, nextPass span
}

// checkOf returns a target's check, brought up to date with its route.
func (v *review) checkOf(id uint32, r *route.Route) *check {
	c := v.checks[id]
	if c == nil {
		c = &check{}
		v.checks[id] = c
	}
	v.suspect(c, c.notes.follow(r))
	return c
}

// suspect has some messages looked at again.
func (v *review) suspect(c *check, messages span) {
	behind, ahead := messages.split(v.claimed)
	c.nextPass, c.thisPass = c.nextPass.cover(behind), c.thisPass.cover(ahead)
}

// noteBelongs records that routing, as it is now, has a message on the lane. A selective route needs the subject.
func (v *review) noteBelongs(r *route.Route, ref xmitq.Ref, subject *selector.Subject) {
	if !r.Selective() && v.checks[ref.Target] == nil {
		return
	}
	c := v.checkOf(ref.Target, r)
	if c.notes.mostlyStale(v.lane.Waiting().Len()) {
		c.notes.forgetMessages()
		v.suspect(c, everything)
		v.reallocator.schedule(v.lane)
	}
	c.notes.note(ref.Order, subject)
}

// join notes a waiting message that routing has just put on the lane.
func (v *review) join(to route.Destination, ref xmitq.Ref) {
	r := v.config.Lanes.Route(ref.Target)
	if !r.Selective() {
		v.noteBelongs(r, ref, nil)
		return
	}
	c := v.checkOf(ref.Target, r)
	if v.lane.Waiting().Targets()[ref.Target] == 1 {
		// What was known, or was not, is of messages that have left.
		c.thisPass, c.nextPass = span{}, span{}
	}
	if subject := v.subjectOf(r, ref); subject != nil && !to.Provisional {
		v.noteBelongs(r, ref, subject)
	} else {
		v.suspect(c, only(ref.Order))
		v.reallocator.schedule(v.lane)
	}
}

// subjectOf returns a message that is joining the lane as selectors see it, or nil if it is not in memory.
func (v *review) subjectOf(r *route.Route, ref xmitq.Ref) *selector.Subject {
	if subject := v.reallocator.moving; subject != nil {
		return subject
	}
	if data, cached := v.config.Store.Cached(ref); cached {
		return queue.Subject(ref, data, r.Defaults.BoundTo())
	}
	return nil
}

// unchecked returns those of a target's messages that routing may now send elsewhere: for the pass under way, and for the next.
func (v *review) unchecked(id uint32) (thisPass, nextPass span) {
	config := v.config
	target := config.Lanes.Target(id)
	if v.groups.pending() || target.Home != "" && config.Queues.Get(target.Home) != nil {
		return everything, span{}
	}
	v.reallocator.homeless = v.reallocator.homeless || target.Home != ""
	r := config.Routes.Route(target)
	if r.Selective() {
		c := v.checkOf(id, r)
		return c.thisPass, c.nextPass
	}
	if config.Routes.Outcome(r, nil).Displaces(v.lane.To()) {
		return everything, span{}
	}
	return span{}, span{}
}

// firstUnchecked returns the order before which all of a target's messages belong on the lane.
func (v *review) firstUnchecked(id uint32) xmitq.Order {
	thisPass, nextPass := v.unchecked(id)
	if all := thisPass.cover(nextPass); !all.empty() {
		return all.from
	}
	return endOfBacklog
}

// advance moves the pass on. Up to there, it has looked at what it was to of the targets that have a span in looked.
func (v *review) advance(to xmitq.Order, looked map[uint32]span) {
	for id, c := range v.checks {
		var passed span
		passed, c.thisPass = c.thisPass.split(to)
		if looked[id].empty() {
			c.nextPass = c.nextPass.cover(passed)
		}
	}
	v.cursor, v.claimed = to, to
}

// rewind ends or gives up the pass. What is unchecked is left for a new one.
func (v *review) rewind() {
	targets := v.lane.Waiting().Targets()
	for id, c := range v.checks {
		c.thisPass = c.thisPass.cover(c.nextPass.take())
		if targets[id] == 0 {
			delete(v.checks, id)
		}
	}
	v.cursor, v.claimed = 0, 0
}
