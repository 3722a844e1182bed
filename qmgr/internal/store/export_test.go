package store

const VolatileBytes = volatileBytes

// EmptyCache makes the next read of each stored body go to the engine.
func (s *Store) EmptyCache() {
	s.bodies.mu.Lock()
	defer s.bodies.mu.Unlock()
	s.bodies.young, s.bodies.old = generation{}, generation{}
}
