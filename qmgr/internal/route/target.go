package route

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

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

// TargetOf returns the target that a queue is an instance of.
func TargetOf(q *cluster.Queue) Target {
	// A stored target is read as the wire spells it, where that sign is a blank.
	if q.Multicast && strings.Contains(q.Address, member.WireBlank) {
		return Target{Queue: q.Name}
	}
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

// Instance names one instance of a queue. For another queue manager's, it also names the lane that leads there.
type Instance struct {
	Member cluster.QMID `json:",omitempty"`
	// Queue is what the member is to deliver to: a name, or QUEUE@QM to be resolved there.
	Queue string
	// Via, in place of a member, is the transmission queue of an SDR or SVR channel.
	Via string `json:",omitempty"`
}

// InstanceOf returns the instance that a candidate stands for.
func InstanceOf(c *cluster.Candidate) Instance { return Instance{Member: c.Member, Queue: c.Queue} }

// Held reports whether it is no real instance, but where one target's messages wait until a consumer wants them.
func (at Instance) Held() bool { return at.Member == "" && at.Via == "" }

// advertisedName is the instance's name in its member's record.
func (at Instance) advertisedName() string { return at.Queue[strings.LastIndex(at.Queue, "@")+1:] }

// Locals returns a target's local instances, by name.
func (t *Table) Locals(target Target) (queues []*queue.Queue) {
	names := []string{target.Queue}
	if target.Queue == "" {
		names = t.config.Catalog.BoundTo(target.Address)
	}
	for _, name := range names {
		if q := t.config.Queues.Get(name); q != nil && target.has(&q.Definition.Queue) {
			queues = append(queues, q)
		}
	}
	return queues
}

// RoutesOf returns a route for each target that is to get a copy of a message put to a name.
func (t *Table) RoutesOf(name string) (routes []*Route) {
	for _, target := range t.targetsOf(name) {
		if r := t.Route(target); len(r.Profiles) > 0 {
			routes = append(routes, r)
		}
	}
	return routes
}

func (t *Table) targetsOf(name string) []Target {
	if address, queueName, qualified := strings.Cut(name, "::"); qualified {
		return []Target{{Address: address, Queue: queueName}}
	}
	var targets []Target
	for _, local := range t.config.Catalog.BoundTo(name) {
		targets = append(targets, TargetOf(&t.config.Catalog.Queues[local].Queue))
	}
	for _, a := range t.remote(name) {
		if a.queue.BoundTo() == name && a.queue.Kind != cluster.ManagerAlias && a.queue.Kind != cluster.Subscription {
			targets = append(targets, TargetOf(a.queue))
		}
	}
	if len(targets) == 0 {
		return []Target{{Queue: name}}
	}
	slices.SortFunc(targets, func(a, b Target) int { return strings.Compare(a.Queue, b.Queue) })
	return slices.Compact(targets)
}
