package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// readyBacklog says why a local queue's ready messages are still there. Its Why is blank if it has none.
func (v *View) readyBacklog(q *queue.Queue) Diagnosis {
	name := q.Definition.Name
	switch {
	case q.Ready() == 0:
		return Diagnosis{}
	case v.Directory.Draining():
		return v.drainingBacklog(q)
	case q.Definition.GetDisabled && !v.Redistribution.Progress(q).Active:
		d := Diagnosis{Why: WhyDisabled, Explanation: "It is GET(DISABLED).", Advice: "Enable gets."}
		d.Run(v.Name, "ALTER QLOCAL('%s') GET(ENABLED)", name)
		return d
	case q.Claimed() || !q.Unwanted():
		return Diagnosis{Why: WhyConsuming, Explanation: "It has a consumer here, and what that may want is not redistributed."}
	}
	d, here := v.whyNotRedistributed(q), "It has no consumer here."
	if selectors := q.Demand().Selectors; len(selectors) > 0 {
		here = fmt.Sprintf("Its consumers here select only %s, which none of the messages matches.", fewSelectors(selectors))
		if d.Why == WhyAlone || d.Why == WhyNoConsumer || len(d.Members) == 0 && (d.Why == WhyMode || d.Why == WhyNoDelay) {
			d.Why, d.Advice = WhySelector, v.selectorAdviceFor(q)
		}
	}
	d.Explanation = here + " " + d.Explanation
	return d
}

// whyNotRedistributed says why the messages that no local consumer wants do not move to another instance.
func (v *View) whyNotRedistributed(q *queue.Queue) Diagnosis {
	r := v.Routes.RouteOf(q).Clone()
	others := where(r, func(c *cluster.Candidate, profile *route.Profile) bool {
		return profile.Queue.Kind == cluster.LocalQueue && (!c.Local || c.Queue != q.Definition.Name)
	})
	consumed := slices.DeleteFunc(slices.Clone(others), func(i int) bool { return !r.Profiles[i].Demand.Any() })
	if len(others) == 0 {
		return Diagnosis{Why: WhyAlone, Explanation: "There is no other instance.", Advice: "Start a consumer."}
	}
	if !v.Catalog.PolicyOf(q.Definition).Redistributes() {
		return v.redistributionOff(q, r, others, consumed)
	}
	for i := range r.Group.Candidates {
		r.Group.Candidates[i].Wanted = slices.Contains(consumed, i)
	}
	takers, progress := v.Routes.Workload.Takers(nil, &r.Group), v.Redistribution.Progress(q)
	if dropped, _ := v.outranked(r, consumed); len(takers) == 0 && len(consumed) > len(dropped) {
		hosts := v.hosts(r, consumed)
		return Diagnosis{Why: WhyRefused, Members: hosts, Explanation: "The instances with consumers, on " + Few(hosts) + ", take no puts now.", Advice: "DISPLAY ROUTE says why."}
	}
	d := Diagnosis{Why: WhyMoving, Members: v.hosts(r, takers)}
	hosts := Few(d.Members)
	switch {
	case len(takers) == 0:
		return v.whyUnwanted(r, v.selectorAdviceFor(q))
	case progress.Movable && !slices.ContainsFunc(takers, func(i int) bool { return v.mayHaveRoom(&r.Group.Candidates[i]) }):
		d.Why, d.Explanation = WhyFull, "There is no room for more on "+hosts+"."
		d.Advice = "They move as the consumers there catch up."
	case progress.Movable || !progress.Scanned:
		d.Explanation = "Its messages are moving to " + hosts + "."
	case !progress.NextDue.IsZero():
		d.Why = WhyDelay
		d.Explanation = fmt.Sprintf("Its messages wait out REDISTDL; the next moves to %s in %v.", hosts, max(0, time.Until(progress.NextDue)).Round(time.Second))
	case slices.ContainsFunc(takers, func(i int) bool { return r.Profiles[i].Demand.All && r.Profiles[i].Filter == nil }):
		d.Why, d.Explanation = WhyBound, "There are consumers on "+hosts+", but its messages are bound to it by their groups, or too large for them."+
			" A group moves only if it was bound here, none of it has been delivered, all of it is due, and it has at most MAXUMSGS messages."
		d.Advice = "Start a consumer here."
	default:
		return v.whyUnwanted(r, v.selectorAdviceFor(q))
	}
	return d
}

// redistributionOff describes a queue whose settings do not redistribute. It has Members and Commands only if others have consumers.
func (v *View) redistributionOff(q *queue.Queue, r *route.Route, others, consumed []int) Diagnosis {
	mode := v.Catalog.PolicyOf(q.Definition).Mode
	d := Diagnosis{Why: WhyNoDelay, Members: v.hosts(r, consumed), Explanation: "REDISTDL is NEVER, so nothing is redistributed", Advice: "Start a consumer here"}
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
		d.Run(v.Name, "ALTER QLOCAL('%s')%s REDISTDL(0)", q.Definition.Name, settings)
		// The other instances change with it, so that the modes still agree.
		for _, i := range others {
			if profile := &r.Profiles[i]; settings != "" && profile.Queue.Mode == mode {
				d.Run(v.nameOf(r.Group.Candidates[i].Member), "ALTER QLOCAL('%s')%s REDISTDL(0)", profile.Queue.Name, settings)
			}
		}
	}
	d.Explanation, d.Advice = d.Explanation+".", d.Advice+"."
	return d
}

// mayHaveRoom is false for a taker that has said that it has none.
func (v *View) mayHaveRoom(c *cluster.Candidate) bool {
	if c.Local {
		return v.Queues.Get(c.Queue).RoomToMoveIn() > 0
	}
	l := v.Lanes.Find(route.InstanceOf(c))
	return l == nil || l.MayHaveRoom()
}

func (v *View) selectorAdviceFor(q *queue.Queue) string {
	return v.selectorAdvice(q.Definition.Name, "--count 1")
}
