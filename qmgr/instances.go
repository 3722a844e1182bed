package qmgr

import "github.com/siding-mq/siding/qmgr/internal/replica"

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
