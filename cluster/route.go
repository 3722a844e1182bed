package cluster

import (
	"cmp"
	"slices"
)

// Router runs the workload algorithm. Its only memory is whose turn it is and
// which channels were used last. The zero value is ready to use.
type Router struct {
	// Trace, if set, is told of each candidate that a step drops.
	Trace func(Drop)

	left      []survivor
	rotations rotations
	lastUse   map[string]uint64
	uses      uint64
}

// Route chooses one of the group's candidates and advances the rotation.
func (r *Router) Route(g *Group) Decision {
	contested := r.narrow(g)
	if len(r.left) == 0 {
		return Decision{Choice: -1}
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
	for _, s := range r.left {
		dst = append(dst, s.index)
	}
	return dst
}

func (r *Router) narrow(g *Group) (contested bool) {
	r.left = r.left[:0]
	for i := range g.Candidates {
		r.left = append(r.left, survivor{index: i})
	}
	r.apply(g, fences)
	contested = slices.ContainsFunc(r.left, func(s survivor) bool {
		return g.Candidates[s.index].Member != g.Candidates[r.left[0].index].Member
	})
	r.apply(g, preferences)
	return contested
}

// limitChannels keeps the heaviest channels, and among equals the most recently used.
func (r *Router) limitChannels(g *Group) {
	if g.MaxChannels <= 0 || len(r.left) <= g.MaxChannels {
		return
	}
	slices.SortStableFunc(r.left, func(a, b survivor) int {
		x, y := &g.Candidates[a.index], &g.Candidates[b.index]
		if x.Weight != y.Weight {
			return cmp.Compare(y.Weight, x.Weight)
		}
		return cmp.Compare(r.lastUse[y.Channel], r.lastUse[x.Channel])
	})
	lightest := int(g.Candidates[r.left[g.MaxChannels-1].index].Weight)
	for _, s := range r.left[g.MaxChannels:] {
		r.dropped(Drop{StepRecentlyUsed, s.index, int(g.Candidates[s.index].Weight), lightest})
	}
	r.left = r.left[:g.MaxChannels]
	slices.SortFunc(r.left, func(a, b survivor) int { return a.index - b.index })
}

// rotate is smooth weighted rotation: each survivor earns its weight, and the
// richest is chosen and pays the total.
func (r *Router) rotate(g *Group) int {
	if len(r.left) == 1 {
		return r.left[0].index
	}
	credit := r.rotations.of(g, r.left)
	richest, total := 0, int32(0)
	for i, s := range r.left {
		weight := int32(g.Candidates[s.index].Weight)
		credit[i] += weight
		total += weight
		if credit[i] > credit[richest] {
			richest = i
		}
	}
	if r.Trace != nil {
		for i, s := range r.left {
			if i != richest {
				r.Trace(Drop{StepWeight, s.index, int(credit[i]), int(credit[richest])})
			}
		}
	}
	credit[richest] -= total
	return r.left[richest].index
}

func (r *Router) dropped(d Drop) {
	if r.Trace != nil {
		r.Trace(d)
	}
}
