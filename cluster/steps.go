package cluster

import "math"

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

// The places of the scoring steps. Those before demand are fences: they decide
// where a message may go at all, whatever is up or down. The rest are preferences.
const (
	atEligible = iota
	atUseQueue
	atChannelRank
	atQueueRank
	atDemand
	atSuspension
	atChannelState
	atNetPriority
	atChannelPriority
	atQueuePriority
	scoringSteps
)

var steps = [scoringSteps]Step{
	StepEligible, StepUseQueue, StepChannelRank, StepQueueRank, StepDemand,
	StepSuspension, StepChannelState, StepNetPriority, StepChannelPriority, StepQueuePriority,
}

// scores is a candidate's standing at each step. A step keeps those that score
// highest, and drops one below zero even if none is better.
type scores [scoringSteps]int8

// rate is the routing table. It scores all steps at once because a call for each
// step and candidate takes longer than all the rest of a decision.
func (s *scores) rate(g *Group, c *Candidate) {
	s[atEligible] = eligibility(g, c)
	s[atUseQueue] = locality(g, c)
	s[atChannelRank] = int8(c.ChannelRank)
	s[atQueueRank] = int8(c.QueueRank)
	s[atDemand] = demand(g, c)
	s[atSuspension] = point(!c.Suspended)
	s[atChannelState] = availability(c)
	s[atNetPriority] = int8(c.NetPriority) // compared within each queue manager only
	s[atChannelPriority] = int8(c.ChannelPriority)
	s[atQueuePriority] = int8(c.QueuePriority)
}

func eligibility(g *Group, c *Candidate) int8 {
	if c.PutDisabled || c.Unfit {
		return -1
	}
	// A mode that never forwards would have to refuse the put. It takes it, and the drain moves it.
	stays := g.Mode == Off || g.Mode == OffWithRedistribution
	return 2*point(!c.Draining || stays) + point(!c.Avoided)
}

func locality(g *Group, c *Candidate) int8 {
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

func demand(g *Group, c *Candidate) int8 {
	switch {
	case g.Mode == Moving:
		return point(c.Wanted && !c.Full) - 1
	case g.Mode != OnDemand || c.Wanted:
		return 1
	}
	return point(c.Local || g.Draining) - 1
}

func availability(c *Candidate) int8 {
	if c.Local {
		return int8(Available)
	}
	return int8(c.State)
}

func point(earned bool) int8 {
	if earned {
		return 1
	}
	return 0
}

// apply runs the steps from one place up to another on the candidates that are left.
func (r *Router) apply(g *Group, from, to int) {
	for step := from; step < to; step++ {
		var best int8
		worst := int8(math.MaxInt8)
		for _, i := range r.left {
			score := r.scores[i][step]
			best, worst = max(best, score), min(worst, score)
		}
		if worst >= best {
			continue
		}
		kept := r.kept[:0]
		for _, i := range r.left {
			if step == atNetPriority {
				best = r.bestOf(g, g.Candidates[i].Member, step)
			}
			if score := r.scores[i][step]; score >= best {
				kept = append(kept, i)
			} else if r.Trace != nil {
				r.Trace(Drop{steps[step], i, int(score), int(best)})
			}
		}
		r.left, r.kept = kept, r.left
	}
}

func (r *Router) bestOf(g *Group, member QMID, step int) (best int8) {
	for _, i := range r.left {
		if score := r.scores[i][step]; score > best && g.Candidates[i].Member == member {
			best = score
		}
	}
	return best
}
