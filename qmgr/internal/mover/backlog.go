package mover

import (
	"fmt"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

// Backlog says why a local queue's ready messages are still there. Its Why is blank if it has none.
func (m *Mover) Backlog(q *queue.Queue) Diagnosis {
	name := q.Definition.Name
	switch {
	case q.Ready() == 0:
		return Diagnosis{}
	case m.Directory.Draining():
		return m.drainingBacklog(q)
	case q.Definition.GetDisabled && m.redistributors[q] == nil:
		d := Diagnosis{Why: WhyDisabled, Explanation: "It is GET(DISABLED).", Advice: "Enable gets."}
		d.Run(m.Self.Name, "ALTER QLOCAL('%s') GET(ENABLED)", name)
		return d
	case q.Claimed() || !q.Unwanted():
		return Diagnosis{Why: WhyConsuming, Explanation: "It has a consumer here, and what that may want is not redistributed."}
	}
	d, here := m.staying(q), "It has no consumer here."
	if selectors := q.Demand().Selectors; len(selectors) > 0 {
		here = fmt.Sprintf("Its consumers here select only %s, which none of the messages matches.", fewSelectors(selectors))
		if d.Why == WhyAlone || d.Why == WhyNoConsumer || len(d.Members) == 0 && (d.Why == WhyMode || d.Why == WhyNoDelay) {
			d.Why, d.Advice = WhySelector, m.compareFirst(q)
		}
	}
	d.Explanation = here + " " + d.Explanation
	return d
}

// staying says why the messages that no local consumer wants do not move to another instance.
func (m *Mover) staying(q *queue.Queue) Diagnosis {
	r := m.route(groupOf(&q.Definition.Queue)).copyFor()
	others := r.where(func(c *cluster.Candidate, in *instance) bool {
		return in.Kind == cluster.LocalQueue && (!c.Local || c.Queue != q.Definition.Name)
	})
	consumed := slices.DeleteFunc(slices.Clone(others), func(i int) bool { return !r.instances[i].want.any() })
	if len(others) == 0 {
		return Diagnosis{Why: WhyAlone, Explanation: "There is no other instance.", Advice: "Start a consumer."}
	}
	if !m.Catalog.PolicyOf(q.Definition).Redistributes() {
		return m.turnedOff(q, r, others, consumed)
	}
	for i := range r.group.Candidates {
		r.group.Candidates[i].Wanted = slices.Contains(consumed, i)
	}
	takers, worker := m.router.Takers(nil, &r.group), m.redistributors[q]
	if dropped, _ := m.outranked(r, consumed); len(takers) == 0 && len(consumed) > len(dropped) {
		hosts := m.hosts(r, consumed)
		return Diagnosis{Why: WhyRefused, Members: hosts, Explanation: "The instances with consumers, on " + Few(hosts) + ", take no puts now.", Advice: "DISPLAY ROUTE says why."}
	}
	d := Diagnosis{Why: WhyMoving, Members: m.hosts(r, takers)}
	hosts := Few(d.Members)
	switch {
	case len(takers) == 0:
		return m.unwanted(r, m.compareFirst(q))
	case worker != nil && len(worker.movable) > 0 && !slices.ContainsFunc(takers, func(i int) bool { return m.mayHaveRoom(&r.group.Candidates[i]) }):
		d.Why, d.Explanation = WhyFull, "There is no room for more on "+hosts+"."
		d.Advice = "They move as the consumers there catch up."
	case worker == nil || len(worker.movable) > 0 || worker.fingerprint != r.fingerprint || !worker.scanner.Done():
		d.Explanation = "Its messages are moving to " + hosts + "."
	case len(worker.timers) > 0:
		d.Why = WhyDelay
		d.Explanation = fmt.Sprintf("Its messages wait out REDISTDL; the next moves to %s in %v.", hosts, max(0, time.Until(worker.timers[0].due)).Round(time.Second))
	case slices.ContainsFunc(takers, func(i int) bool { return r.instances[i].want.all && r.instances[i].filter == nil }):
		d.Why, d.Explanation = WhyBound, "There are consumers on "+hosts+", but its messages are bound to it by their groups, or too large for them."
		d.Advice = "Start a consumer here."
	default:
		return m.unwanted(r, m.compareFirst(q))
	}
	return d
}

// turnedOff describes a queue whose settings do not redistribute. It has Members and Commands only if others have consumers.
func (m *Mover) turnedOff(q *queue.Queue, r *Route, others, consumed []int) Diagnosis {
	mode := m.Catalog.PolicyOf(q.Definition).Mode
	d := Diagnosis{Why: WhyNoDelay, Members: m.hosts(r, consumed), Explanation: "REDISTDL is NEVER, so nothing is redistributed", Advice: "Start a consumer here"}
	if !mode.Redistributes() {
		d.Why, d.Explanation = WhyMode, fmt.Sprintf("CLWLMODE(%v) does not redistribute", mode)
	}
	if len(consumed) > 0 {
		d.Explanation += ", although there are consumers on " + Few(d.Members)
		d.Advice += ", or turn redistribution on"
		settings := ""
		if !mode.Redistributes() {
			settings = fmt.Sprintf(" CLWLMODE(%v)", map[cluster.Mode]cluster.Mode{cluster.Strict: cluster.OnDemand, cluster.Off: cluster.OffWithRedistribution}[mode])
		}
		d.Run(m.Self.Name, "ALTER QLOCAL('%s')%s REDISTDL(0)", q.Definition.Name, settings)
		// The other instances change with it, so that the modes still agree.
		for _, i := range others {
			if in := &r.instances[i]; settings != "" && in.Mode == mode {
				d.Run(m.nameOf(r.group.Candidates[i].Member), "ALTER QLOCAL('%s')%s REDISTDL(0)", in.Name, settings)
			}
		}
	}
	d.Explanation, d.Advice = d.Explanation+".", d.Advice+"."
	return d
}

// mayHaveRoom is false for a taker that has said that it has none.
func (m *Mover) mayHaveRoom(c *cluster.Candidate) bool {
	if c.Local {
		return m.Queues.Get(c.Queue).Spare() > 0
	}
	l := m.lanes[laneKey{Member: c.Member, Queue: c.Queue}]
	if l == nil {
		return true
	}
	takes, known := l.TakesMoved()
	return (takes || !known || l.InDoubt() > 0) && !time.Now().Before(l.backOffUntil)
}

func (m *Mover) compareFirst(q *queue.Queue) string {
	return m.compareAdvice(q.Definition.Name, "--count 1")
}
