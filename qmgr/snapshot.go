package qmgr

import "github.com/siding-mq/siding/qmgr/internal/store"

// Snapshot returns all that is persistent as it is at this moment, for a backup to read and close.
func (m *QueueManager) Snapshot() (*store.Snapshot, error) { return m.store.Snapshot() }
