package qmgr

import (
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/doctor"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// StartupFailure says which commands of a start-up file failed when it was applied.
type StartupFailure = doctor.StartupFailure

// startupFailureTable outlasts a restart, since the file is not applied again and its commands stay undone.
const startupFailureTable store.Table[StartupFailure] = "startup-failure"

// startupFiles has the ids of this run's start-up files, and the failures of any file by its id.
type startupFiles struct {
	inUse    []string
	failures map[string]StartupFailure
}

func (m *QueueManager) loadStartupFailures() error {
	m.startup.failures = map[string]StartupFailure{}
	return startupFailureTable.Load(m.store, func(id string, f StartupFailure) { m.startup.failures[id] = f })
}

// UseStartupFiles gives the ids of this run's start-up files. Only their failures are reported.
func (m *QueueManager) UseStartupFiles(ids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.startup.inUse = slices.Compact(slices.Sorted(slices.Values(ids)))
}

// SetStartupFailure records how a start-up file has just run, and forgets the failures of files that are no longer used.
func (m *QueueManager) SetStartupFailure(id string, f StartupFailure) error {
	return m.change(func() error {
		m.forgetStartupFailures(func(other string) bool { return other == id || !slices.Contains(m.startup.inUse, other) })
		if f.Count > 0 {
			m.startup.failures[id] = f
			startupFailureTable.Save(m.store, id, f)
		}
		return nil
	})
}

// ClearStartupFailures forgets them all. It is for when the definitions have been put right in another way.
func (m *QueueManager) ClearStartupFailures() error {
	return m.change(func() error {
		m.forgetStartupFailures(func(string) bool { return true })
		return nil
	})
}

func (m *QueueManager) forgetStartupFailures(chosen func(id string) bool) {
	for id := range m.startup.failures {
		if chosen(id) {
			delete(m.startup.failures, id)
			startupFailureTable.Delete(m.store, id)
		}
	}
}

// StartupFailures returns one for each of this run's start-up files that had a command fail.
func (m *QueueManager) StartupFailures() []StartupFailure { return locked(m, m.startupFailures) }

func (m *QueueManager) startupFailures() (all []StartupFailure) {
	for _, id := range m.startup.inUse {
		if f, failed := m.startup.failures[id]; failed {
			all = append(all, f)
		}
	}
	return all
}
