package explain

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// describe says how each candidate fared.
func (s supposition) describe(r *route.Route, e cluster.Explanation, subject *selector.Subject) (all []RouteCandidate) {
	name := func(i int) RouteCandidate {
		c := &r.Group.Candidates[i]
		rc := RouteCandidate{Manager: s.nameOf(c.Member), Queue: c.Queue, Local: c.Local, Weight: int(c.Weight)}
		if sender := s.Channels.Sender(c.Channel); sender != nil && !c.Local {
			rc.Channel, rc.State = c.Channel, sender.State()
			if s.down[c.Channel] && rc.State != peer.Stopped {
				rc.State = peer.Retrying
			}
		}
		return rc
	}
	total := 0
	for _, i := range e.Survivors {
		total += int(r.Group.Candidates[i].Weight)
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
		rc.Value, rc.Best, rc.Explanation = s.whyDropped(r, d, subject)
		all = append(all, rc)
	}
	return all
}

// whyDropped puts into words why a step dropped a candidate.
func (s supposition) whyDropped(r *route.Route, d cluster.Drop, subject *selector.Subject) (value, best, explanation string) {
	c, profile := &r.Group.Candidates[d.Candidate], &r.Profiles[d.Candidate]
	value, best = strconv.Itoa(d.Value), strconv.Itoa(d.Best)
	switch d.Step {
	case stepGroup:
		return "unbound", "bound", "The message's group is bound to another instance."
	case cluster.StepEligible:
		value, explanation = ineligibility(c, profile)
		return value, "eligible", explanation
	case cluster.StepUseQueue:
		if r.Group.Mode == cluster.Off || r.Group.Mode == cluster.OffWithRedistribution {
			return "remote", "local", fmt.Sprintf("CLWLMODE(%v) never forwards a put.", r.Group.Mode)
		}
		return "remote", "local", "CLWLUSEQ is LOCAL, so the instance on " + s.Name + " is used alone."
	case cluster.StepChannelRank, cluster.StepQueueRank:
		return value, best, fmt.Sprintf("Its %s is %s and the highest is %s. Rank holds even while that one is down.", d.Step, value, best)
	case cluster.StepDemand:
		value, explanation = s.whyNoDemand(r, d.Candidate, subject)
		return value, "consumer", explanation
	case cluster.StepSuspension:
		return "suspended", "not suspended", "Its queue manager is suspended, and another is not."
	case cluster.StepChannelState:
		value, best = cluster.Tier(d.Value).String(), cluster.Tier(d.Best).String()
		return value, best, fmt.Sprintf("Its channel is %s, and another is %s.", value, best)
	case cluster.StepNetPriority:
		return value, best, fmt.Sprintf("Its NETPRTY is %s, and another channel to the same queue manager has %s.", value, best)
	case cluster.StepRecentlyUsed:
		return value, best, fmt.Sprintf("CLWLMRUC is %d, and that many channels are heavier, or as heavy and more recently used.", r.Group.MaxChannels)
	}
	return value, best, fmt.Sprintf("Its %s is %s and the highest is %s.", d.Step, value, best)
}

func ineligibility(c *cluster.Candidate, profile *route.Profile) (value, explanation string) {
	switch {
	case c.PutDisabled:
		return "put disabled", "It is PUT(DISABLED)."
	case c.Unfit:
		return "filtered out", "The message does not pass its FILTER, " + fewSelectors([]string{profile.Queue.Filter}) + "."
	case c.Draining:
		return "draining", "Its queue manager is draining, and another is not. RESUME QMGR there ends that."
	}
	return "avoided", "It has just refused a message, so others are tried first."
}

func (s supposition) whyNoDemand(r *route.Route, i int, subject *selector.Subject) (value, explanation string) {
	switch c, demand := &r.Group.Candidates[i], r.Profiles[i].Demand; {
	case !c.Local && (s.down[c.Channel] || s.Channels.Demand(c.Channel) == nil):
		return "unreachable", "Its channel is not running, so its consumers do not count."
	case demand.Any() && !demand.Matches(subject):
		return "no match", "Its consumers select only " + fewSelectors(selectorsOf(r, []int{i})) + "."
	}
	return "no consumer", "It has no consumer."
}
