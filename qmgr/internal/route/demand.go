package route

import (
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// Demand is what an instance's consumers want, compiled.
type Demand struct {
	// All means that one of them has no selector. Otherwise Selectors has theirs.
	All       bool
	Selectors []*selector.Selector
}

// Any reports whether there is a consumer.
func (d Demand) Any() bool { return d.All || len(d.Selectors) > 0 }

// Matches reports whether a consumer wants a message. A nil subject matches no selector.
func (d Demand) Matches(subject *selector.Subject) bool {
	return d.All || subject != nil && slices.ContainsFunc(d.Selectors, func(s *selector.Selector) bool { return s.Matches(subject) })
}

func (t *Table) compileDemand(told cluster.Demand) Demand {
	d := Demand{All: told.All}
	for _, text := range told.Selectors {
		if s, _ := t.config.Selectors.Compile(text); s != nil {
			d.Selectors = append(d.Selectors, s)
		}
	}
	return d
}

// DemandSources returns the members whose demand this queue manager routes or redistributes by.
func (t *Table) DemandSources() map[cluster.QMID]bool {
	sources := map[cluster.QMID]bool{}
	for record := range t.config.Directory.Live() {
		if record.Member == t.config.Self {
			continue
		}
		for _, q := range record.Queues {
			if t.followsDemand(&q) {
				sources[record.Member] = true
				break
			}
		}
	}
	return sources
}

func (t *Table) followsDemand(remote *cluster.Queue) bool {
	locals := t.locals(TargetOf(remote))
	return t.policy(locals, remote.BoundTo(), remote.Mode == cluster.OnDemand).Mode == cluster.OnDemand ||
		slices.ContainsFunc(locals, func(q *queue.Queue) bool { return t.config.Catalog.PolicyOf(q.Definition).Redistributes() })
}
