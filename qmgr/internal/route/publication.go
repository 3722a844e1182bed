package route

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

// A publication is a put to an address's multicast queues. It also reaches the subscriptions with wildcards, and the SUBs.
// Those never make a name a topic or a queue, so a subscriber to # changes nothing for a queue's producers.

// Publication is the part of a path that only a topic has.
type Publication struct {
	Topic string
	Rules *catalog.TopicRules
	// Subscriptions are this queue manager's SUBs. The path's routes have all the other subscribers.
	Subscriptions []*catalog.Subscription
	// Withheld are the subscriptions that match and get no copy of any message.
	Withheld []Withheld

	// needsNobody means that it is accepted even if no subscription wants it.
	needsNobody bool
	// soleHosts counts, for each other member, the routes that lead only there.
	soleHosts map[cluster.QMID]int
}

// Withheld is a subscription, with why it gets no copy.
type Withheld struct{ Name, Why string }

// Publish returns the path of a topic string, whatever else has that name.
func (t *Table) Publish(text string) (*Path, *reason.Error) {
	return t.publication(text, t.RoutesOf(text), true)
}

// publication returns the path of a topic string, given the routes of its own address. It keeps only the multicast ones of those.
func (t *Table) publication(text string, exact []*Route, needsNobody bool) (*Path, *reason.Error) {
	c := t.config.Catalog
	pub := &Publication{Topic: text, Rules: c.Topics.Rules(text), needsNobody: needsNobody, soleHosts: map[cluster.QMID]int{}}
	p := &Path{Publication: pub, LongestLife: pub.Rules.LongestLife}
	if pub.Rules.Governed {
		p.defaults = &pub.Rules.Defaults
	}
	routes := slices.DeleteFunc(slices.Clone(exact), func(r *Route) bool { return !r.subscribes(text) || r.isWild })
	for _, r := range append(routes, t.matchingRoutes(text)...) {
		if why := t.whyWithheld(pub, r); why != "" {
			pub.Withheld = append(pub.Withheld, Withheld{r.Defaults.Name, why})
			continue
		}
		if pub.Rules.PublishesLocally {
			r = r.confined()
		}
		p.Routes = append(p.Routes, r)
		if host := r.soleHost(); host != "" {
			pub.soleHosts[host]++
		}
	}
	for _, s := range c.SubscriptionsTo(text) {
		if why := whyBlocked(pub.Rules, s.Address); why != "" {
			pub.Withheld = append(pub.Withheld, Withheld{s.Object, why})
		} else {
			pub.Subscriptions = append(pub.Subscriptions, s)
		}
	}
	slices.SortFunc(pub.Subscriptions, func(a, b *catalog.Subscription) int { return cmp.Compare(a.Object, b.Object) })
	if len(p.Routes)+len(pub.Subscriptions) > store.UnitMessages {
		return nil, tooManyCopies(text)
	}
	return p, nil
}

func tooManyCopies(name string) *reason.Error {
	return reason.ResourceProblem.Refuse("put to "+name, "one message may go to at most %d multicast queues, subscriptions and copies", store.UnitMessages)
}

// matchingRoutes returns those of the queues with wildcards that match a topic string, and of other members' SUBs that do.
func (t *Table) matchingRoutes(text string) (routes []*Route) {
	var targets []Target
	for _, q := range t.index().matching.Match(text) {
		targets = append(targets, TargetOf(q))
	}
	for _, name := range t.config.Catalog.WildcardQueues(text) {
		targets = append(targets, TargetOf(&t.config.Catalog.Queues[name].Queue))
	}
	slices.SortFunc(targets, func(a, b Target) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Address, b.Address)) })
	for _, target := range slices.Compact(targets) {
		if r := t.Route(target); len(r.Profiles) > 0 {
			routes = append(routes, r)
		}
	}
	return routes
}

func (t *Table) whyWithheld(pub *Publication, r *Route) string {
	switch {
	case len(r.Locals) > 0:
		return t.whyHidden(pub.Topic, pub.Rules, r.Locals[0].Definition)
	case pub.Rules.PublishesLocally:
		return "the topic is PUBSCOPE(QMGR), and the subscription is on another member"
	case r.Defaults.Kind == cluster.Subscription && pub.Rules.Cluster == "":
		return "it is another member's SUB, and no TOPIC above this string has a CLUSTER"
	}
	// Its own member judges its user's rights.
	return whyBlocked(pub.Rules, r.Defaults.BoundTo())
}

// whyHidden says why a local queue's wildcards do not show it a topic, or is "".
func (t *Table) whyHidden(text string, rules *catalog.TopicRules, q *catalog.Queue) string {
	switch {
	case q.Reader == "":
	case rules.SubscribeDisabled:
		return "it is a client's, with wildcards, and this topic is SUB(DISABLED)"
	case !t.config.MayRead(q.Reader, text):
		return fmt.Sprintf("its user, %s, may not subscribe to this topic", q.Reader)
	}
	return whyBlocked(rules, q.BoundTo())
}

func whyBlocked(rules *catalog.TopicRules, pattern string) string {
	if rules.BlockedAt > 0 && len(topic.Parse(pattern).Root()) < rules.BlockedAt {
		return "its wildcard is above a TOPIC that is WILDCARD(BLOCK)"
	}
	return ""
}

// confined returns a route that leads only to the local instance.
func (r *Route) confined() *Route {
	r = r.Clone()
	r.Group.Mode, r.Policy.Mode, r.Defaults.Binding = cluster.Off, cluster.Strict, cluster.BindNotFixed
	return r
}

// soleHost returns the other member that has all of the route's instances, or "".
func (r *Route) soleHost() cluster.QMID {
	host := r.Group.Candidates[0].Member
	if slices.ContainsFunc(r.Group.Candidates, func(c cluster.Candidate) bool { return c.Local || c.Member != host }) {
		return ""
	}
	return host
}

// crossing says how a copy is to reach a subscriber on another member.
func (pub *Publication) crossing(to *Destination) Crossing {
	switch r := to.Route; {
	case to.Defaults.Key == 0 || to.Held() || to.Provisional:
		return Alone
	case r.isWild:
		return AlwaysShared
	case r.soleHost() == "":
		return Alone // so that it can be routed again
	case r.Defaults.Kind == cluster.Subscription || pub.soleHosts[to.Member] > 1:
		return Shared
	}
	return SharedIfUnderWay
}
