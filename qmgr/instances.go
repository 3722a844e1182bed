package qmgr

import (
	"context"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// GroupStatus is the state of a replicated queue manager's instances, as one of them sees it.
type GroupStatus = replica.Status

// Group returns the state of the queue manager's instances, or nil if it is not replicated.
func (m *QueueManager) Group() *GroupStatus {
	if m.group == nil {
		return nil
	}
	status := m.group.Status()
	return &status
}

// keepOpeningPorts tries the ports that Start could not open until they all are. The instance that
// was active before may be on the same host, and still hold them.
func (m *QueueManager) keepOpeningPorts(ctx context.Context) {
	for pause := 5 * time.Millisecond; await(ctx, nil, time.After(pause)); pause = min(2*pause, time.Second) {
		channelsOpen, clientsOpen := m.channels.RetryPorts(), m.ports.Retry()
		if channelsOpen && clientsOpen {
			return
		}
	}
}
