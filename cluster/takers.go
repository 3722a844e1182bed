package cluster

// Move is a message that might be redistributed from a local queue.
type Move struct {
	From string
	Size int
	// Limits has one entry for each of the group's candidates.
	Limits []Limits
}

// Limits says which redistributed messages a candidate's queue can take.
type Limits struct {
	// Alias means that it takes none. What lies beyond an alias may be the queue that they came from.
	Alias bool
	// MaxSize is the largest message that it advertises, and MaxDemanded the largest that its demand allows.
	MaxSize, MaxDemanded int
}

// TakerSet is a set of a group's candidates. It can be a map's key, so that the
// messages with the same takers wait together. The empty set is "".
type TakerSet string

// ChooseTakers returns the candidates that a message may move to. The group's candidates
// must say whether that message is Unfit or Wanted, and are left as they are.
//
// A taker passes the rank steps, takes the message's size, and has a consumer that wants it.
// Nothing moves that a consumer of its own queue wants, which wantedHere reports.
//
// A drain moves messages whoever consumes them, but never to another draining
// member. Under OnDemand it prefers the candidates that have a consumer.
func (r *Router) ChooseTakers(g *Group, m Move) (takers TakerSet, wantedHere bool) {
	if g.Draining {
		return r.drainTakers(g, m), false
	}
	for _, c := range g.Candidates {
		if c.Wanted && c.Local && c.Queue == m.From {
			return "", true
		}
	}
	return r.takersAmong(g, m, func(c *Candidate, l Limits) bool { return c.Wanted && m.Size <= l.MaxDemanded }), false
}

func (r *Router) drainTakers(g *Group, m Move) TakerSet {
	fits := func(c *Candidate, l Limits) bool { return !c.Draining && m.Size <= l.MaxSize }
	if g.Mode == OnDemand {
		consuming := r.takersAmong(g, m, func(c *Candidate, l Limits) bool { return c.Wanted && fits(c, l) })
		if consuming != "" {
			return consuming
		}
	}
	return r.takersAmong(g, m, fits)
}

// takersAmong runs the steps up to demand on the whole group, and returns the survivors that are willing.
func (r *Router) takersAmong(g *Group, m Move, willing func(*Candidate, Limits) bool) TakerSet {
	r.moving = append(r.moving[:0], g.Candidates...)
	for i := range r.moving {
		c := &r.moving[i]
		c.Wanted = !m.Limits[i].Alias && willing(c, m.Limits[i])
	}
	moving := *g
	moving.Mode, moving.Candidates = Moving, r.moving
	r.scoreCandidates(&moving)
	r.runSteps(&moving, atEligible, atDemand+1)
	if len(r.survivors) == 0 {
		return ""
	}
	in := make([]byte, len(g.Candidates))
	for _, i := range r.survivors {
		in[i] = 1
	}
	return TakerSet(in)
}

// Indexes returns the indexes of the takers among the group's candidates.
func (s TakerSet) Indexes() (indexes []int) {
	for i := range len(s) {
		if s[i] == 1 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Of returns a group of the takers alone, among which Route shares out their messages.
func (s TakerSet) Of(g *Group) *Group {
	takers := *g
	takers.Mode, takers.Candidates = Moving, nil
	for _, i := range s.Indexes() {
		c := g.Candidates[i]
		c.Wanted, c.Unfit = true, false
		takers.Candidates = append(takers.Candidates, c)
	}
	return &takers
}
