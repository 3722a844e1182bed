package mover

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const targetTable store.Table[Target] = "target"

// Target names a group of queue instances, of which a message goes to one.
type Target struct {
	// Address alone means its anycast queues, Queue alone the instances of that
	// name, and both together the instances of that name that are bound to the address.
	Address string `json:",omitempty"`
	Queue   string `json:",omitempty"`
	// Manager, with Queue, means the advertised queue manager aliases of that name.
	Manager string `json:",omitempty"`
	// Home is the local queue that a redistributed message returns to if it is not taken.
	Home string `json:",omitempty"`
}

func (t Target) String() string {
	if t.Manager != "" {
		return t.Queue + "@" + t.Manager
	}
	if t.Address != "" && t.Queue != "" {
		return t.Address + "::" + t.Queue
	}
	return t.Address + t.Queue
}

// key is as String, but tells an address from a queue of the same name.
func (t Target) key() string { return t.Address + "::" + t.Queue + "@" + t.Manager }

// groupOf returns the group that an instance belongs to.
func groupOf(q *cluster.Queue) Target {
	if q.Multicast {
		return Target{Address: q.BoundTo(), Queue: q.Name}
	}
	return Target{Address: q.BoundTo()}
}

func (t Target) has(q *cluster.Queue) bool {
	if isAlias := q.Kind == cluster.ManagerAlias; isAlias || t.Manager != "" {
		return isAlias && q.Name == t.Manager
	}
	if t.Queue == "" {
		return !q.Multicast && q.BoundTo() == t.Address
	}
	return q.Name == t.Queue && (t.Address == "" || q.BoundTo() == t.Address)
}

// targets numbers the targets, so that a waiting message names its own in four bytes.
type targets struct {
	byID map[uint32]Target
	ids  map[Target]uint32
	last uint32
}

func (m *Mover) loadTargets() error {
	m.targets = targets{byID: map[uint32]Target{}, ids: map[Target]uint32{}}
	return targetTable.Load(m.Store, func(name string, t Target) {
		id, _ := strconv.ParseUint(name, 10, 32) // a name that is no number leaves its messages with no target, which Restore reports
		m.targets.byID[uint32(id)], m.targets.ids[t], m.targets.last = t, uint32(id), max(m.targets.last, uint32(id))
	})
}

func (m *Mover) targetID(t Target) uint32 {
	id := m.targets.ids[t]
	if id == 0 {
		m.targets.last++
		id = m.targets.last
		m.targets.byID[id], m.targets.ids[t] = t, id
		targetTable.Save(m.Store, strconv.Itoa(int(id)), t)
	}
	return id
}

// pruneTargets forgets, at start, those that no message names.
func (m *Mover) pruneTargets() {
	for id := range m.targets.byID {
		if len(m.holding[id]) == 0 {
			m.forgetTarget(id)
		}
	}
}

func (m *Mover) forgetTarget(id uint32) {
	delete(m.holding, id)
	delete(m.targets.ids, m.targets.byID[id])
	delete(m.targets.byID, id)
	targetTable.Delete(m.Store, strconv.Itoa(int(id)))
	m.Store.CommitLazily()
}

// advertised is another member's instance of a queue.
type advertised struct {
	record *cluster.Record
	queue  cluster.Queue
	// repeated means that its member has been listed for another cluster too.
	repeated bool
}

// remote returns the other members' instances that have a name or are bound to it, in the order of the members' names.
func (m *Mover) remote(name string) []advertised {
	if m.advertised == nil {
		m.advertised = map[string][]advertised{}
		seen := map[cluster.QMID]int{}
		for _, record := range m.Directory.Sorted() {
			seen[record.Member]++
			if record.Member == m.self {
				continue
			}
			for _, name := range slices.Sorted(maps.Keys(record.Queues)) {
				a := advertised{record, record.Queues[name], seen[record.Member] > 1}
				m.advertised[name] = append(m.advertised[name], a)
				if address := a.queue.BoundTo(); address != name {
					m.advertised[address] = append(m.advertised[address], a)
				}
			}
		}
	}
	return m.advertised[name]
}

// locals returns a target's local instances, by name.
func (m *Mover) locals(t Target) (queues []*queue.Queue) {
	names := []string{t.Queue}
	if t.Queue == "" {
		names = m.Catalog.BoundTo(t.Address)
	}
	for _, name := range names {
		if q := m.Queues.Get(name); q != nil && t.has(&q.Definition.Queue) {
			queues = append(queues, q)
		}
	}
	return queues
}

// RoutesOf returns a route for each group that is to get a copy of a message put to a name.
func (m *Mover) RoutesOf(name string) (routes []*Route) {
	for _, t := range m.groupsOf(name) {
		if r := m.route(t); len(r.instances) > 0 {
			routes = append(routes, r)
		}
	}
	return routes
}

func (m *Mover) groupsOf(name string) []Target {
	if address, queueName, qualified := strings.Cut(name, "::"); qualified {
		return []Target{{Address: address, Queue: queueName}}
	}
	var groups []Target
	for _, local := range m.Catalog.BoundTo(name) {
		groups = append(groups, groupOf(&m.Catalog.Queues[local].Queue))
	}
	for _, a := range m.remote(name) {
		if a.queue.BoundTo() == name && a.queue.Kind != cluster.ManagerAlias {
			groups = append(groups, groupOf(&a.queue))
		}
	}
	if len(groups) == 0 {
		return []Target{{Queue: name}}
	}
	slices.SortFunc(groups, func(a, b Target) int { return strings.Compare(a.Queue, b.Queue) })
	return slices.Compact(groups)
}
