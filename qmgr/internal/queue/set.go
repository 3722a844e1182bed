// Package queue keeps the local queues: their order, depth and consumers.
//
// A message counts towards depth from its put until it is settled, but is ready for a consumer only once its commit is on
// disk. A queue is claimed while it has a consumer with no selector, which will take every message.
//
// Callers hold the queue manager's lock and commit, except on a Consumer, whose methods do both themselves.
package queue

import (
	"container/list"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const stateTable store.Table[state] = "queue"

// state is what is stored of a queue besides its definition and its messages.
type state struct {
	// Place is the number by which stored messages name their queue.
	Place uint64
	// Messages that arrived up to Lease may be with a consumer now, and those up
	// to Suspect may have been at a crash. This spares a write for each delivery.
	Lease, Suspect uint64
}

// Watcher is told what bears on routing and redistribution, and keeps the transmission queues' messages.
type Watcher interface {
	// DemandChanged follows a consumer's coming to a queue, or going.
	DemandChanged(*Queue)
	// Unclaimed says that a message is ready on a queue where no consumer takes everything.
	Unclaimed(*Queue, xmitq.Ref)
	// Claimed says that a queue now has a consumer that takes everything.
	Claimed(*Queue)
	// GroupBegun says that a message of a group is being delivered from the queue of that name.
	GroupBegun(queue string, group uint32)
	// Outbound returns up to limit of a transmission queue's messages, in their order from a place in it.
	Outbound(transmit string, from xmitq.Order, limit int) []Outbound
}

// Set is the local queues of one queue manager.
type Set struct {
	// Watcher must be set before any put or get.
	Watcher Watcher
	// DepthWatcher is nil if nobody hears of depth events.
	DepthWatcher DepthWatcher
	// Discards counts what the whole queue manager has given up.
	Discards discard.Tally

	manager string
	lock    pace.Locker
	store   *store.Store
	catalog *catalog.Catalog
	log     *slog.Logger
	// lastDiscard is when a failed EXPIRYQ was last logged.
	lastDiscard time.Time
	// withConsumers has the queues with consumers, and selectorBytes the size of their selectors.
	withConsumers map[*Queue]struct{}
	selectorBytes int
	byName        map[string]*Queue
	byPlace       map[uint64]*Queue
	// schedule has the queues that Sweep is to visit.
	schedule  *btree.BTreeG[*Queue]
	dueSooner chan struct{}
	// disposable has the queues that are not AUTODEL(NO).
	disposable map[*Queue]idleness
	// idleGroups has the message groups that have an owner and no message, the longest idle first.
	idleGroups list.List
	// objections has the reasons that consumers have given against messages that are still unsettled.
	objections map[uint64]Objection
	// anycastTurn rotates dead letters over the anycast queues of an address.
	anycastTurn int
}

// Load returns the catalog's queues, empty until Restore fills them.
func Load(manager string, lock pace.Locker, s *store.Store, c *catalog.Catalog, log *slog.Logger) (*Set, error) {
	set := &Set{
		manager: manager, lock: lock, store: s, catalog: c, log: log,
		byName: map[string]*Queue{}, byPlace: map[uint64]*Queue{}, withConsumers: map[*Queue]struct{}{}, schedule: newSchedule(),
		dueSooner: make(chan struct{}, 1), disposable: map[*Queue]idleness{}, objections: map[uint64]Objection{},
	}
	err := stateTable.Load(s, func(name string, st state) {
		q := set.add(name, st)
		if st.Lease != 0 {
			q.state.Suspect, q.state.Lease = max(st.Suspect, min(st.Lease, s.NextID())), 0
			q.save()
			s.CommitLazily()
		}
	})
	if err != nil {
		return nil, err
	}
	for name := range c.Queues {
		set.Redefine(name)
	}
	for name, q := range set.byName {
		if q.Definition == nil {
			return nil, fmt.Errorf("%w: queue %s has no definition", store.ErrDamaged, name)
		}
	}
	return set, nil
}

func (s *Set) add(name string, st state) *Queue {
	q := &Queue{
		set: s, name: name, state: st, statistics: Statistics{Since: time.Now()},
		consumers: map[*Consumer]struct{}{}, selectors: map[string]int{}, scanners: map[*Scanner]struct{}{}, enlisted: map[uint64]xmitq.Ref{},
	}
	s.byName[name], s.byPlace[st.Place] = q, q
	return q
}

// Restore takes a stored message, and reports whether it belongs to a local queue.
func (s *Set) Restore(m store.Message) bool {
	q := s.byPlace[m.Place]
	if q == nil {
		return false
	}
	if m.Ref.Order.Arrival() <= q.state.Suspect {
		m.Ref.Flags |= xmitq.MaybeDelivered
	}
	m.Ref = Restored(m.Ref)
	// What was redistributed before the start no longer counts against the queue's window.
	m.Ref.Flags &^= xmitq.Redistributed
	q.tally(m.Ref, 1)
	q.bytes += int(m.Ref.Size)
	if !q.delay(m.Ref) {
		q.makeReady(m.Ref)
	}
	return true
}

// Get returns a queue, or nil.
func (s *Set) Get(name string) *Queue { return s.byName[name] }

// getThroughAlias is as Get, but follows a QALIAS that allows puts.
func (s *Set) getThroughAlias(name string) *Queue {
	if a := s.catalog.Aliases[name]; a != nil && a.Kind == cluster.AliasQueue && !a.Topic && !a.PutDisabled {
		name = a.Target
	}
	return s.byName[name]
}

// All yields the queues.
func (s *Set) All() iter.Seq[*Queue] { return maps.Values(s.byName) }

// AllInSteps is as All, but releases the lock now and then.
func (s *Set) AllInSteps() iter.Seq[*Queue] { return pace.InSteps(s.lock, s.All()) }

// Demand returns the consumers of the clustered queues that have any.
func (s *Set) Demand() map[string]cluster.Demand {
	demand := map[string]cluster.Demand{}
	for q := range s.withConsumers {
		if len(q.Definition.Clusters) > 0 && !q.deleting {
			demand[q.name] = q.Demand()
		}
	}
	return demand
}

// Redefine follows a change of the catalog. A queue must be empty and closed to be deleted.
func (s *Set) Redefine(name string) {
	q, definition := s.byName[name], s.catalog.Queues[name]
	switch {
	case definition == nil && q != nil:
		stateTable.Delete(s.store, name)
		delete(s.byName, name)
		delete(s.byPlace, q.state.Place)
		delete(s.disposable, q)
		q.cancelSweep()
		q.announceRoom()
	case definition != nil:
		if q == nil {
			q = s.add(name, state{Place: s.store.NextID()})
			q.save()
		}
		q.Definition = definition
		q.filter, _ = selector.Compile(definition.Filter) // it was checked when it was defined
		q.readSettings()
		delete(s.disposable, q)
		if !definition.Permanent {
			s.disposable[q] = idleness{}
		}
		q.announceRoom()
		for c := range q.consumers {
			c.wake()
		}
	}
}

// Create defines a queue that no operator asked for.
func (s *Set) Create(o mqsc.Object) {
	s.catalog.Set(o)
	s.Redefine(o.Name)
}

// Discard deletes a message that is on no queue or lane any more, and counts it.
func (s *Set) Discard(ref xmitq.Ref, why discard.Reason) {
	s.store.DeleteMessage(ref)
	s.Discards.Add(why, 1)
}

// Admit checks a new message, which needs so much more disk space, against the limits that hold for every queue.
func (s *Set) Admit(queue string, size, unsavedBytes int) *reason.Error {
	if limit := s.catalog.Manager.MaxMessage; size > limit {
		return reason.TooBigForManager.Refuse("put to "+queue, "it has %d bytes and MAXMSGL of %s is %d; raise it with ALTER QMGR", size, s.manager, limit)
	}
	if !s.store.HasSpace(unsavedBytes) {
		return reason.NoSpace.Refuse("put to "+queue, "%s keeps %d MiB free so that gets and restarts work; free some space", s.manager, store.ReserveBytes>>20)
	}
	return nil
}
