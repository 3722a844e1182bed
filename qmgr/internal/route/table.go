// Package route turns a name and a message into destinations: it follows aliases,
// lists the candidates, has package cluster choose, and remembers what handles and
// message groups are bound to. It stores and sends no message.
//
// Routes are worked out when they are asked for, and cached. Whoever changes an input
// of routing says so (see changes.go), so a Route or Path is good only until the lock is released.
// Callers hold the queue manager's lock.
package route

import (
	"context"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// maxCached bounds the routes that are cached, and likewise the paths.
const maxCached = 1 << 16

// Channels is what routing needs to know of the sender channels.
type Channels interface {
	// Tier returns a channel's state, as the workload algorithm ranks it.
	Tier(channel string) cluster.Tier
	// Demand returns the consumers that a channel's peer has told of, by queue, or nil unless the channel is running.
	Demand(channel string) map[string]cluster.Demand
	// Probe returns once a channel has answered or failed. It releases the lock meanwhile.
	Probe(ctx context.Context, channel string) error
}

// Waiting is what routing needs to know of the messages on the transmission queue, so that a new one overtakes none.
type Waiting interface {
	// Ahead returns a lane that has earlier messages for a target, of that priority, which are yet to be routed again.
	Ahead(t Target, priority uint8) (Instance, bool)
	// HoldsGroup reports whether a lane of held messages may have some of a message group.
	HoldsGroup(held Instance, group GroupKey) bool
}

// Config is what a table is made from.
type Config struct {
	// Name and Self are this queue manager's.
	Name      string
	Self      cluster.QMID
	Store     *store.Store
	Catalog   *catalog.Catalog
	Queues    *queue.Set
	Directory *member.Directory
	Selectors *selector.Cache
	Channels  Channels
	// MayRead reports whether a user may subscribe to a topic string.
	MayRead func(user, topic string) bool
	// QueueCreation returns a function that defines the queue that AUTOCRT would give to a producer of an address, or nil if it would give none.
	QueueCreation func(address string, asked Routing) func()
	// Invalidated is called whenever any route may have changed, and TargetChanged when only that of one target may have.
	Invalidated   func()
	TargetChanged func(Target)
}

// Table is one queue manager's routes.
type Table struct {
	// Waiting must be set before any put.
	Waiting Waiting
	// Workload has the rotations, which puts, redistribution and explanations share.
	Workload cluster.Router

	config    Config
	survivors []int // scratch
	groups    map[GroupKey]*groupBinding
	// movable has the groups whose binding is Movable.
	movable map[localGroup]GroupKey
	// releases counts the times that an operator has released members. For handles to
	// follow, releasedAt has what that count became at each member's last release.
	releases   int
	releasedAt map[cluster.QMID]int
	// avoided has the instances that have just refused a message, and until when others are preferred.
	avoided map[Instance]time.Time

	// These are caches, dropped when what they come from changes.
	routes map[Target]*Route
	paths  map[Name]*Path
	// audiences goes with paths, and audienceSize is about how many subscribers it holds.
	audiences    map[string]*Audience
	audienceSize int
	// version changes whenever paths is dropped. It is never zero.
	version uint64
	// instances is read through index. isIndexed says that it has followed the records' last change.
	instances instanceIndex
	isIndexed bool
	// addressOf has the address of each local queue that has been in a route, as it then was.
	addressOf map[string]string
}

// Load returns a table with the stored bindings of message groups.
func Load(c Config) (*Table, error) {
	t := &Table{
		config: c, version: 1, groups: map[GroupKey]*groupBinding{}, avoided: map[Instance]time.Time{}, releasedAt: map[cluster.QMID]int{},
		movable: map[localGroup]GroupKey{}, routes: map[Target]*Route{}, paths: map[Name]*Path{}, addressOf: map[string]string{},
		instances: instanceIndex{byName: map[string][]advertised{}},
	}
	t.index() // now, since the first put would otherwise keep all others waiting for it
	return t, t.loadGroups()
}

// Avoid has other instances preferred, for a time, to one that has refused a message.
func (t *Table) Avoid(at Instance, until time.Time) {
	t.avoided[at] = until
	t.instanceChanged(at)
}

// StopAvoiding ends an avoidance, if there is one.
func (t *Table) StopAvoiding(at Instance) {
	if _, avoided := t.avoided[at]; avoided {
		delete(t.avoided, at)
		t.instanceChanged(at)
	}
}

// Tend ends the avoidances whose time is up, and forgets some idle groups.
func (t *Table) Tend(now time.Time) {
	for at, until := range t.avoided {
		if !now.Before(until) {
			t.StopAvoiding(at)
		}
	}
	t.forgetIdleGroups(now)
}
