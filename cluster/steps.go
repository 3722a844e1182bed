package cluster

import "slices"

// Step names one rule of the workload algorithm.
type Step string

// The steps, in the order in which they apply.
const (
	StepEligible        Step = "eligible"
	StepUseQueue        Step = "CLWLUSEQ"
	StepChannelRank     Step = "channel CLWLRANK"
	StepQueueRank       Step = "queue CLWLRANK"
	StepDemand          Step = "demand"
	StepSuspension      Step = "suspension"
	StepChannelState    Step = "channel state"
	StepNetPriority     Step = "NETPRTY"
	StepChannelPriority Step = "channel CLWLPRTY"
	StepQueuePriority   Step = "queue CLWLPRTY"
	StepRecentlyUsed    Step = "CLWLMRUC"
	StepWeight          Step = "CLWLWGHT"
)

// A rule keeps the candidates that score highest. One that scores below zero is
// dropped even if none is better.
type rule struct {
	step  Step
	score func(*Group, *Candidate) int
	// perMember compares a candidate only with others of its queue manager.
	perMember bool
}

// fences decide where a message may go at all, whatever is up or down.
var fences = []rule{
	{step: StepEligible, score: eligibility},
	{step: StepUseQueue, score: locality},
	{step: StepChannelRank, score: func(_ *Group, c *Candidate) int { return int(c.ChannelRank) }},
	{step: StepQueueRank, score: func(_ *Group, c *Candidate) int { return int(c.QueueRank) }},
}

// preferences choose among what the fences left.
var preferences = []rule{
	{step: StepDemand, score: demand},
	{step: StepSuspension, score: func(_ *Group, c *Candidate) int { return point(!c.Suspended) }},
	{step: StepChannelState, score: availability},
	{step: StepNetPriority, score: func(_ *Group, c *Candidate) int { return int(c.NetPriority) }, perMember: true},
	{step: StepChannelPriority, score: func(_ *Group, c *Candidate) int { return int(c.ChannelPriority) }},
	{step: StepQueuePriority, score: func(_ *Group, c *Candidate) int { return int(c.QueuePriority) }},
}

func eligibility(_ *Group, c *Candidate) int {
	if c.PutDisabled || c.Unfit {
		return -1
	}
	return point(!c.Avoided)
}

func locality(g *Group, c *Candidate) int {
	switch g.Mode {
	case Strict:
		return point(g.UseLocal && c.Local)
	case OnDemand:
		return point(g.UseLocal && c.Local && c.Wanted)
	case Off, OffWithRedistribution:
		return point(c.Local) - 1
	}
	return 0
}

func demand(g *Group, c *Candidate) int {
	switch {
	case g.Mode == Moving:
		return point(c.Wanted && !c.Full) - 1
	case g.Mode != OnDemand || c.Wanted:
		return 1
	}
	return point(c.Local) - 1
}

func availability(_ *Group, c *Candidate) int {
	if c.Local {
		return int(Available)
	}
	return int(c.State)
}

func point(earned bool) int {
	if earned {
		return 1
	}
	return 0
}

// survivor is a candidate that is still in, with its score under the current rule.
type survivor struct{ index, score, best int }

func (r *Router) apply(g *Group, rules []rule) {
	for i := range rules {
		rule := &rules[i]
		best, worst := 0, int(^uint(0)>>1)
		for j := range r.left {
			s := &r.left[j]
			s.score = rule.score(g, &g.Candidates[s.index])
			best, worst = max(best, s.score), min(worst, s.score)
		}
		if worst >= best {
			continue
		}
		for j := range r.left {
			r.left[j].best = best
			if rule.perMember {
				r.left[j].best = r.bestOf(g, g.Candidates[r.left[j].index].Member)
			}
		}
		r.left = slices.DeleteFunc(r.left, func(s survivor) bool {
			if s.score < s.best {
				r.dropped(Drop{rule.step, s.index, s.score, s.best})
			}
			return s.score < s.best
		})
	}
}

func (r *Router) bestOf(g *Group, member QMID) int {
	best := 0
	for _, s := range r.left {
		if s.score > best && g.Candidates[s.index].Member == member {
			best = s.score
		}
	}
	return best
}
