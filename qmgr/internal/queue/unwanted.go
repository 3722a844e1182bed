package queue

// Unwanted reports whether every consumer has looked at all the ready messages and taken none of them.
func (q *Queue) Unwanted() bool {
	for c := range q.consumers {
		if !c.browse && !c.waiting {
			return false
		}
	}
	return true
}

// Done reports whether the scanner has visited every ready message.
func (s *Scanner) Done() bool {
	for band, next := range s.next {
		if ref, ok := s.queue.ready.First(next); ok && ref.Order.Band() == band {
			return false
		}
	}
	return s.again.Len() == 0
}
