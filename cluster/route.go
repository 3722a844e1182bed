package cluster

import (
	"slices"
)

// Router runs the workload algorithm. Its only memory is whose turn it is and
// which channels were used last. The zero value is ready to use.
type Router struct {
	// Trace, if set, is told of each candidate that a step drops.
	Trace func(Drop)

	// left indexes the candidates that are still in. The other slices are scratch.
	left, kept     []int
	scores         []scores
	merits, sorted []uint64
	moving         []Candidate

	rotations rotations
	lastUse   map[string]uint64
	uses      uint64
}

// Route chooses one of the group's candidates and advances the rotation.
func (r *Router) Route(g *Group) Decision {
	fenced, contested := r.narrow(g)
	if len(r.left) == 0 {
		return Decision{Choice: -1, Held: fenced > 0}
	}
	r.limitChannels(g)
	choice := r.rotate(g)
	if g.MaxChannels > 0 && g.MaxChannels < len(g.Candidates) {
		if r.lastUse == nil || len(r.lastUse) >= maxRemembered {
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
	r.narrow(g)
	return append(dst, r.left...)
}

// Takers appends to dst the indexes of the candidates that a message could be
// redistributed to, whatever the group's mode: those that pass the fences, want
// it and have room. Route, in the mode Moving, then chooses among them.
func (r *Router) Takers(dst []int, g *Group) []int {
	mode := g.Mode
	g.Mode = Moving
	r.begin(g)
	r.apply(g, atEligible, atDemand+1)
	g.Mode = mode
	return append(dst, r.left...)
}

func (r *Router) begin(g *Group) {
	r.left, r.scores = r.left[:0], slices.Grow(r.scores[:0], len(g.Candidates))[:len(g.Candidates)]
	for i := range g.Candidates {
		r.left = append(r.left, i)
		r.scores[i].rate(g, &g.Candidates[i])
	}
}

// Holds reports whether a message would be held for want of a consumer. It disturbs no rotation.
func (r *Router) Holds(g *Group) bool {
	fenced, _ := r.narrow(g)
	return fenced > 0 && len(r.left) == 0
}

// narrow applies the rules, and says how many candidates passed the fences.
func (r *Router) narrow(g *Group) (fenced int, contested bool) {
	r.begin(g)
	r.apply(g, atEligible, atDemand)
	fenced = len(r.left)
	contested = slices.ContainsFunc(r.left, func(s int) bool {
		return g.Candidates[s].Member != g.Candidates[r.left[0]].Member
	})
	r.apply(g, atDemand, scoringSteps)
	return fenced, contested
}

// limitChannels keeps the heaviest channels, and among equals the most recently used.
func (r *Router) limitChannels(g *Group) {
	if g.MaxChannels <= 0 || len(r.left) <= g.MaxChannels {
		return
	}
	// A merit sorts by weight, then last use, then earliest place.
	const placeBits, useBits = 16, 41
	r.merits = r.merits[:0]
	for place, i := range r.left {
		c := &g.Candidates[i]
		r.merits = append(r.merits, (uint64(c.Weight)<<useBits|r.lastUse[c.Channel])<<placeBits|uint64(^uint16(place)))
	}
	r.sorted = append(r.sorted[:0], r.merits...)
	slices.Sort(r.sorted)
	least := r.sorted[len(r.sorted)-g.MaxChannels]
	kept := r.kept[:0]
	for place, i := range r.left {
		if r.merits[place] >= least {
			kept = append(kept, i)
		} else if r.Trace != nil {
			r.Trace(Drop{StepRecentlyUsed, i, int(g.Candidates[i].Weight), int(least >> (useBits + placeBits))})
		}
	}
	r.left, r.kept = kept, r.left
}

// rotate is smooth weighted rotation: each survivor earns its weight, and the
// richest is chosen and pays the total.
func (r *Router) rotate(g *Group) int {
	if len(r.left) == 1 {
		return r.left[0]
	}
	credit := r.rotations.of(g, r.left)
	richest, total := 0, int32(0)
	for i, s := range r.left {
		weight := int32(g.Candidates[s].Weight)
		credit[i] += weight
		total += weight
		if credit[i] > credit[richest] {
			richest = i
		}
	}
	if r.Trace != nil {
		for i, s := range r.left {
			if i != richest {
				r.Trace(Drop{StepWeight, s, int(credit[i]), int(credit[richest])})
			}
		}
	}
	credit[richest] -= total
	return r.left[richest]
}
