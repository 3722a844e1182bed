package explain

import "github.com/siding-mq/siding/qmgr/internal/queue"

// PastRank is the prospect of messages that a rank keeps from the instances which a drain gives them to.
const PastRank Prospect = "RANK"

// RanksPassed lists the queues whose messages a drain sends past a rank, whether or not one is in force.
// Empty ones are listed too, since new messages go the same way. It may release the lock.
func (v *View) RanksPassed() (all []Remainder) {
	for q := range v.Queues.AllInSteps() {
		d := q.Definition
		if len(d.Clusters) == 0 && !v.Routes.IsAdvertised(d.Name) && !v.Routes.IsAdvertised(d.BoundTo()) {
			continue
		}
		if why := v.rankPassed(q); why != "" {
			all = append(all, Remainder{d.Name, q.Depth(), PastRank, why})
		}
	}
	return all
}

// rankPassed compares where a queue's messages go with and without a drain.
func (v *View) rankPassed(q *queue.Queue) string {
	r := v.Routes.RouteOf(q).Clone()
	suppose := func(draining bool) {
		r.Group.Draining = draining
		for i := range r.Group.Candidates {
			if c := &r.Group.Candidates[i]; c.Local {
				c.Draining = draining
			}
		}
	}
	suppose(true)
	takers, _ := v.Routes.Takers(r, q, nil, 0)
	suppose(false)
	dropped, top := v.outranked(r, takers.Indexes())
	if len(dropped) == 0 {
		return ""
	}
	return v.diagnoseRank(r, dropped, top).Explanation + ", and a drain sends them to " + Few(v.hosts(r, dropped)) + " all the same."
}
