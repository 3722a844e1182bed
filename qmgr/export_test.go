package qmgr

import "github.com/siding-mq/siding/qmgr/internal/store"

// InterceptCommits has f make each of the store's transactions.
func (m *QueueManager) InterceptCommits(f func(transact func() error) error) {
	m.store.Engine().(*store.LocalEngine).Intercept(f)
}
