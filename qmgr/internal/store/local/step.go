package local

// Step is a kind of change to the store's files. A crash may come before, during or after any of them.
type Step string

// The steps.
const (
	// CreateLog and WriteFormat begin a new store, or the upgrade of an old one.
	CreateLog   Step = "create the log"
	WriteFormat Step = "write FORMAT"
	// Commit appends an entry to the log and syncs it.
	Commit Step = "commit"
	// Transact is a transaction in Badger. A checkpoint is some of those, and then SyncBadger and DropSegments.
	Transact     Step = "transact"
	SyncBadger   Step = "sync Badger"
	DropSegments Step = "drop segments"
)

// Interceptor takes a step by calling take, so that a test can stop before it or after it.
type Interceptor func(step Step, take func() error) error

// Intercept has f take every step from now on. Nil ends that.
func (e *Engine) Intercept(f Interceptor) { e.interceptor.Store(&f) }

func (e *Engine) do(step Step, take func() error) error {
	if f := *e.interceptor.Load(); f != nil {
		return f(step, take)
	}
	return take()
}
