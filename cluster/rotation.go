package cluster

import "hash/maphash"

// maxCacheEntries bounds each of the router's caches.
const maxCacheEntries = 1 << 16

var seed = maphash.MakeSeed()

// rotations has the survivors' credits for weighted rotation. Each group has a
// rotation for each set of survivors, so that a member that comes and goes does not
// skew the others' shares. Redistribution has rotations of its own.
//
// When current is full it becomes previous, and whatever was only in previous is forgotten.
type rotations struct {
	current, previous map[uint64][]int32
}

// creditsFor returns the credit of each survivor, for the caller to update in place.
func (r *rotations) creditsFor(g *Group, survivors []int) []int32 {
	const prime = 1099511628211
	key := maphash.String(seed, g.Name) + uint64(point(g.Mode == Moving))
	for _, s := range survivors {
		c := &g.Candidates[s]
		key = (key ^ maphash.String(seed, c.Channel)) * prime
		key = (key ^ maphash.String(seed, c.Queue) ^ uint64(c.Weight)) * prime
	}
	credit := r.current[key]
	if len(credit) == len(survivors) {
		return credit
	}
	credit = r.previous[key]
	if len(credit) != len(survivors) {
		credit = make([]int32, len(survivors))
	}
	if r.current == nil || len(r.current) >= maxCacheEntries {
		r.previous, r.current = r.current, map[uint64][]int32{}
	}
	r.current[key] = credit
	return credit
}
