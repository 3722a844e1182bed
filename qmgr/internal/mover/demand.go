package mover

import (
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// want is an instance's demand, compiled.
type want struct {
	all       bool
	selectors []*selector.Selector
	maxSize   int
}

func (w want) any() bool { return w.all || len(w.selectors) > 0 }

func (w want) matches(subject *selector.Subject) bool {
	return w.all || subject != nil && slices.ContainsFunc(w.selectors, func(s *selector.Selector) bool { return s.Matches(subject) })
}

func (m *Mover) wantOf(d cluster.Demand) want {
	w := want{all: d.All, maxSize: d.MaxMessage}
	for _, text := range d.Selectors {
		if s, _ := m.Compile(text); s != nil {
			w.selectors = append(w.selectors, s)
		}
	}
	return w
}

// demandOver returns the demand that a sender's peer has told of, or nil unless the channel is running.
func (m *Mover) demandOver(name string) map[string]cluster.Demand {
	if s := m.senders[name]; s != nil && s.state() == Running && s.records != nil {
		return s.records.Demand
	}
	return nil
}

// PeerDemandChanged follows a change to another member's consumers.
func (m *Mover) PeerDemandChanged() { m.routesChanged() }

// DemandChanged follows a change to the local consumers.
func (m *Mover) DemandChanged() {
	m.routesChanged()
	m.unadvertised = true
	queue.Signal(m.publishing)
}

// advertiseDemand tells every queue manager with a channel to this one. Keeping
// that channel running is all that a subscription is.
func (m *Mover) advertiseDemand() {
	m.unadvertised = false
	if len(m.incoming) == 0 {
		return
	}
	demand := m.Queues.Demand()
	for _, c := range m.incoming {
		c.advertise(demand)
	}
}

func (c *incoming) advertise(demand map[string]cluster.Demand) {
	same := func(a, b cluster.Demand) bool {
		return a.Consumers == b.Consumers && a.All == b.All && a.MaxMessage == b.MaxMessage && slices.Equal(a.Selectors, b.Selectors)
	}
	if c.records == nil {
		return
	}
	if c.told == nil || !maps.EqualFunc(c.told, demand, same) {
		c.told = demand
		c.records.Advertise(demand)
	}
}

// subscribe finds the members whose demand this queue manager routes or redistributes by.
func (m *Mover) subscribe() {
	m.unsubscribed = false
	clear(m.subscribed)
	for record := range m.Directory.Live() {
		if record.Member == m.self {
			continue
		}
		for _, q := range record.Queues {
			locals := m.locals(groupOf(&q))
			if m.policy(locals, q.BoundTo(), q.Mode == cluster.OnDemand).Mode == cluster.OnDemand ||
				slices.ContainsFunc(locals, func(q *queue.Queue) bool { return m.Catalog.PolicyOf(q.Definition).Redistributes() }) {
				m.subscribed[record.Member] = true
				break
			}
		}
	}
	queue.Signal(m.tending)
}
