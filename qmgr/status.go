package qmgr

import (
	"cmp"
	"slices"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
)

type (
	// QueueStatus is a local queue's live state.
	QueueStatus = queue.Status
	// ChannelStatus is the live state of a sender, or of one connection to a receiver.
	ChannelStatus = peer.Status
	// ChannelState is INACTIVE, BINDING, RUNNING, RETRYING or STOPPED.
	ChannelState = peer.State
	// MemberStatus describes one receiver of one member of a cluster.
	MemberStatus = explain.MemberStatus
	// ClusterQueue is one advertised instance of a queue.
	ClusterQueue = explain.ClusterQueue
	// ListenerStatus describes a listener that has been started.
	ListenerStatus = peer.ListenerStatus
	// DiscardCount is how many messages have been discarded for one reason.
	DiscardCount = discard.Count
)

// Status is the queue manager's own live state.
type Status struct {
	Name, QMID       string
	Created, Started time.Time
	// Handles counts the open producers and consumers.
	Handles int
	// Lanes counts the sending and receiving ends of lanes that it keeps.
	Lanes int
	// DuplicateIDs counts those that it remembers.
	DuplicateIDs int
}

// Status returns the queue manager's own state.
func (m *QueueManager) Status() Status {
	return locked(m, func() Status {
		return Status{m.identity.Name, m.identity.QMID, m.identity.Created, m.started, m.handles, m.lanes.Len() + m.arrivals.Len(), m.duplicates.window.Len()}
	})
}

// Discards returns, for every reason, how many messages the queue manager has discarded since it started.
func (m *QueueManager) Discards() []DiscardCount { return m.queues.Discards.Counts() }

// CountDiscard counts a message that a front door has given up before it reached a queue.
func (m *QueueManager) CountDiscard(why discard.Reason) { m.queues.Discards.Add(why, 1) }

// QueueStatus returns a local queue's state. The depth of a transmission
// queue is that of its lanes together.
func (m *QueueManager) QueueStatus(name string) (QueueStatus, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.queues.Get(name)
	if q == nil {
		return QueueStatus{}, false
	}
	status := q.Status()
	status.Depth += m.lanes.Depth(name)
	if name == catalog.TransmitQueue {
		status.Held = m.lanes.Held()
	}
	if q.Definition.Transmission {
		status.Oldest = m.lanes.Oldest(name)
		status.Earliest = status.Oldest
	}
	return status, true
}

// Channels returns the channels that are active or stopped, or have messages waiting, by name.
func (m *QueueManager) Channels() []ChannelStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	channels := m.explain.ChannelStatuses()
	for _, p := range m.ports.Statuses() {
		status := ChannelStatus{Name: p.Channel, Kind: mqsc.KindAMQP, State: peer.State(p.State), Conname: p.Address, Problem: p.Problem}
		status.Started = p.Since
		channels = append(channels, status)
	}
	slices.SortStableFunc(channels, func(a, b ChannelStatus) int { return cmp.Compare(a.Name, b.Name) })
	return channels
}

// Members returns what is known of the clusters' members, this queue manager included.
func (m *QueueManager) Members() []MemberStatus { return locked(m, m.explain.Members) }

// ClusterQueues returns the advertised instances of queues, local ones included, by name.
func (m *QueueManager) ClusterQueues() []ClusterQueue {
	all := locked(m, func() []ClusterQueue {
		m.publishIfDue()
		return m.explain.ClusterQueues()
	})
	slices.SortStableFunc(all, func(a, b ClusterQueue) int { return cmp.Compare(a.Queue.Name, b.Queue.Name) })
	return all
}

// Listeners returns the listeners that have been started, by name, and then the ports that are open without one.
func (m *QueueManager) Listeners() []ListenerStatus { return m.channels.AllListeners() }

// PortProblem says why a port that channels should come in by is not open, or is nil.
func (m *QueueManager) PortProblem() error { return m.channels.PortProblem() }
