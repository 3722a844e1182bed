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
	return r.indexes(dst)
}

// Takers appends to dst the indexes of the candidates that a message could be
// redistributed to, whatever the group's mode: those that pass the fences, want
// it and have room. Route, in the mode Moving, then chooses among them.
func (r *Router) Takers(dst []int, g *Group) []int {
	mode := g.Mode
	g.Mode = Moving
	r.begin(g)
	r.apply(g, fences)
	r.apply(g, preferences[:1])
	g.Mode = mode
	return r.indexes(dst)
}

func (r *Router) begin(g *Group) {
	r.left = r.left[:0]
	for i := range g.Candidates {
		r.left = append(r.left, survivor{index: i})
	}
}

func (r *Router) indexes(dst []int) []int {
	for _, s := range r.left {
		dst = append(dst, s.index)
	}
	return dst
}

// Holds reports whether a message would be held for want of a consumer. It disturbs no rotation.
func (r *Router) Holds(g *Group) bool {
	fenced, _ := r.narrow(g)
	return fenced > 0 && len(r.left) == 0
}

// narrow applies the rules, and says how many candidates passed the fences.
func (r *Router) narrow(g *Group) (fenced int, contested bool) {
	r.begin(g)
	r.apply(g, fences)
	fenced = len(r.left)
	contested = slices.ContainsFunc(r.left, func(s survivor) bool {
		return g.Candidates[s.index].Member != g.Candidates[r.left[0].index].Member
	})
	r.apply(g, preferences)
	return fenced, contested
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
