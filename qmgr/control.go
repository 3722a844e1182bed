package qmgr

import (
	"context"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// StopOptions are those of STOP CHANNEL.
type StopOptions = peer.StopOptions

// StartChannel lifts a stop, and starts a sender or has it retry now. It opens an AMQP channel's port.
func (m *QueueManager) StartChannel(name string) error {
	if m.isAMQPChannel(name) {
		return m.ports.Start(name)
	}
	return m.change(func() error { return m.channels.StartChannel(name) })
}

// StopChannel stops a channel, whose messages then wait until StartChannel, also across a
// restart. It closes an AMQP channel's port, and disconnects its clients.
func (m *QueueManager) StopChannel(name string, o StopOptions) error {
	if m.isAMQPChannel(name) {
		return m.ports.Stop(name)
	}
	return m.change(func() error { return m.channels.StopChannel(name, o) })
}

func (m *QueueManager) isAMQPChannel(name string) bool {
	channel, _ := m.Object(mqsc.FamilyChannel, name)
	return channel.Kind == mqsc.KindAMQP
}

// PingChannel checks that a sender's peer answers and would admit it.
func (m *QueueManager) PingChannel(ctx context.Context, name string) error {
	return locked(m, func() error { return m.channels.PingChannel(ctx, name) })
}

// ResetChannel has a sender's lanes settle with the receiver again and take a new epoch.
func (m *QueueManager) ResetChannel(name string) error {
	return m.change(func() error {
		err := m.channels.ResetChannel(name)
		m.lanes.Serve()
		return err
	})
}

// ResolveChannel settles the messages whose fate a sender cannot learn, and returns
// how many. Commit discards them as having arrived; otherwise they are sent again.
func (m *QueueManager) ResolveChannel(name string, commit bool) (count int, err error) {
	err = m.change(func() (err error) {
		var found bool
		count, found, err = m.lanes.Resolve(name, commit)
		if !found {
			return m.channels.CheckChannel("RESOLVE CHANNEL", name)
		}
		m.recordsChanged(member.Changes{})
		return err
	})
	return count, err
}

// StartListener starts a listener.
func (m *QueueManager) StartListener(name string) error { return m.channels.StartListener(name) }

// StopListener stops a listener. If that closes its port, the channels that came in through it end.
func (m *QueueManager) StopListener(name string) error { return m.channels.StopListener(name) }

// Suspend asks a cluster to avoid this queue manager, or to use it again. With
// force a suspension also stops the receivers in that cluster, until it is lifted.
func (m *QueueManager) Suspend(clusterName string, suspended, force bool) error {
	return m.change(func() error {
		was := m.directory.Suspended(clusterName)
		err := m.directory.Suspend(clusterName, suspended)
		if err == nil && (suspended && force || was && !suspended) {
			m.channels.StopReceivers(clusterName, suspended)
		}
		return err
	})
}

// RefreshCluster joins a cluster, or all with "*", afresh, and forgets the members
// that a repository no longer lists: repositories too, if asked.
func (m *QueueManager) RefreshCluster(clusterName string, repositories bool) error {
	return m.change(func() error { return m.directory.Refresh(clusterName, repositories) })
}

// RemoveMember puts a member, given by name or by QMID, out of a cluster with its queues.
func (m *QueueManager) RemoveMember(clusterName, name, qmid string) error {
	return m.change(func() error { return m.directory.Evict(clusterName, name, cluster.QMID(qmid)) })
}
