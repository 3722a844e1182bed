package qmgr

import (
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// This file says which parts follow which change. All of it runs under the lock.
// Work whose cost grows with the number of queues is not done here, but scheduled: see upkeep.go.

// queueChanged follows a change to a queue's definition.
func (m *QueueManager) queueChanged(name string) {
	m.localQueueChanged(name)
	m.upkeep.schedule(publishRecords | advertiseDemand | findDemandSources)
}

// queueCameOrWent is as queueChanged, for a queue that applications make and end, perhaps once for each request.
// It schedules nothing for one that the cluster has no part in.
func (m *QueueManager) queueCameOrWent(q *catalog.Queue) {
	if len(q.Clusters) > 0 || m.routes.IsAdvertised(q.Name) || m.routes.IsAdvertised(q.BoundTo()) {
		m.queueChanged(q.Name)
	} else {
		m.localQueueChanged(q.Name)
	}
}

func (m *QueueManager) localQueueChanged(name string) {
	m.redistributor.QueueChanged(name)
	m.routes.QueueChanged(name)
	m.lanes.QueueChanged(name)
}

// definitionsChanged follows a change to the definition of anything but a queue.
func (m *QueueManager) definitionsChanged() {
	m.channels.DefinitionsChanged()
	m.upkeep.schedule(advertiseDemand | followSettings)
	m.recordsChanged(member.Changes{})
	m.lanes.Serve()
}

// policyChanged follows a change to who may do what. The clients have been checked against it already.
func (m *QueueManager) policyChanged() {
	m.channels.AccessChanged()
	m.routes.PathsChanged()
	m.upkeep.tendSoon()
}

// recordsChanged follows a change to the members' records.
func (m *QueueManager) recordsChanged(changes member.Changes) {
	m.routes.RecordsChanged(changes)
	if m.catalog.SetSharedTopics(m.directory.SharedTopics()) {
		m.topicsChanged()
	}
	m.lanes.FollowMembers(changes.Queues)
	m.channels.SyncSenders()
	m.upkeep.schedule(findDemandSources)
	if changes.OnlyQueues {
		m.upkeep.tendSoon()
	} else {
		m.channelsChanged()
	}
}

// channelsChanged follows a change to the senders or to their states.
func (m *QueueManager) channelsChanged() {
	m.lanes.ChannelsChanged()
	m.routes.Invalidate()
	m.upkeep.schedule(considerRedistribution)
	m.upkeep.tendSoon()
}

// routesInvalidated follows any change that may alter a route, so that waiting messages can be routed again.
func (m *QueueManager) routesInvalidated() {
	m.reallocator.RoutesChanged()
	m.redistributor.RoutesChanged()
}

// targetChanged is as routesInvalidated, for a change that can alter only the route of one target.
func (m *QueueManager) targetChanged(t route.Target) {
	m.reallocator.TargetChanged(t)
	m.redistributor.TargetChanged(t)
}

// directoryWatcher is a member.Watcher.
type directoryWatcher struct{ m *QueueManager }

func (w directoryWatcher) RecordsChanged(changes member.Changes) { w.m.recordsChanged(changes) }
func (w directoryWatcher) Challenged(id cluster.QMID)            { w.m.channels.Challenge(id) }

func (w directoryWatcher) PeerDemandChanged(before, after map[string]cluster.Demand) {
	w.m.routes.PeerDemandChanged(before, after)
}

// queueWatcher is a queue.Watcher. The redistributor hears of unclaimed messages, and the lanes list the outbound ones.
type queueWatcher struct {
	m *QueueManager
	*rebalance.Redistributor
	*transmit.Lanes
}

func (w queueWatcher) DemandChanged(q *queue.Queue) {
	w.m.routes.DemandChanged(q)
	if len(q.Definition.Clusters) > 0 {
		w.m.upkeep.schedule(advertiseDemand)
	}
}

func (w queueWatcher) GroupBegun(queue string, group uint32) { w.m.routes.GroupBegun(queue, group) }
