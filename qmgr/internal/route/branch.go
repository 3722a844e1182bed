package route

import (
	"context"
	"errors"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// A branch is a put that another put causes, in the same unit: to a SUB's DEST, a STREAMQ or a divert's FWDADDR.
// Its handle lasts for one message, so it chooses an instance for each, and it never releases the lock.

// copiedFlags are those that a copy keeps.
const copiedFlags = xmitq.Persistent | xmitq.ClosesGroup

// branch adds the copies of a put to a further name. If it is refused, it adds one that says so.
func (h *Handle) branch(out *Routed, to Handle, message *Message) {
	to.table, to.Client, to.from, to.duty = h.table, h.Client, h, to.duty.within(h.duty)
	out.branches++
	mark, err := len(out.Copies), errRouteAgain
	if refusal := to.checkForLoop(out, message); refusal != nil {
		err = refusal
	}
	for errors.Is(err, errRouteAgain) {
		out.Copies = out.Copies[:mark]
		err = to.addCopies(context.Background(), out, message)
	}
	// A branch does not wait, so it has no other errors.
	if refusal, refused := errors.AsType[*reason.Error](err); refused {
		out.Copies = append(out.Copies[:mark], Copy{
			To: Destination{Instance: Instance{Queue: Target{Queue: to.name.Queue, Manager: to.name.Manager}.String()}}, Duty: to.duty, Refusal: refusal,
			Ref: message.ref(&cluster.Queue{DefaultPersistent: true}),
		})
	}
}

func (h *Handle) checkForLoop(out *Routed, message *Message) *reason.Error {
	if out.branches > 2*store.UnitMessages {
		return tooManyCopies(h.name.Queue)
	}
	loops := message.kept != nil && message.kept.Hops > MaxHops
	for earlier, depth := h.from, 1; earlier != nil && !loops; earlier, depth = earlier.from, depth+1 {
		loops = depth > MaxHops || earlier.name == h.name && earlier.routing == h.routing
	}
	if loops {
		return GoesInCircles(h.name.Queue)
	}
	return nil
}

// GoesInCircles is the refusal of a copy that has been made from its own copy, or from too many others.
func GoesInCircles(name string) *reason.Error {
	return reason.TooManyHops.Refuse("the copy for "+name, "look for STREAMQs, SUBs and DIVERTs that lead to each other")
}

// copiedAs returns a message that is to be put further with the priority, persistence and times of a reference.
func (m *Message) copiedAs(ref xmitq.Ref) *Message {
	kept := xmitq.Ref{
		Priority: ref.Priority, Flags: ref.Flags & copiedFlags, Expiry: ref.Expiry, Due: ref.Due, OriginSize: ref.OriginSize, Hops: min(ref.Hops, MaxHops) + 1,
	}
	return &Message{Data: m.Data, Group: m.Group, kept: &kept, originSize: m.originSize}
}

// subject returns the message as a selector sees it on its way to an address.
func (m *Message) subject(ref xmitq.Ref, address string) *selector.Subject {
	return queue.Subject(ref, m.Data, address)
}

// passOn adds the copies for a SUB's destination.
func (h *Handle) passOn(out *Routed, s *catalog.Subscription, rules *catalog.TopicRules, message *Message, ref xmitq.Ref) {
	if s.Priority >= 0 {
		ref.Priority = uint8(s.Priority)
	}
	mark := len(out.Copies)
	h.branch(out, Handle{name: Name{s.Destination, s.Manager}, routing: Anycast, duty: dutyUnder(rules, ref, true)}, message.copiedAs(ref))
	for i := mark; i < len(out.Copies); i++ {
		if c := &out.Copies[i]; s.Priority == catalog.AsQueue && c.Refusal == nil {
			c.Ref.Priority = c.To.Defaults.DefaultPriority
		}
	}
	if mark < len(out.Copies) {
		out.Copies[mark].Subscription = s
	}
}

// Stream returns the copies for a queue's STREAMQ of a message that is put to it. They do not expire with it.
func (t *Table) Stream(from *catalog.Queue, message *Message, ref xmitq.Ref) Routed {
	var out Routed
	ref.Expiry = 0
	source := Handle{table: t, name: Name{Queue: from.Name}, routing: Anycast}
	source.branch(&out, Handle{name: Name{Queue: from.Stream}, routing: Anycast, duty: Duty{Optional: !from.MustStream, Missed: discard.StreamMissed}}, message.copiedAs(ref))
	return out
}
