package qmgr

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
)

// deleteAbandoned deletes some of the queues that AUTODEL says to. For one with many messages it releases the lock meanwhile.
func (m *QueueManager) deleteAbandoned(now time.Time) {
	for _, name := range m.queues.Abandoned(now) {
		depth := m.queues.Get(name).Depth()
		// This fails if a client has opened the queue meanwhile, which then stays.
		if m.deleteQueue("AUTODEL of "+name, name, discard.AutoDeleted) == nil {
			m.log.Info("an unused queue was deleted, since it is AUTODEL(YES)", "queue", name, "messages", depth)
		}
		m.store.CommitLazily()
		if depth > 0 {
			return // the lock may have been released, so the others must be judged again
		}
	}
}
