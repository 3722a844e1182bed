package route

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// Diverts returns those that see a put to a name. As in Artemis, naming one of an address's queues passes by all but the exclusive ones.
func (t *Table) Diverts(name Name) []*catalog.Divert {
	if name.Manager != "" {
		return nil
	}
	address, _, qualified := strings.Cut(name.Queue, "::")
	return slices.DeleteFunc(t.config.Catalog.Diverts(address), func(d *catalog.Divert) bool { return qualified && !d.Exclusive })
}

// Diverting returns those of an address's diverts that take a message, and whether they keep it from the address itself.
func Diverting(diverts []*catalog.Divert, address string, message *Message) (taking []*catalog.Divert, exclusive bool) {
	var subject *selector.Subject
	for _, d := range diverts {
		if d.Filter != nil && subject == nil {
			subject = message.subject(message.ref(&cluster.Queue{}), address)
		}
		switch {
		case exclusive && !d.Exclusive || !d.Filter.Matches(subject):
		case d.Exclusive && !exclusive:
			taking, exclusive = []*catalog.Divert{d}, true
		default:
			taking = append(taking, d)
		}
	}
	return taking, exclusive
}

// DivertedRouting returns the routing with which a divert forwards a message that came with one.
func DivertedRouting(d *catalog.Divert, came Routing) Routing {
	return map[catalog.DivertRouting]Routing{catalog.PassRouting: came, catalog.ToAnycast: Anycast, catalog.ToMulticast: Multicast}[d.Routing]
}

// divert adds the copies that the diverts of the handle's address make. The address itself may lead nowhere.
func (h *Handle) divert(out *Routed, message *Message, routing Routing, leadsSomewhere bool) (diverted, exclusive bool) {
	taking, exclusive := Diverting(h.cache.diverts, h.name.Queue, message)
	if len(taking) == 0 {
		return false, false
	}
	forwarded := *message
	forwarded.Routing = AnyRouting
	if routing == AnyRouting {
		routing = message.Routing
	}
	mark := len(out.Copies)
	for _, d := range taking {
		for _, address := range d.To {
			h.branch(out, Handle{name: Name{Queue: address}, routing: DivertedRouting(d, routing), diverts: true}, &forwarded)
		}
	}
	for i := mark; i < len(out.Copies) && leadsSomewhere && !exclusive; i++ {
		if c := &out.Copies[i]; !c.Duty.ByTopic && h.table.DiscardsCopy(c.To.Queue, c.Refusal) {
			c.Duty.Optional, c.Duty.Missed = true, discard.NoRoute
		}
	}
	return true, exclusive
}

// DiscardsCopy reports whether a divert's copy that an address refuses is only counted, so long as the original is kept.
// That is so if the address has no queue for it, and is NOROUTE(DISCARD).
func (t *Table) DiscardsCopy(address string, refusal *reason.Error) bool {
	return refusal != nil && refusal.Code == reason.UnknownObject && t.config.Catalog.Policy(address).DiscardsUnrouted
}

// CreatesQueue reports whether a message that a divert forwards to an address would first have a queue defined there.
func (t *Table) CreatesQueue(address string, routing Routing) bool {
	return t.queueCreation(address, routing) != nil
}

func (t *Table) queueCreation(address string, routing Routing) func() {
	if routing == Multicast || t.config.QueueCreation == nil {
		return nil
	}
	return t.config.QueueCreation(address, routing)
}

// openForwarded does for a divert's FWDADDR what opening does for a producer's address. It is done for
// each message, since an automatic queue that no handle holds may be deleted between two.
func (h *Handle) openForwarded(out *Routed, routing Routing, path *Path) *reason.Error {
	if out.createQueue == nil {
		out.createQueue = h.table.queueCreation(h.name.Queue, routing)
	}
	return h.table.CheckDeclared(h.name.Queue, path)
}
