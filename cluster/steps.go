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

// The index of each step in scores. Those before demand decide where a message may
// go at all, whatever is up or down. The rest only prefer one candidate to another.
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

// scores has a candidate's score at each step. A step keeps those that score
// highest, and drops one below zero even if none is better.
type scores [scoringSteps]int8

// compute is the routing table. It scores all steps at once because a call for each
// step and candidate takes longer than all the rest of a decision.
func (s *scores) compute(g *Group, c *Candidate) {
	s[atEligible] = eligibilityScore(g, c)
	s[atUseQueue] = useQueueScore(g, c)
	s[atChannelRank] = int8(c.ChannelRank)
	s[atQueueRank] = int8(c.QueueRank)
	s[atDemand] = demandScore(g, c)
	s[atSuspension] = point(!c.Suspended)
	s[atChannelState] = channelStateScore(c)
	s[atNetPriority] = int8(c.NetPriority) // compared within each queue manager only
	s[atChannelPriority] = int8(c.ChannelPriority)
	s[atQueuePriority] = int8(c.QueuePriority)
}

func eligibilityScore(g *Group, c *Candidate) int8 {
	if c.PutDisabled || c.Unfit {
		return -1
	}
	// In a mode that never forwards, passing over a draining local instance would refuse
	// the put. So the instance takes the message, and the drain moves it afterwards.
	neverForwards := g.Mode == Off || g.Mode == OffWithRedistribution
	return 2*point(!c.Draining || neverForwards) + point(!c.Avoided)
}

func useQueueScore(g *Group, c *Candidate) int8 {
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

func demandScore(g *Group, c *Candidate) int8 {
	switch {
	case g.Mode == Moving:
		return point(c.Wanted && !c.Full) - 1
	case g.Mode != OnDemand || c.Wanted:
		return 1
	}
	return point(c.Local || g.Draining) - 1
}

func channelStateScore(c *Candidate) int8 {
	if c.Local {
		return int8(Available)
	}
	return int8(c.State)
}

// point is 1 for true and 0 for false. Less one, it drops a candidate for which the condition is false.
func point(condition bool) int8 {
	if condition {
		return 1
	}
	return 0
}

// runSteps runs the steps from one index up to, but not including, another on the survivors.
func (r *Router) runSteps(g *Group, from, to int) {
	for step := from; step < to; step++ {
		var best int8
		worst := int8(math.MaxInt8)
		for _, i := range r.survivors {
			score := r.scores[i][step]
			best, worst = max(best, score), min(worst, score)
		}
		if worst >= best {
			continue
		}
		kept := r.nextSurvivors[:0]
		for _, i := range r.survivors {
			if step == atNetPriority {
				best = r.bestOfMember(g, g.Candidates[i].Member, step)
			}
			if score := r.scores[i][step]; score >= best {
				kept = append(kept, i)
			} else if r.Trace != nil {
				r.Trace(Drop{steps[step], i, int(score), int(best)})
			}
		}
		r.survivors, r.nextSurvivors = kept, r.survivors
	}
}

// bestOfMember returns the highest score at a step among one member's survivors.
func (r *Router) bestOfMember(g *Group, member QMID, step int) (best int8) {
	for _, i := range r.survivors {
		if score := r.scores[i][step]; score > best && g.Candidates[i].Member == member {
			best = score
		}
	}
	return best
}
