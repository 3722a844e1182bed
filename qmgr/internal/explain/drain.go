package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// Prospect says what will become of messages that a drain has yet to move.
type Prospect string

// The prospects.
const (
	// Moving messages leave with no help.
	Moving Prospect = "MOVING"
	// Waiting ones need another member or an application to do something.
	Waiting Prospect = "WAITING"
	// Stuck ones need an operator.
	Stuck Prospect = "STUCK"
)

// Remainder is some messages of one queue that a drain has yet to move, for one cause.
type Remainder struct {
	Queue    string
	Messages int
	Prospect Prospect
	Why      string
}

// Remainders accounts for every message on a draining queue manager. It reads counters only, and may release the lock.
func (v *View) Remainders() (all []Remainder) {
	if !v.Directory.Draining() {
		return nil
	}
	add := func(name string, messages int, prospect Prospect, why string) {
		if messages > 0 {
			all = append(all, Remainder{name, messages, prospect, why})
		}
	}
	// The lanes come first, so that a message which moves while the lock is released is found by what follows.
	onLanes := map[string]int{}
	for l := range v.Lanes.AllInSteps() {
		if l.Len() > 0 {
			prospect, why := v.laneProspect(l)
			add(l.TransmitQueue(), l.Len(), prospect, why)
			onLanes[l.TransmitQueue()] += l.Len()
		}
	}
	for q := range v.Queues.All() {
		if q.Depth() == 0 {
			continue
		}
		name, s := q.Definition.Name, q.Status()
		prospect, why := v.queueProspect(q)
		add(name, q.Depth()-q.Bound()-s.Unsettled-s.Staged, prospect, why)
		add(name, q.Bound(), Stuck, fmt.Sprintf("They are bound here by their message group; consume them, or unbind them with RELEASE CLUSQMGR('%s').", v.Name))
		add(name, s.Unsettled+s.Staged, Waiting, fmt.Sprintf("An application has yet to settle or commit them; see DISPLAY QSTATUS('%s') TYPE(HANDLE).", name))
	}
	for name, depth := range v.Lanes.Depths() {
		add(name, depth-onLanes[name], Waiting, "An application has yet to commit them; see DISPLAY CONN(*).")
	}
	slices.SortFunc(all, func(a, b Remainder) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Why, b.Why)) })
	return all
}

// drainingBacklog is Backlog during a drain, when neither the mode nor consumers decide.
func (v *View) drainingBacklog(q *queue.Queue) Diagnosis {
	prospect, why := v.queueProspect(q)
	if v.Redistribution.Eligible(q) == q.Bound() {
		prospect, why = Stuck, "They are bound here by their message group."
	}
	if prospect == Moving {
		return Diagnosis{Why: WhyMoving, Explanation: why}
	}
	return Diagnosis{Why: WhyDraining, Explanation: v.Name + " is draining. " + why, Advice: "See DISPLAY DRAINSTAT(*); RESUME QMGR ends the drain."}
}

// queueProspect is that of a queue's unbound messages that no application has.
func (v *View) queueProspect(q *queue.Queue) (Prospect, string) {
	r := v.Routes.RouteOf(q)
	set, _ := v.Routes.Takers(r, q, nil, 0)
	takers, progress := set.Indexes(), v.Redistribution.Progress(q)
	switch {
	case len(takers) == 0 && q.Claimed():
		return Waiting, "No other instance takes them, but a consumer here does."
	case len(takers) == 0:
		return Stuck, whyNoTaker(q, r)
	case progress.Sorted && !progress.Movable && v.Redistribution.Eligible(q) > q.Bound():
		return Stuck, "No other instance has a FILTER and a MAXMSGL that let them in; change those, or consume them here."
	}
	var names, obstacles []string
	for _, i := range takers {
		c := &r.Group.Candidates[i]
		if obstacle := v.obstacle(c); obstacle == "" {
			names = append(names, v.nameOf(c.Member))
		} else {
			obstacles = append(obstacles, obstacle)
		}
	}
	if len(names) > 0 {
		return Moving, "They are moving to " + Few(slices.Compact(names)) + "."
	}
	return Waiting, strings.Join(obstacles[:min(len(obstacles), 3)], " ")
}

func whyNoTaker(q *queue.Queue, r *route.Route) string {
	switch {
	case q.Dead() > 0:
		return "The queue holds dead letters; list and replay them with siding dlq."
	case len(r.Profiles) > len(r.Locals):
		return fmt.Sprintf("Every other instance is draining, PUT(DISABLED), an alias or outranked by one; see DISPLAY QCLUSTER('%s') ALL.", q.Definition.Name)
	case len(q.Definition.Clusters) == 0:
		return "The queue is in no cluster; consume them, or give it a CLUSTER and define it on another member too."
	}
	return "No other member has an instance of the queue; define one, or consume them here."
}

// obstacle says why a remote instance takes nothing now. One that has yet to be tried has none.
func (v *View) obstacle(c *cluster.Candidate) string {
	name := v.nameOf(c.Member)
	if s := v.Channels.Sender(c.Channel); s != nil && (s.Tier() != cluster.Available || !v.Channels.Online()) {
		d := v.diagnoseSender(s, name)
		return d.Explanation + " " + d.Advice
	}
	if l := v.Lanes.Find(route.InstanceOf(c)); l != nil && l.Refusal().Text != "" {
		return name + " says: " + l.Refusal().Text + "."
	}
	return ""
}

func (v *View) laneProspect(l *transmit.Lane) (Prospect, string) {
	d, prospect := v.diagnoseLane(l), Waiting
	switch d.Why {
	case WhySending:
		prospect = Moving
	case WhyUnresolved, WhyRemoved, WhyNoChannel, WhyDisabled:
		prospect = Stuck
	}
	to := l.Destination()
	return prospect, strings.TrimSpace(fmt.Sprintf("For %s: %s %s", route.Target{Queue: to.Queue, Manager: to.Manager}, d.Explanation, d.Advice))
}
