package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// Fate is what would become of one copy of a message.
type Fate string

// The fates.
const (
	// Delivered means that nothing stands between it and its queue.
	Delivered Fate = "DELIVERED"
	// Sent means that nothing keeps it from another queue manager, where its queue is not known to exist.
	Sent Fate = "SENT"
	// Parked means that it would wait for its destination, and Held for a consumer.
	Parked Fate = "PARKED"
	Held   Fate = "HELD"
	// Refused fails the put. Skipped is for a multicast queue that would get no copy.
	Refused Fate = "REFUSED"
	Skipped Fate = "SKIPPED"
)

// RouteGroup explains where one copy of a message would go.
type RouteGroup struct {
	// Target names the group of instances. Mode and Binding are blank if a queue manager is named instead.
	Target, Mode, Binding string
	Outcome               Fate
	Explanation           string
	// Candidates has the survivors first, and then the others, the latest dropped first.
	Candidates []RouteCandidate
}

// RouteCandidate is a queue instance with a channel to it, and how it fared.
type RouteCandidate struct {
	Manager, Queue, Channel string
	Local                   bool
	// State is the channel's, and blank for a local instance.
	State peer.State
	// Step dropped it, unless it is blank. Value is what it had there, and Best what the step kept.
	Step        cluster.Step
	Value, Best string
	Weight      int
	// Share is a survivor's part of the choices, in percent.
	Share       float64
	Explanation string
}

// stepGroup is no part of the algorithm: a message group that is bound does not reach that.
const stepGroup cluster.Step = "group"

// supposition is a put that is not made, with the channels that are taken to be down.
type supposition struct {
	*View
	message *route.Message
	path    *route.Path
	down    map[string]bool
	// trail has the names that have led here, and groups counts the further puts that have been followed.
	trail  []leg
	groups *int
	// originalIsKept means that a divert on the way has only copied the message.
	originalIsKept bool
}

// Route says where a message put to a name would go if some members or channels were down. It changes nothing.
func (v *View) Route(name route.Name, routing route.Routing, message *route.Message, down []string) ([]RouteGroup, *reason.Error) {
	s := supposition{View: v, message: message, down: map[string]bool{}, groups: new(int)}
	for _, each := range down {
		known := false
		for sender := range v.Channels.Senders() {
			if sender.Name() == each || sender.Member() != nil && sender.Member().Name == each {
				s.down[sender.Name()], known = true, true
			}
		}
		if !known {
			return nil, reason.BadValue.Refuse("DOWN("+each+")", "it must be another member, or a channel that %s sends on", v.Name)
		}
	}
	groups, refusal := s.follow(leg{name, routing, true})
	if refusal == nil || refusal.Code != reason.UnknownObject || routing != route.AnyRouting || name.Manager != "" {
		return groups, refusal
	}
	// Wildcards do not make a name a topic, but whoever asks about one that they match means that.
	if path, _ := v.Routes.NewHandle(name, route.Multicast).Resolve(); path == nil || len(path.Routes)+len(path.Publication.Subscriptions)+len(path.Publication.Withheld) == 0 {
		return nil, refusal
	}
	groups, refusal = s.follow(leg{name, route.Multicast, true})
	for i := range groups {
		groups[i].Explanation += " That is if its producer says that it is a topic, since no TOPIC does."
	}
	return groups, refusal
}

func (s supposition) routed(r *route.Route) RouteGroup {
	subject := s.path.Subject(r, s.message)
	r.Consider(subject)
	binding := s.path.BindsBy(r)
	g := RouteGroup{Target: r.Target.String(), Mode: r.Policy.Mode.String(), Binding: string(binding)}
	e := s.explain(r)
	how := map[cluster.Binding]string{cluster.BindOpen: "handle", cluster.BindNotFixed: "message", cluster.BindGroup: "message or group"}[binding]
	if to, group := s.Routes.LookUpGroup(r, r.GroupKey(s.message.Group), subject); group == route.Bound && binding == cluster.BindGroup {
		e, how = s.explainBound(r, to.Instance), ""
	}
	g.Candidates = s.describe(r, e, subject)
	switch {
	case e.Held:
		g.Outcome, g.Explanation = Held, "No consumer that can be reached wants it, so it would wait on the transmission queue for one."
	case len(e.Survivors) == 0 && r.Defaults.Multicast && r.FiltersOut():
		g.Outcome, g.Explanation = Skipped, "The message does not pass its selector or FILTER, so this queue would get no copy."
	case len(e.Survivors) == 0 && r.Defaults.Multicast:
		g.Outcome, g.Explanation = Skipped, "No instance is eligible, so this queue would get no copy."
	case len(e.Survivors) == 0 && r.DiscardsUnrouted():
		g.Outcome, g.Explanation = Skipped, "No queue has a FILTER that it passes. The address is NOROUTE(DISCARD), so the put would be accepted."
	case len(e.Survivors) == 0:
		g.Outcome, g.Explanation = Refused, s.Routes.Ineligible(r).Text+"."
	default:
		g.Outcome, g.Explanation = s.fate(r, e.Survivors)
		if how == "" {
			g.Explanation += " Its group is bound there."
		} else if len(e.Survivors) > 1 {
			g.Explanation += " The choice is made for each " + how + "."
		}
	}
	return g
}

func (s supposition) explain(r *route.Route) cluster.Explanation {
	for i := range r.Group.Candidates {
		if c := &r.Group.Candidates[i]; !c.Local && s.down[c.Channel] {
			c.State, c.Wanted = min(c.State, cluster.Retrying), false
		}
	}
	return s.Routes.Workload.Explain(&r.Group)
}

// explainBound explains a message that is bound to an instance, for which only the channel is still to choose.
func (s supposition) explainBound(r *route.Route, at route.Instance) cluster.Explanation {
	g := cluster.Group{Candidates: slices.Clone(r.Group.Candidates)}
	for i := range g.Candidates {
		g.Candidates[i].Unfit, g.Candidates[i].PutDisabled = !r.Is(i, at), false
	}
	e := s.Routes.Workload.Explain(&g)
	for i, d := range e.Drops {
		if !r.Is(d.Candidate, at) {
			e.Drops[i].Step = stepGroup
		}
	}
	return e
}

// fixed explains a put whose queue manager is named, by itself or by an alias.
func (s supposition) fixed(to route.Destination) RouteGroup {
	queueName, manager, _ := strings.Cut(to.Queue, "@")
	r := &route.Route{}
	switch sender := s.Channels.SenderFrom(to.Via); {
	case to.Via == "":
		r.Group = s.Routes.ChannelsTo(to.Instance)
	case sender == nil:
		return RouteGroup{Target: to.Queue, Outcome: Parked, Explanation: "It would wait on " + to.Via + ", which no channel sends from."}
	default:
		r.Group.Candidates = []cluster.Candidate{{Channel: sender.Name(), State: sender.Tier(), Weight: route.DefaultWeight}}
		if !sender.MayStart() {
			r.Group.Candidates[0].State = cluster.Stopped
		}
	}
	for i := range r.Group.Candidates {
		r.Group.Candidates[i].Queue, r.Profiles = queueName, append(r.Profiles, route.Profile{})
	}
	g := RouteGroup{Target: queueName + "@" + cmp.Or(manager, s.nameOf(to.Member))}
	e := s.explain(r)
	if len(e.Survivors) == 0 {
		g.Outcome, g.Explanation = Parked, "Its queue manager has no receiver, so it would wait on the transmission queue."
		return g
	}
	g.Candidates = s.describe(r, e, nil)
	g.Outcome, g.Explanation = s.fate(r, e.Survivors)
	if to.Via != "" {
		g.Candidates[0].Manager = manager
	}
	if to.Via != "" || manager != "" || !s.advertises(to.Member, queueName) {
		if g.Outcome == Delivered {
			g.Outcome = Sent
		}
		g.Explanation += fmt.Sprintf(" The queue %s is not known there: it arrives if %s has one that is in no cluster of %s, and otherwise becomes a dead letter.",
			queueName, cmp.Or(manager, s.nameOf(to.Member)), s.Name)
	}
	if to.Defaults.PutDisabled {
		g.Outcome, g.Explanation = Refused, "The queue is PUT(DISABLED)."
	}
	g.Explanation += " Its queue manager is named, so no other instance is considered."
	return g
}

// advertises reports whether a member is known to have a queue of that name, or one at that address.
func (v *View) advertises(member cluster.QMID, name string) bool {
	for _, r := range v.Directory.Of(member) {
		for _, q := range r.Queues {
			if q.Name == name || q.Address == name {
				return true
			}
		}
	}
	return member == v.Self // a name of its own has been resolved already
}

// fate says what would become of a message that one of the survivors was chosen for.
func (s supposition) fate(r *route.Route, survivors []int) (Fate, string) {
	fate, troubles := Delivered, []string(nil)
	for _, i := range survivors {
		c := &r.Group.Candidates[i]
		l := s.Lanes.Find(route.InstanceOf(c))
		switch {
		case c.Local:
			if refusal := s.Queues.Get(c.Queue).Check(0); refusal != nil {
				return Refused, "On " + s.Name + ", " + refusal.Text + "."
			}
		case s.Channels.Isolated():
			fate, troubles = Parked, []string{s.Name + " is isolated"}
		case c.State != cluster.Available:
			fate, troubles = Parked, append(troubles, fmt.Sprintf("%s is %v", c.Channel, c.State))
		case l != nil && l.Len() > 0 && (l.Refusal().Text != "" || l.GetDisabled()):
			fate, troubles = Parked, append(troubles, fmt.Sprintf("earlier messages for %s are held up, as DISPLAY XMITSTAT('%s') shows", s.nameOf(c.Member), c.Channel))
		}
	}
	to := "to " + Few(s.hosts(r, survivors))
	if c := &r.Group.Candidates[survivors[0]]; c.Member == "" {
		to = "over " + c.Channel
	} else if len(s.hosts(r, survivors)) > 1 {
		to = "to one of " + Few(s.hosts(r, survivors))
	}
	if fate == Parked {
		return fate, fmt.Sprintf("It would be routed %s, but wait on the transmission queue: %s.", to, Few(troubles))
	}
	return fate, "It would go " + to + "."
}
