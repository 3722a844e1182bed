package queue

// Serial returns a number that no earlier queue of that name had, or zero if there is no such queue.
func (s *Set) Serial(name string) uint64 {
	if q := s.Get(name); q != nil {
		return q.state.Place
	}
	return 0
}
