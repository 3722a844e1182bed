package pace

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// crowded is a lock that notes whether two have ever wanted it at once.
type crowded struct {
	Mutex
	wanting    atomic.Int32
	wasCrowded atomic.Bool
}

func (c *crowded) Lock() {
	if c.wanting.Add(1) > 1 {
		c.wasCrowded.Store(true)
	}
	c.Mutex.Lock()
	c.wanting.Add(-1)
}

func TestOnlyOneOfACrowdWaitsForTheLock(t *testing.T) {
	const crowd = 50
	lock := &crowded{}
	gate, count := &Gate{Locker: lock}, 0
	var all sync.WaitGroup
	for range crowd {
		all.Go(func() {
			gate.Lock()
			defer gate.Unlock()
			runtime.Gosched() // so that others arrive
			count++
		})
	}
	all.Wait()
	if count != crowd || lock.wasCrowded.Load() {
		t.Errorf("%d of %d had the lock, and it is %v that two waited for it at once", count, crowd, lock.wasCrowded.Load())
	}
}
