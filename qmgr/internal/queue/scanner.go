package queue

import "github.com/siding-mq/siding/xmitq"

// Scanner visits each of a queue's ready messages once, in order, and once more
// each time that it comes back. So what was passed over costs nothing later.
type Scanner struct {
	queue *Queue
	// next has a cursor for each priority, since a new message joins the end of its own.
	next  [10]xmitq.Order
	again xmitq.Backlog
	// lastDelayed is where NextDelayed has got to in its round, and is zero between rounds.
	// The round began when so many messages had been delayed.
	lastDelayed xmitq.Ref
	delays      int
}

// Scan returns a scanner, which must be closed.
func (q *Queue) Scan() *Scanner {
	s := q.scanOnce()
	q.scanners[s] = struct{}{}
	return s
}

// scanOnce returns a scanner that does not visit a message that comes back.
func (q *Queue) scanOnce() *Scanner {
	s := &Scanner{queue: q}
	s.Rewind()
	return s
}

// Close ends the scan.
func (s *Scanner) Close() { delete(s.queue.scanners, s) }

// Rewind starts again from the first message.
func (s *Scanner) Rewind() {
	s.again, s.lastDelayed, s.delays = xmitq.Backlog{}, xmitq.Ref{}, 0
	for band := range s.next {
		s.next[band] = xmitq.NewOrder(uint8(9-band), 0)
	}
}

// Again makes the scanner visit a message a second time. It does nothing for one that it has yet to reach.
func (s *Scanner) Again(ref xmitq.Ref) {
	if ref.Order >= s.next[ref.Order.Band()] {
		return
	}
	if _, listed := s.again.Get(ref.Order); !listed {
		s.again.Add(ref)
	}
}

// pause is for a scanner that has visited every message. Until resume it costs
// the queue nothing, and it passes over the messages that become ready meanwhile.
func (s *Scanner) pause() { delete(s.queue.scanners, s) }

func (s *Scanner) resume() {
	s.queue.scanners[s] = struct{}{}
	for band, end := range s.queue.readyEnd {
		s.next[band] = max(s.next[band], end)
	}
}

// Next returns up to limit messages, and with bodies no more than should be read in one go.
func (s *Scanner) Next(limit int, bodies bool) (refs []xmitq.Ref) {
	size := 0
	full := func() bool { return len(refs) >= limit || bodies && size >= readBytes }
	for band := range s.next {
		for back, ok := s.again.First(0); ok && back.Order.Band() == band && !full(); back, ok = s.again.First(0) {
			s.again.Remove(back.Order)
			if ref, ready := s.queue.ready.Get(back.Order); ready {
				refs, size = append(refs, ref), size+int(ref.Size)
			}
		}
		for ref := range s.queue.ready.From(s.next[band]) {
			if ref.Order.Band() != band || full() {
				break
			}
			refs, size = append(refs, ref), size+int(ref.Size)
			s.next[band] = ref.Order + 1
		}
	}
	return refs
}

// NextDelayed is as Next, for the messages that are not due yet. It goes round again whenever one has been added.
func (s *Scanner) NextDelayed(limit int, bodies bool) (refs []xmitq.Ref) {
	delayed := &s.queue.delayed
	for len(refs) == 0 && !s.DoneDelayed() {
		if s.lastDelayed.Due == 0 {
			s.delays = delayed.added
		}
		refs, s.lastDelayed = delayed.pageAfter(s.lastDelayed, limit), xmitq.Ref{}
	}
	if bodies {
		refs = firstToRead(refs)
	}
	if len(refs) > 0 {
		s.lastDelayed = refs[len(refs)-1]
	}
	return refs
}

// DoneDelayed is as Done, for NextDelayed.
func (s *Scanner) DoneDelayed() bool {
	return s.lastDelayed.Due == 0 && s.delays == s.queue.delayed.added
}
