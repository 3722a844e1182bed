package cluster

import (
	"slices"
)

// Router runs the workload algorithm. Its only memory is whose turn it is and
// which channels were used last. The zero value is ready to use.
type Router struct {
	// Trace, if set, is told of each candidate that a step drops.
	Trace func(Drop)

	// survivors indexes the candidates that no step has dropped yet.
	survivors []int
	// These are reused from one message to the next, so that routing allocates nothing.
	nextSurvivors        []int
	scores               []scores
	sortKeys, sortedKeys []uint64
	moving               []Candidate

	rotations rotations
	// lastUse has, for each channel, what uses was when it was last chosen.
	lastUse map[string]uint64
	uses    uint64
}

// Route chooses one of the group's candidates and advances the rotation.
func (r *Router) Route(g *Group) Decision {
	passedRank, contested := r.runScoringSteps(g)
	if len(r.survivors) == 0 {
		return Decision{Choice: -1, Held: passedRank > 0}
	}
	r.limitChannels(g)
	choice := r.rotate(g)
	if g.MaxChannels > 0 && g.MaxChannels < len(g.Candidates) {
		if r.lastUse == nil || len(r.lastUse) >= maxCacheEntries {
			r.lastUse = map[string]uint64{}
		}
		r.uses++
		r.lastUse[g.Candidates[choice].Channel] = r.uses
	}
	return Decision{Choice: choice, Contested: contested}
}

// Survivors appends to dst the indexes of the candidates that are left after
// the priority steps: those with which a waiting message may stay. It disturbs
// no rotation.
func (r *Router) Survivors(dst []int, g *Group) []int {
	r.runScoringSteps(g)
	return append(dst, r.survivors...)
}

// Takers appends to dst the indexes of the candidates that a message could be
// redistributed to, whatever the group's mode: those that pass the rank steps, want
// it and have room. Route, in the mode Moving, then chooses among them.
func (r *Router) Takers(dst []int, g *Group) []int {
	mode := g.Mode
	g.Mode = Moving
	r.scoreCandidates(g)
	r.runSteps(g, atEligible, atDemand+1)
	g.Mode = mode
	return append(dst, r.survivors...)
}

// scoreCandidates scores every candidate, and makes all of them survivors.
func (r *Router) scoreCandidates(g *Group) {
	r.survivors, r.scores = r.survivors[:0], slices.Grow(r.scores[:0], len(g.Candidates))[:len(g.Candidates)]
	for i := range g.Candidates {
		r.survivors = append(r.survivors, i)
		r.scores[i].compute(g, &g.Candidates[i])
	}
}

// Holds reports whether a message would be held for want of a consumer. It disturbs no rotation.
func (r *Router) Holds(g *Group) bool {
	passedRank, _ := r.runScoringSteps(g)
	return passedRank > 0 && len(r.survivors) == 0
}

// runScoringSteps runs all the scoring steps. It returns how many candidates passed the rank
// steps, and whether those were on more than one member.
func (r *Router) runScoringSteps(g *Group) (passedRank int, contested bool) {
	r.scoreCandidates(g)
	r.runSteps(g, atEligible, atDemand)
	passedRank = len(r.survivors)
	contested = slices.ContainsFunc(r.survivors, func(s int) bool {
		return g.Candidates[s].Member != g.Candidates[r.survivors[0]].Member
	})
	r.runSteps(g, atDemand, scoringSteps)
	return passedRank, contested
}

// limitChannels keeps the heaviest channels, and among equals the most recently used.
func (r *Router) limitChannels(g *Group) {
	if g.MaxChannels <= 0 || len(r.survivors) <= g.MaxChannels {
		return
	}
	// One number for each survivor sorts them by weight, then last use, then earliest place.
	const placeBits, useBits = 16, 41
	r.sortKeys = r.sortKeys[:0]
	for place, i := range r.survivors {
		c := &g.Candidates[i]
		r.sortKeys = append(r.sortKeys, (uint64(c.Weight)<<useBits|r.lastUse[c.Channel])<<placeBits|uint64(^uint16(place)))
	}
	r.sortedKeys = append(r.sortedKeys[:0], r.sortKeys...)
	slices.Sort(r.sortedKeys)
	least := r.sortedKeys[len(r.sortedKeys)-g.MaxChannels]
	kept := r.nextSurvivors[:0]
	for place, i := range r.survivors {
		if r.sortKeys[place] >= least {
			kept = append(kept, i)
		} else if r.Trace != nil {
			r.Trace(Drop{StepRecentlyUsed, i, int(g.Candidates[i].Weight), int(least >> (useBits + placeBits))})
		}
	}
	r.survivors, r.nextSurvivors = kept, r.survivors
}

// rotate is smooth weighted rotation: each survivor's credit grows by its weight. The
// one with the most is chosen, and its credit falls by the sum of the weights.
func (r *Router) rotate(g *Group) int {
	if len(r.survivors) == 1 {
		return r.survivors[0]
	}
	credit := r.rotations.creditsFor(g, r.survivors)
	chosen, total := 0, int32(0)
	for i, s := range r.survivors {
		weight := int32(g.Candidates[s].Weight)
		credit[i] += weight
		total += weight
		if credit[i] > credit[chosen] {
			chosen = i
		}
	}
	if r.Trace != nil {
		for i, s := range r.survivors {
			if i != chosen {
				r.Trace(Drop{StepWeight, s, int(credit[i]), int(credit[chosen])})
			}
		}
	}
	credit[chosen] -= total
	return r.survivors[chosen]
}
