package rebalance

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/xmitq"
)

// maxNotedFields bounds the fields whose values are noted of one backlog.
const maxNotedFields = 2

// demandNotes says which of a backlog's messages a change of their route may affect, so that
// the others need not be read again when a consumer with a selector comes or goes.
//
// A selector that goes affects only the messages that it was found to want. One that comes affects
// only those that nobody at its instance wanted, and if it has an equality, only those with that value.
// Whoever is told that messages are affected must look at them again, and note those that stay.
type demandNotes struct {
	// route is the one last followed, and candidates has an entry for each of its candidates.
	route      *route.Route
	candidates []candidateNotes
	// byValue has the messages that some candidate does not want, by their keys for each of fields.
	// A field is listed when a selector that tests it first comes.
	fields  []selector.Field
	byValue map[selector.Key]span
	// unread has the messages that were judged without being read, since there was no selector.
	unread span
}

type candidateNotes struct {
	// wantedBy has every selector there, with the messages that it was the one found to want.
	wantedBy   map[string]span
	unwanted   span
	maxMessage int
}

// follow takes the route as it is now, and returns the messages whose fate may have changed.
func (n *demandNotes) follow(r *route.Route) (affected span) {
	last := n.route
	n.route = r
	switch {
	case last == r:
		return span{}
	case last == nil || last.Fingerprint != r.Fingerprint:
		n.forgetMessages()
		return everything
	}
	for i := range r.Profiles {
		affected = affected.cover(n.followDemand(&n.candidates[i], r.Profiles[i].Demand))
	}
	return affected
}

// forgetMessages is for a caller that will look at them all again.
func (n *demandNotes) forgetMessages() {
	n.candidates, n.byValue, n.unread = make([]candidateNotes, len(n.route.Profiles)), map[selector.Key]span{}, span{}
	for i := range n.candidates {
		n.candidates[i].wantedBy = map[string]span{}
		n.followDemand(&n.candidates[i], n.route.Profiles[i].Demand)
	}
}

func (n *demandNotes) followDemand(c *candidateNotes, demand route.Demand) (affected span) {
	for text, wanted := range c.wantedBy {
		gone := !demand.Selectors.Has(text)
		if gone || demand.MaxMessage != c.maxMessage {
			affected = affected.cover(wanted)
		}
		if gone {
			delete(c.wantedBy, text)
		}
	}
	c.maxMessage = demand.MaxMessage
	for text := range demand.Selectors.All() {
		if _, known := c.wantedBy[text]; !known {
			c.wantedBy[text] = span{}
			affected = affected.cover(n.unread.take()).cover(n.mayBeWanted(c, demand.Selectors.Selector(text)))
		}
	}
	return affected
}

// mayBeWanted returns those of a candidate's unwanted messages that a new selector there may match.
func (n *demandNotes) mayBeWanted(c *candidateNotes, s *selector.Selector) (affected span) {
	if c.unwanted.empty() {
		return span{}
	}
	equalities := s.Equalities()
	if i := slices.IndexFunc(equalities, func(e selector.Equality) bool { return slices.Contains(n.fields, e.Field) }); i >= 0 {
		return n.withKey(equalities[i:])
	}
	if len(equalities) == 0 || len(n.fields) == maxNotedFields {
		return c.unwanted.take()
	}
	// The field's values are noted from now on, for which every candidate's unwanted messages must be read.
	for _, e := range equalities {
		if len(n.fields) < maxNotedFields && !slices.Contains(n.fields, e.Field) {
			n.fields = append(n.fields, e.Field)
		}
	}
	for i := range n.candidates {
		affected = affected.cover(n.candidates[i].unwanted.take())
	}
	return affected
}

// withKey returns the messages that may pass all the equalities. The field of the first is noted.
func (n *demandNotes) withKey(equalities []selector.Equality) span {
	passing := everything
	for _, e := range equalities {
		if slices.Contains(n.fields, e.Field) {
			found := n.byValue[e.Key]
			passing = span{max(passing.from, found.from), min(passing.to, found.to)}
		}
	}
	return passing
}

// note records a message that has been judged under the route last followed. The subject is nil if it was not read.
func (n *demandNotes) note(order xmitq.Order, subject *selector.Subject) {
	message := only(order)
	if subject == nil {
		n.unread = n.unread.cover(message)
		return
	}
	wantedByAll := true
	for i := range n.candidates {
		c, demand := &n.candidates[i], &n.route.Profiles[i].Demand
		if text, found := demand.SelectorFor(subject); found {
			c.wantedBy[text] = c.wantedBy[text].cover(message)
		} else if !demand.All {
			c.unwanted, wantedByAll = c.unwanted.cover(message), false
		}
	}
	if wantedByAll {
		return
	}
	for _, field := range n.fields {
		if key, ok := field.KeyOf(subject); ok {
			n.byValue[key] = n.byValue[key].cover(message)
		}
	}
}

// mostlyStale reports whether it has far more values than a backlog of that length could have. The rest are of messages that have left.
func (n *demandNotes) mostlyStale(backlog int) bool {
	return len(n.byValue) > 2*maxNotedFields*(backlog+stepLooks)
}
