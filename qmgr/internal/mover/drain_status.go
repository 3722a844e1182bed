package mover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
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

// Remainders accounts for every message on a draining queue manager. It reads counters only.
func (m *Mover) Remainders() (all []Remainder) {
	if !m.Directory.Draining() {
		return nil
	}
	add := func(name string, messages int, prospect Prospect, why string) {
		if messages > 0 {
			all = append(all, Remainder{name, messages, prospect, why})
		}
	}
	for q := range m.Queues.All() {
		if q.Depth() == 0 {
			continue
		}
		name, s := q.Definition.Name, q.Status()
		prospect, why := m.queueProspect(q)
		add(name, q.Depth()-q.Bound()-s.Unsettled-s.Staged, prospect, why)
		add(name, q.Bound(), Stuck, fmt.Sprintf("They are bound here by their message group; consume them, or unbind them with RELEASE CLUSQMGR('%s').", m.Self.Name))
		add(name, s.Unsettled+s.Staged, Waiting, fmt.Sprintf("An application has yet to settle or commit them; see DISPLAY QSTATUS('%s') TYPE(HANDLE).", name))
	}
	uncommitted := map[string]int{}
	for _, l := range m.lanes {
		if l.Len() > 0 {
			prospect, why := l.prospect()
			add(l.transmit, l.Len(), prospect, why)
			uncommitted[l.transmit] -= l.Len()
		}
	}
	for transmit, depth := range m.depths {
		add(transmit, depth+uncommitted[transmit], Waiting, "An application has yet to commit them; see DISPLAY CONN(*).")
	}
	slices.SortFunc(all, func(a, b Remainder) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Why, b.Why)) })
	return all
}

// drainingBacklog is Backlog during a drain, when neither the mode nor consumers decide.
func (m *Mover) drainingBacklog(q *queue.Queue) Diagnosis {
	prospect, why := m.queueProspect(q)
	if m.stock(q) == q.Bound() {
		prospect, why = Stuck, "They are bound here by their message group."
	}
	if prospect == Moving {
		return Diagnosis{Why: WhyMoving, Explanation: why}
	}
	return Diagnosis{Why: WhyDraining, Explanation: m.Self.Name + " is draining. " + why, Advice: "See DISPLAY DRAINSTAT(*); RESUME QMGR ends the drain."}
}

// queueProspect is that of a queue's unbound messages that no application holds.
func (m *Mover) queueProspect(q *queue.Queue) (Prospect, string) {
	route := m.route(groupOf(&q.Definition.Queue))
	heirs := slices.Clone(m.heirsOf(route, nil, 0))
	r := m.redistributors[q]
	switch {
	case len(heirs) == 0 && q.Claimed():
		return Waiting, "No other instance takes them, but a consumer here does."
	case len(heirs) == 0:
		return Stuck, noHeir(q, route)
	case r != nil && r.scanned && len(r.movable) == 0 && r.fingerprint == route.fingerprint && r.scanner.Done() && r.scanner.DoneDelayed() && m.stock(q) > q.Bound():
		return Stuck, "No other instance has a FILTER and a MAXMSGL that let them in; change those, or consume them here."
	}
	var names, obstacles []string
	for _, i := range heirs {
		c := &route.group.Candidates[i]
		if obstacle := m.obstacle(c); obstacle == "" {
			names = append(names, m.nameOf(c.Member))
		} else {
			obstacles = append(obstacles, obstacle)
		}
	}
	if len(names) > 0 {
		return Moving, "They are moving to " + Few(slices.Compact(names)) + "."
	}
	return Waiting, strings.Join(obstacles[:min(len(obstacles), 3)], " ")
}

func noHeir(q *queue.Queue, route *Route) string {
	switch {
	case q.Dead() > 0:
		return "The queue holds dead letters; list and replay them with siding dlq."
	case len(route.instances) > len(route.Locals):
		return fmt.Sprintf("Every other instance is draining, PUT(DISABLED), an alias or outranked by one; see DISPLAY QCLUSTER('%s') ALL.", q.Definition.Name)
	case len(q.Definition.Clusters) == 0:
		return "The queue is in no cluster; consume them, or give it a CLUSTER and define it on another member too."
	}
	return "No other member has an instance of the queue; define one, or consume them here."
}

// obstacle says why a remote instance takes nothing now. One that has yet to be tried has none.
func (m *Mover) obstacle(c *cluster.Candidate) string {
	name := m.nameOf(c.Member)
	if s := m.senders[c.Channel]; s != nil && (s.tier() != cluster.Available || !m.online) {
		d := s.diagnose(name)
		return d.Explanation + " " + d.Advice
	}
	if l := m.lanes[laneKey{Member: c.Member, Queue: c.Queue}]; l != nil && l.problem != "" {
		return name + " says: " + l.problem + "."
	}
	return ""
}

func (l *lane) prospect() (Prospect, string) {
	d, prospect := l.diagnose(), Waiting
	switch d.Why {
	case WhySending:
		prospect = Moving
	case WhyUnresolved, WhyRemoved, WhyNoChannel, WhyDisabled:
		prospect = Stuck
	}
	destination, manager := l.destination()
	return prospect, strings.TrimSpace(fmt.Sprintf("For %s: %s %s", Target{Queue: destination, Manager: manager}, d.Explanation, d.Advice))
}
