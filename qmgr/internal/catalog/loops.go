package catalog

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// A stop is a place that a message passes on this queue manager.
type stop struct {
	name string
	as   stopKind
}

type stopKind int

const (
	atQueue stopKind = iota
	atTopic
	// atAddress is a name as an application gives it, so that its diverts apply too.
	atAddress
)

// mostStops bounds the search for a loop. One that is longer ends in a dead letter.
const mostStops = 4096

// Loop returns the names round which every message would be copied for ever, if a definition were made. Loops that
// depend on a selector, or pass through other members, are not found here.
func (c *Catalog) Loop(o mqsc.Object) []string {
	var next []stop
	var isOrigin func(stop) bool
	switch {
	case o.Kind == mqsc.KindQLocal && acting(o, "STREAMQ") != "":
		next = []stop{{o.Text("STREAMQ"), atQueue}}
		isOrigin = func(s stop) bool { return s == stop{o.Name, atQueue} }
	case o.Kind == mqsc.KindSub:
		s := c.SubscriptionOf(o)
		matches := topic.Parse(s.Address).Matcher()
		next = c.stopsOf(s)
		isOrigin = func(at stop) bool { return at.as == atTopic && matches(at.name) }
	case o.Kind == mqsc.KindDivert:
		d := DivertOf(o)
		matches := d.From.Matcher()
		next = d.stops()
		isOrigin = func(at stop) bool { return at.as == atAddress && matches(at.name) }
	}
	seen := map[stop]bool{}
	var search func(stops []stop) []string
	search = func(stops []stop) []string {
		for _, s := range stops {
			if isOrigin(s) {
				return []string{s.name}
			}
			if seen[s] || len(seen) >= mostStops {
				continue
			}
			seen[s] = true
			if rest := search(c.after(s, o)); rest != nil {
				return slices.Compact(append([]string{s.name}, rest...))
			}
		}
		return nil
	}
	return search(next)
}

// after returns where every message goes from a stop, leaving out the definition that is being replaced.
func (c *Catalog) after(s stop, replaced mqsc.Object) (next []stop) {
	switch s.as {
	case atAddress:
		for _, d := range c.Diverts(s.name) {
			if replaced.Kind != mqsc.KindDivert || replaced.Name != d.Name {
				next = append(next, d.stops()...)
			}
		}
	case atTopic:
		for _, sub := range c.SubscriptionsTo(s.name) {
			if replaced.Kind != mqsc.KindSub || replaced.Name != sub.Object {
				next = append(next, c.stopsOf(sub)...)
			}
		}
	case atQueue:
		if q := c.Queues[s.name]; q != nil && q.Stream != "" {
			return []stop{{q.Stream, atQueue}}
		}
		a := c.Aliases[s.name]
		if a == nil || !c.isHere(a.Manager) {
			return nil
		}
		if text, found := c.Topics.String(a.Target); a.Topic && found {
			return []stop{{text, atTopic}}
		}
		return []stop{{a.Target, atQueue}}
	}
	return next
}

func (c *Catalog) isHere(manager string) bool {
	return cmp.Or(manager, c.subscriptions.manager) == c.subscriptions.manager
}

func (c *Catalog) stopsOf(s *Subscription) []stop {
	if s.Flaw != "" || s.Selector != nil || !c.isHere(s.Manager) {
		return nil
	}
	return []stop{{s.Destination, atQueue}}
}

func (d *Divert) stops() (stops []stop) {
	for _, name := range d.To {
		if d.Filter == nil {
			stops = append(stops, stop{name, atAddress})
		}
	}
	return stops
}
