package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// hosts names the queue managers of some of a route's candidates, each once.
func (v *View) hosts(r *route.Route, candidates []int) (names []string) {
	for _, i := range candidates {
		names = append(names, v.nameOf(r.Group.Candidates[i].Member))
	}
	return slices.Compact(names) // candidates are in the order of these names
}

// where returns the indexes of a route's candidates that pass a test.
func where(r *route.Route, passes func(*cluster.Candidate, *route.Profile) bool) (found []int) {
	for i := range r.Profiles {
		if passes(&r.Group.Candidates[i], &r.Profiles[i]) {
			found = append(found, i)
		}
	}
	return found
}

// selectorsOf returns those of some candidates' consumers.
func selectorsOf(r *route.Route, candidates []int) (texts []string) {
	for _, i := range candidates {
		texts = append(texts, slices.Sorted(r.Profiles[i].Demand.Selectors.All())...)
	}
	return texts
}

// outranked returns those of some candidates that the rank steps drop, and one that the steps keep.
func (v *View) outranked(r *route.Route, among []int) (dropped []int, top *cluster.Candidate) {
	g := r.Clone().Group
	g.Mode, g.UseLocal = cluster.Strict, false
	e := v.Routes.Workload.Explain(&g)
	for _, d := range e.Drops {
		if (d.Step == cluster.StepChannelRank || d.Step == cluster.StepQueueRank) && slices.Contains(among, d.Candidate) {
			dropped = append(dropped, d.Candidate)
		}
	}
	slices.Sort(dropped)
	if len(dropped) > 0 {
		top = &g.Candidates[e.Survivors[0]]
	}
	return dropped, top
}

// diagnoseRank says that the top candidate outranks the dropped ones, with the commands that bring them level.
// The top one may be down, so it is their ranks that change.
func (v *View) diagnoseRank(r *route.Route, dropped []int, top *cluster.Candidate) Diagnosis {
	low, name := &r.Group.Candidates[dropped[0]], v.nameOf(top.Member)
	step, high, less := cluster.StepChannelRank, top.ChannelRank, low.ChannelRank
	if high == less {
		step, high, less = cluster.StepQueueRank, top.QueueRank, low.QueueRank
	}
	others := v.hosts(r, dropped)
	d := Diagnosis{
		Why: WhyRank, Members: slices.Concat([]string{name}, others),
		Explanation: fmt.Sprintf("%s outranks %s (%s %d against %d)", name, Few(others), step, high, less),
	}
	for _, i := range dropped {
		c, profile := &r.Group.Candidates[i], &r.Profiles[i]
		if c.ChannelRank != top.ChannelRank && c.Channel != "" {
			d.Run(v.nameOf(c.Member), "ALTER CHANNEL('%s') CHLTYPE(CLUSRCVR) CLWLRANK(%d)", c.Channel, top.ChannelRank)
		}
		if c.QueueRank != top.QueueRank {
			d.Run(v.nameOf(c.Member), "ALTER %s('%s') CLWLRANK(%d)", NounOf(&profile.Queue), profile.Queue.Name, top.QueueRank)
		}
	}
	return d
}

// whyUnwanted says why no consumer elsewhere gets a route's messages.
func (v *View) whyUnwanted(r *route.Route, selectorAdvice string) Diagnosis {
	consumed := where(r, func(c *cluster.Candidate, profile *route.Profile) bool {
		return !c.Local && !c.PutDisabled && profile.Demand.Any()
	})
	dropped, top := v.outranked(r, consumed)
	switch {
	case len(consumed) > len(dropped):
		consumed = slices.DeleteFunc(consumed, func(i int) bool { return slices.Contains(dropped, i) })
		d := Diagnosis{Why: WhySelector, Members: v.hosts(r, consumed), Advice: selectorAdvice}
		if selectors := selectorsOf(r, consumed); len(selectors) > 0 {
			d.Explanation = fmt.Sprintf("The consumers on %s select only %s, which none of them matches.", Few(d.Members), fewSelectors(selectors))
		} else {
			d.Explanation = fmt.Sprintf("There are consumers on %s, but the messages do not pass the FILTER there.", Few(d.Members))
		}
		return d
	case len(dropped) > 0:
		d := v.diagnoseRank(r, dropped, top)
		d.Explanation += ", and only the outranked have consumers."
		d.Advice = "Start a consumer on " + d.Members[0] + ", or give the others its rank."
		return d
	}
	hosts := v.hosts(r, where(r, func(c *cluster.Candidate, _ *route.Profile) bool { return !c.Local }))
	d := Diagnosis{Why: WhyNoConsumer, Members: hosts, Explanation: "No consumer is known on " + Few(hosts) + ".", Advice: "Start a consumer on one of those."}
	if len(r.Group.Candidates) == 0 {
		d.Explanation, d.Advice = "No member hosts "+r.Target.String()+" any more.", "Define it again, in the cluster."
	} else if len(hosts) == 0 {
		d.Explanation, d.Advice = "Only this queue manager hosts "+r.Target.String()+", and no consumer of its queues wants them.", "Start a consumer."
	}
	if down := where(r, func(c *cluster.Candidate, _ *route.Profile) bool { return !c.Local && c.State != cluster.Available }); len(down) > 0 {
		d.Explanation += " No channel runs to " + Few(v.hosts(r, down)) + "."
	}
	return d
}

// selectorAdvice is for messages that no selector matches. The argument which says how to pick one out of the queue.
func (v *View) selectorAdvice(queueName, which string) string {
	return fmt.Sprintf("Correct the selector, or start another consumer. To see a message's properties: siding get %s %s --browse --json %s", v.Name, ShellWord(queueName), which)
}

// ShellWord spells a queue's name for a command line.
func ShellWord(name string) string {
	if strings.Contains(name, " ") {
		return "'" + name + "'"
	}
	return name
}
