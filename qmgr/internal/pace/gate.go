package pace

import "sync"

// Gate is a lock as a crowd of goroutines has it. They queue at the gate, and only one at a time for
// the lock itself. So however many are woken together, whoever else wants the lock waits behind just one.
type Gate struct {
	Locker
	line sync.Mutex
}

// Lock takes the lock, in turn.
func (g *Gate) Lock() {
	g.line.Lock()
	defer g.line.Unlock()
	g.Locker.Lock()
}
