package qmgr

import "github.com/siding-mq/siding/qmgr/internal/store/local"

// InterceptCommits has f make each of the store's commits. Nil ends that.
func (m *QueueManager) InterceptCommits(f func(commit func() error) error) {
	m.store.Engine().(*local.Engine).Intercept(func(step local.Step, take func() error) error {
		if f == nil || step != local.Commit {
			return take()
		}
		return f(take)
	})
}
