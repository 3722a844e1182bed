package cluster

import "slices"

// Explanation is the working of the algorithm for one message, up to the rotation.
type Explanation struct {
	// Drops are in the order of the steps.
	Drops []Drop
	// Survivors index the candidates that take turns, by weight.
	Survivors []int
	// Held reports that there are none only for want of a consumer.
	Held bool
}

// Explain runs the same steps as Route and reports what each dropped. It disturbs no rotation.
func (r *Router) Explain(g *Group) (e Explanation) {
	trace := r.Trace
	r.Trace = func(d Drop) { e.Drops = append(e.Drops, d) }
	passedRank, _ := r.runScoringSteps(g)
	r.limitChannels(g)
	r.Trace = trace
	e.Survivors, e.Held = slices.Clone(r.survivors), passedRank > 0 && len(r.survivors) == 0
	return e
}

// String returns the mode as CLWLMODE spells it.
func (m Mode) String() string {
	return [...]string{"STRICT", "ON_DEMAND", "OFF", "OFF_WITH_REDISTRIBUTION", "moving"}[min(m, Moving)]
}

// String returns the tier in a word.
func (t Tier) String() string {
	return [...]string{"stopped", "retrying", "available"}[min(t, Available)]
}
