package cluster

import "hash/maphash"

// maxRemembered bounds each of the router's caches.
const maxRemembered = 1 << 16

var seed = maphash.MakeSeed()

// rotations holds the credit of each survivor, for each group and set of
// survivors. A set keeps its own turn, so that a member that comes and goes does
// not skew the others, and so does redistribution. What is unused for two generations is forgotten.
type rotations struct {
	young, old map[uint64][]int32
}

func (r *rotations) of(g *Group, left []int) []int32 {
	const prime = 1099511628211
	key := maphash.String(seed, g.Name) + uint64(point(g.Mode == Moving))
	for _, s := range left {
		c := &g.Candidates[s]
		key = (key ^ maphash.String(seed, c.Channel)) * prime
		key = (key ^ maphash.String(seed, c.Queue) ^ uint64(c.Weight)) * prime
	}
	credit := r.young[key]
	if len(credit) == len(left) {
		return credit
	}
	if credit = r.old[key]; len(credit) != len(left) {
		credit = make([]int32, len(left))
	}
	if r.young == nil || len(r.young) >= maxRemembered {
		r.old, r.young = r.young, map[uint64][]int32{}
	}
	r.young[key] = credit
	return credit
}
