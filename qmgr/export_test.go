package qmgr

// InterceptCommits has f make each of the store's transactions.
func (m *QueueManager) InterceptCommits(f func(transact func() error) error) { m.store.Intercept(f) }
