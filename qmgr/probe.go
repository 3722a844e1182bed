package qmgr

import (
	"errors"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// stallLimit is how long a commit may run before the queue manager is no longer ready.
const stallLimit = 10 * time.Second

// StoreStatus is the live state of the store.
type StoreStatus struct {
	Disk store.Disk
	// Commits has those that have finished, and Committing is how long the one under way has taken.
	Commits     store.Latency
	Committing  time.Duration
	Checkpoints store.Checkpoints
}

// StoreStatus returns the store's counters, and measures its disk.
func (m *QueueManager) StoreStatus() (status StoreStatus, err error) {
	status.Commits, status.Committing = m.store.Commits()
	status.Checkpoints = m.store.Checkpoints()
	status.Disk, err = m.store.Disk()
	return status, err
}

// Alive says why the queue manager needs a restart, or is nil. It takes the lock, so that a
// deadlock shows as no answer. Its errors and Ready's name nothing, and may be told to anyone.
func (m *QueueManager) Alive() error {
	if locked(m, m.store.Err) != nil {
		return errors.New("the store has failed")
	}
	return nil
}

// Ready says why producers should go to another queue manager, or is nil.
func (m *QueueManager) Ready() error { return m.ready(stallLimit) }

func (m *QueueManager) ready(stall time.Duration) error {
	if err := m.Alive(); err != nil {
		return err
	}
	if _, committing := m.store.Commits(); committing > stall {
		return errors.New("a commit is waiting for the disk")
	}
	if !locked(m, func() bool { return m.store.HasSpace(0) }) {
		return errors.New("disk space is low")
	}
	if m.Draining() {
		return errors.New("the queue manager is draining")
	}
	return nil
}
