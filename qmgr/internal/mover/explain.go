package mover

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// Fate is what would become of one copy of a message.
type Fate string

// The fates.
const (
	// Delivered means that nothing stands between it and its queue.
	Delivered Fate = "DELIVERED"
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
	State State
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
	*Mover
	message *Message
	path    *Path
	down    map[string]bool
}

// Explain says where a message put to a name would go if some members or channels were down. It changes nothing.
func (m *Mover) Explain(name, manager string, message *Message, down []string) ([]RouteGroup, *reason.Error) {
	path, refusal := m.Resolve(name, manager)
	if refusal != nil {
		return nil, refusal
	}
	s := supposition{m, message, path, map[string]bool{}}
	for _, each := range down {
		known := false
		for _, sender := range m.senders {
			if sender.name == each || sender.record != nil && sender.record.Name == each {
				s.down[sender.name], known = true, true
			}
		}
		if !known {
			return nil, reason.BadValue.Refuse("DOWN("+each+")", "it must be another member, or a channel that %s sends on", m.Self.Name)
		}
	}
	if len(path.Routes) == 0 {
		return []RouteGroup{s.fixed(path.fixed)}, nil
	}
	var groups []RouteGroup
	for _, r := range path.Routes {
		groups = append(groups, s.routed(r.copyFor()))
	}
	return groups, nil
}

// Advertised yields an instance for each name that other members advertise.
func (m *Mover) Advertised(yield func(*cluster.Queue) bool) {
	m.remote("") // fills the index
	for _, instances := range m.advertised {
		if !yield(&instances[0].queue) {
			return
		}
	}
}

func (s supposition) routed(r *Route) RouteGroup {
	subject := queue.Subject(s.message.ref(cmp.Or(s.path.alias, &r.Defaults)), s.message.Data, r.Defaults.BoundTo())
	r.consider(subject)
	binding := r.binding(s.path.alias)
	g := RouteGroup{Target: r.Target.String(), Mode: r.policy.Mode.String(), Binding: string(binding)}
	e := s.explain(r)
	how := map[cluster.Binding]string{cluster.BindOpen: "handle", cluster.BindNotFixed: "message", cluster.BindGroup: "message or group"}[binding]
	if bound := s.groups[groupKey(r.Target, s.message.Group)]; bound != nil && binding == cluster.BindGroup {
		if to, _, fits := s.boundTo(r, bound.Instance, subject); fits {
			e, how = s.confine(r, to.Instance), ""
		}
	}
	g.Candidates = s.describe(r, e, subject)
	switch {
	case e.Held:
		g.Outcome, g.Explanation = Held, "No consumer that can be reached wants it, so it would wait on the transmission queue for one."
	case len(e.Survivors) == 0 && r.Defaults.Multicast:
		g.Outcome, g.Explanation = Skipped, "No instance is eligible, so this queue would get no copy."
	case len(e.Survivors) == 0:
		g.Outcome, g.Explanation = Refused, s.ineligible(r).Text+"."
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

func (s supposition) explain(r *Route) cluster.Explanation {
	for i := range r.group.Candidates {
		if c := &r.group.Candidates[i]; !c.Local && s.down[c.Channel] {
			c.State, c.Wanted = min(c.State, cluster.Retrying), false
		}
	}
	return s.router.Explain(&r.group)
}

// confine explains a message that is bound to an instance, for which only the channel is still to choose.
func (s supposition) confine(r *Route, at Instance) cluster.Explanation {
	g := cluster.Group{Candidates: slices.Clone(r.group.Candidates)}
	for i := range g.Candidates {
		g.Candidates[i].Unfit, g.Candidates[i].PutDisabled = !r.is(i, at), false
	}
	e := s.router.Explain(&g)
	for i, d := range e.Drops {
		if !r.is(d.Candidate, at) {
			e.Drops[i].Step = stepGroup
		}
	}
	return e
}

// fixed explains a put whose queue manager is named, by itself or by an alias.
func (s supposition) fixed(to Destination) RouteGroup {
	queueName, manager, _ := strings.Cut(to.Queue, "@")
	r := &Route{}
	switch sender := s.senderFrom(to.Via); {
	case to.Member == s.self:
		r.group.Candidates = []cluster.Candidate{s.localCandidate(nil)}
	case to.Via == "":
		r.group = s.channelsTo(to.Instance)
	case sender == nil:
		return RouteGroup{Target: to.Queue, Outcome: Parked, Explanation: "It would wait on " + to.Via + ", which no channel sends from."}
	default:
		r.group.Candidates = []cluster.Candidate{{Channel: sender.name, State: sender.tier(), Weight: defaultWeight}}
		if !sender.mayStart() {
			r.group.Candidates[0].State = cluster.Stopped
		}
	}
	for i := range r.group.Candidates {
		r.group.Candidates[i].Queue, r.instances = queueName, append(r.instances, instance{})
	}
	g := RouteGroup{Target: queueName + "@" + cmp.Or(manager, s.nameOf(to.Member))}
	e := s.explain(r)
	if len(e.Survivors) == 0 {
		g.Outcome, g.Explanation = Parked, "Its queue manager has no receiver, so it would wait on the transmission queue."
		return g
	}
	g.Candidates = s.describe(r, e, nil)
	if g.Outcome, g.Explanation = s.fate(r, e.Survivors); to.Via != "" {
		g.Candidates[0].Manager = manager
	}
	if to.Defaults.PutDisabled {
		g.Outcome, g.Explanation = Refused, "The queue is PUT(DISABLED)."
	}
	g.Explanation += " Its queue manager is named, so no other instance is considered."
	return g
}

// fate says what would become of a message that one of the survivors was chosen for.
func (s supposition) fate(r *Route, survivors []int) (Fate, string) {
	fate, troubles := Delivered, []string(nil)
	for _, i := range survivors {
		c := &r.group.Candidates[i]
		l := s.lanes[laneKey{Member: c.Member, Queue: c.Queue}]
		switch {
		case c.Local:
			if refusal := s.Queues.Get(c.Queue).Check(0); refusal != nil {
				return Refused, "On " + s.Self.Name + ", " + refusal.Text + "."
			}
		case s.Isolated:
			fate, troubles = Parked, []string{s.Self.Name + " is isolated"}
		case c.State != cluster.Available:
			fate, troubles = Parked, append(troubles, fmt.Sprintf("%s is %v", c.Channel, c.State))
		case l != nil && l.Len() > 0 && (l.problem != "" || l.getDisabled()):
			fate, troubles = Parked, append(troubles, fmt.Sprintf("earlier messages for %s are held up, as DISPLAY XMITSTAT('%s') shows", s.nameOf(c.Member), c.Channel))
		}
	}
	to := "to " + Few(s.hosts(r, survivors))
	if c := &r.group.Candidates[survivors[0]]; c.Member == "" {
		to = "over " + c.Channel
	} else if len(s.hosts(r, survivors)) > 1 {
		to = "to one of " + Few(s.hosts(r, survivors))
	}
	if fate == Parked {
		return fate, fmt.Sprintf("It would be routed %s, but wait on the transmission queue: %s.", to, Few(troubles))
	}
	return fate, "It would go " + to + "."
}

func (s supposition) describe(r *Route, e cluster.Explanation, subject *selector.Subject) (all []RouteCandidate) {
	name := func(i int) RouteCandidate {
		c := &r.group.Candidates[i]
		rc := RouteCandidate{Manager: s.nameOf(c.Member), Queue: c.Queue, Local: c.Local, Weight: int(c.Weight)}
		if sender := s.senders[c.Channel]; sender != nil && !c.Local {
			if rc.Channel, rc.State = c.Channel, sender.state(); s.down[c.Channel] && rc.State != Stopped {
				rc.State = Retrying
			}
		}
		return rc
	}
	total := 0
	for _, i := range e.Survivors {
		total += int(r.group.Candidates[i].Weight)
	}
	for _, i := range e.Survivors {
		rc := name(i)
		rc.Share, rc.Explanation = 100*float64(rc.Weight)/float64(total), "It alone passes every step."
		if len(e.Survivors) > 1 {
			rc.Explanation = fmt.Sprintf("It passes every step, and has %d of the %d that the weights come to.", rc.Weight, total)
		}
		all = append(all, rc)
	}
	for _, d := range slices.Backward(e.Drops) {
		rc := name(d.Candidate)
		rc.Step = d.Step
		rc.Value, rc.Best, rc.Explanation = s.compared(r, d, subject)
		all = append(all, rc)
	}
	return all
}

// compared puts into words what a step held against a candidate.
func (s supposition) compared(r *Route, d cluster.Drop, subject *selector.Subject) (value, best, explanation string) {
	c, in := &r.group.Candidates[d.Candidate], &r.instances[d.Candidate]
	value, best = strconv.Itoa(d.Value), strconv.Itoa(d.Best)
	switch d.Step {
	case stepGroup:
		return "unbound", "bound", "The message's group is bound to another instance."
	case cluster.StepEligible:
		value, explanation = ineligibility(c, in)
		return value, "eligible", explanation
	case cluster.StepUseQueue:
		if r.group.Mode == cluster.Off || r.group.Mode == cluster.OffWithRedistribution {
			return "remote", "local", fmt.Sprintf("CLWLMODE(%v) never forwards a put.", r.group.Mode)
		}
		return "remote", "local", "CLWLUSEQ is LOCAL, so the instance on " + s.Self.Name + " is used alone."
	case cluster.StepChannelRank, cluster.StepQueueRank:
		return value, best, fmt.Sprintf("Its %s is %s and the highest is %s. Rank holds even while that one is down.", d.Step, value, best)
	case cluster.StepDemand:
		value, explanation = s.undemanded(r, d.Candidate, subject)
		return value, "consumer", explanation
	case cluster.StepSuspension:
		return "suspended", "not suspended", "Its queue manager is suspended, and another is not."
	case cluster.StepChannelState:
		value, best = cluster.Tier(d.Value).String(), cluster.Tier(d.Best).String()
		return value, best, fmt.Sprintf("Its channel is %s, and another is %s.", value, best)
	case cluster.StepNetPriority:
		return value, best, fmt.Sprintf("Its NETPRTY is %s, and another channel to the same queue manager has %s.", value, best)
	case cluster.StepRecentlyUsed:
		return value, best, fmt.Sprintf("CLWLMRUC is %d, and that many channels are heavier, or as heavy and more recently used.", r.group.MaxChannels)
	}
	return value, best, fmt.Sprintf("Its %s is %s and the highest is %s.", d.Step, value, best)
}

func ineligibility(c *cluster.Candidate, in *instance) (value, explanation string) {
	switch {
	case c.PutDisabled:
		return "put disabled", "It is PUT(DISABLED)."
	case c.Unfit:
		return "filtered out", "The message does not pass its FILTER, " + fewSelectors([]string{in.Filter}) + "."
	case c.Draining:
		return "draining", "Its queue manager is draining, and another is not. RESUME QMGR there ends that."
	}
	return "avoided", "It has just refused a message, so others are tried first."
}

func (s supposition) undemanded(r *Route, i int, subject *selector.Subject) (value, explanation string) {
	switch c, w := &r.group.Candidates[i], r.instances[i].want; {
	case !c.Local && (s.down[c.Channel] || s.demandOver(c.Channel) == nil):
		return "unreachable", "Its channel is not running, so its consumers do not count."
	case w.any() && !w.matches(subject):
		return "no match", "Its consumers select only " + fewSelectors(r.selectorsOf([]int{i})) + "."
	}
	return "no consumer", "It has no consumer."
}
