package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// mostGroups bounds one explanation. Copies that are made from copies could otherwise multiply.
const mostGroups = 4096

// leg is a name that the message, or a copy of it, is put to.
type leg struct {
	name    route.Name
	routing route.Routing
	diverts bool
}

// follow explains a put to a name, with the copies that its diverts, subscriptions and STREAMQs make.
func (s supposition) follow(to leg) (groups []RouteGroup, refusal *reason.Error) {
	if slices.Contains(s.trail, to) || len(s.trail) > route.MaxHops || *s.groups > mostGroups {
		return nil, route.GoesInCircles(to.name.Queue)
	}
	s.trail = append(slices.Clip(s.trail), to)
	s.path, refusal = s.Routes.NewHandle(to.name, to.routing).Resolve()
	refusal = cmp.Or(refusal, s.Routes.CheckDeclared(to.name.Queue, s.path))
	diverted, exclusive := false, false
	if to.diverts {
		groups, diverted, exclusive = s.diverts(to)
	}
	isForwarded := to.diverts && len(s.trail) > 1
	switch {
	case exclusive:
		return append(groups, RouteGroup{Target: to.name.Queue, Outcome: Skipped, Explanation: "An exclusive DIVERT takes the message instead."}), nil
	case isForwarded && s.Routes.CreatesQueue(to.name.Queue, to.routing):
		return append(groups, RouteGroup{Target: to.name.Queue, Outcome: Delivered, Explanation: "AUTOCRT is YES, so a queue would first be created here."}), nil
	case isForwarded && s.originalIsKept && s.Routes.DiscardsCopy(to.name.Queue, refusal):
		return append(groups, RouteGroup{Target: to.name.Queue, Outcome: Skipped, Explanation: "It has no queue for the copy, which with NOROUTE(DISCARD) would only be counted."}), nil
	case refusal != nil:
		return nil, refusal
	case s.path.Publication != nil:
		return append(groups, s.publication()...), nil
	case s.path.LeadsNowhere() && diverted:
		return groups, nil
	case s.path.LeadsNowhere():
		return append(groups, RouteGroup{Target: to.name.Queue, Outcome: Refused, Explanation: "It has no queue, and no DIVERT takes the message."}), nil
	case len(s.path.Routes) == 0:
		return append(groups, s.withStream(s.fixed(s.path.Fixed))...), nil
	}
	for _, r := range s.path.Routes {
		groups = append(groups, s.withStream(s.routed(r.Clone()))...)
	}
	return groups, nil
}

// branch explains a further put. The cause is a sentence, and failure says what a refusal leads to.
func (s supposition) branch(to leg, cause string, failure func(*RouteGroup)) []RouteGroup {
	*s.groups++
	groups, refusal := s.follow(to)
	target := route.Target{Queue: to.name.Queue, Manager: to.name.Manager}.String()
	if refusal != nil && refusal.Code == reason.TooManyHops {
		return []RouteGroup{{Target: target, Outcome: Skipped, Explanation: cause + " The copy has come round in a circle, so it would be a dead letter (282)."}}
	}
	if refusal != nil {
		groups = []RouteGroup{{Target: target, Outcome: Refused, Explanation: refusal.Text + "."}}
	}
	for i := range groups {
		groups[i].Explanation = cause + " " + groups[i].Explanation
		if groups[i].Outcome == Refused {
			failure(&groups[i])
		}
	}
	return groups
}

func (s supposition) diverts(from leg) (groups []RouteGroup, diverted, exclusive bool) {
	all := s.Routes.Diverts(from.name)
	taking, exclusive := route.Diverting(all, from.name.Queue, s.message)
	s.originalIsKept = s.originalIsKept || !exclusive && s.path != nil && (s.path.Publication != nil || !s.path.LeadsNowhere())
	for _, d := range all {
		if !slices.Contains(taking, d) {
			why := "The message does not pass the FILTER of this DIVERT."
			if exclusive && !d.Exclusive {
				why = "An exclusive DIVERT takes the message, so this one does not."
			}
			groups = append(groups, RouteGroup{Target: d.Name, Outcome: Skipped, Explanation: why})
			continue
		}
		for _, address := range d.To {
			to := leg{route.Name{Queue: address}, route.DivertedRouting(d, from.routing), true}
			groups = append(groups, s.branch(to, fmt.Sprintf("DIVERT(%s) forwards it.", d.Name), func(*RouteGroup) {})...)
		}
	}
	return groups, len(taking) > 0, exclusive
}

// withStream adds the copies for the STREAMQ of a local queue that may be chosen.
func (s supposition) withStream(g RouteGroup) []RouteGroup {
	groups := []RouteGroup{g}
	for _, c := range g.Candidates {
		q := s.Catalog.Queues[c.Queue]
		if !c.Local || c.Step != "" || g.Outcome != Delivered || q == nil || q.Stream == "" {
			continue
		}
		s.trail = append(slices.Clip(s.trail), leg{name: route.Name{Queue: q.Name}, routing: route.Anycast})
		groups = append(groups, s.branch(leg{name: route.Name{Queue: q.Stream}, routing: route.Anycast}, "It is the STREAMQ of "+q.Name+".", func(g *RouteGroup) {
			if !q.MustStream {
				g.Outcome, g.Explanation = Skipped, g.Explanation+" With STRMQOS(BESTEF) that copy would only be counted."
			}
		})...)
	}
	return groups
}

func (s supposition) publication() (groups []RouteGroup) {
	pub := s.path.Publication
	if pub.Rules.PublishDisabled {
		return []RouteGroup{{Target: pub.Topic, Outcome: Refused, Explanation: "Its TOPIC is PUB(DISABLED)."}}
	}
	subject := s.path.SubjectOfPublication(s.message)
	for _, sub := range pub.Subscriptions {
		if !sub.Selector.Matches(subject) {
			groups = append(groups, RouteGroup{Target: sub.Object, Outcome: Skipped, Explanation: "The message does not pass the SELECTOR of this SUB."})
			continue
		}
		to := leg{name: route.Name{Queue: sub.Destination, Manager: sub.Manager}, routing: route.Anycast}
		groups = append(groups, s.branch(to, fmt.Sprintf("It is the DEST of SUB(%s).", sub.Object), failureUnder(pub.Rules, true))...)
	}
	for _, r := range s.path.Routes {
		g := s.routed(r.Clone())
		if g.Outcome == Refused && pub.Rules.Governed {
			failureUnder(pub.Rules, !r.Defaults.Temporary)(&g)
		}
		groups = append(groups, s.withStream(g)...)
	}
	for _, w := range pub.Withheld {
		groups = append(groups, RouteGroup{Target: w.Name, Outcome: Skipped, Explanation: "It gets no copy: " + w.Why + "."})
	}
	if len(groups) == 0 {
		return []RouteGroup{{Target: pub.Topic, Outcome: Skipped, Explanation: "It is a topic with no subscriber, so the put would be accepted and discarded."}}
	}
	return groups
}

// failureUnder says what a topic's rules make of a copy that cannot be put.
func failureUnder(rules *catalog.TopicRules, durable bool) func(*RouteGroup) {
	return func(g *RouteGroup) {
		g.Explanation += " "
		if rules.UsesDeadQueue {
			g.Explanation += "The copy would be a dead letter if a DEADQ can take it. If not: "
		}
		switch persistent, other := rules.Requires(true, durable), rules.Requires(false, durable); {
		case persistent && other:
			g.Explanation += "The publication would be refused."
		case persistent:
			g.Explanation += "A persistent publication would be refused, and a non-persistent one would go to the others."
		case other:
			g.Explanation += "A non-persistent publication would be refused, and a persistent one would go to the others."
		default:
			g.Outcome, g.Explanation = Skipped, g.Explanation+"The others would still get theirs."
		}
	}
}
