package store

import "github.com/siding-mq/siding/qmgr/internal/budget"

var VolatileBytes = budget.For(0).NonPersistent

// EmptyCache makes the next read of each stored body go to the engine.
func (s *Store) EmptyCache() {
	s.bodies.mu.Lock()
	defer s.bodies.mu.Unlock()
	s.bodies.young, s.bodies.old = generation{}, generation{}
}
