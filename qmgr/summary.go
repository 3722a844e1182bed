package qmgr

import (
	"slices"
	"strings"
)

// QueueSummary is what a list of queues shows of each.
type QueueSummary struct {
	Name, Description                     string
	Depth, MaxDepth, Consumers, Producers int
	// In and Out count the messages that have come and gone since the start, by any way.
	In, Out                 uint64
	Clustered, Transmission bool
}

// QueueSummaries returns every local queue's, by name. It reads only counters.
func (m *QueueManager) QueueSummaries() []QueueSummary {
	all := locked(m, func() []QueueSummary {
		all := make([]QueueSummary, 0, len(m.catalog.Queues))
		for q := range m.queues.AllInSteps() {
			d, s := q.Definition, q.Status()
			all = append(all, QueueSummary{
				Name: d.Name, Description: d.Description, Clustered: len(d.Clusters) > 0, Transmission: d.Transmission,
				Depth: s.Depth + m.lanes.Depth(d.Name), MaxDepth: d.MaxDepth, Consumers: s.Consumers, Producers: s.Producers,
				In: s.Puts, Out: s.Left,
			})
		}
		return all
	})
	slices.SortFunc(all, func(a, b QueueSummary) int { return strings.Compare(a.Name, b.Name) })
	// A queue that was deleted and defined again meanwhile may have been seen twice.
	return slices.CompactFunc(all, func(a, b QueueSummary) bool { return a.Name == b.Name })
}

// Holders counts the unsettled messages that each connection has from a local queue, by the connection's ID.
// A consumer that was opened without a connection counts under "".
func (m *QueueManager) Holders(name string) map[string]int {
	return locked(m, func() map[string]int {
		if q := m.queues.Get(name); q != nil {
			return q.Holders()
		}
		return nil
	})
}
