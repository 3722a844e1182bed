package queue

import (
	"errors"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// readBytes bounds the bodies that are read in one go, beyond the first.
const readBytes = 1 << 20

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
	delayed, size := &s.queue.delayed, 0
	for len(refs) == 0 && !s.DoneDelayed() {
		if s.lastDelayed.Due == 0 {
			s.delays = delayed.added
		}
		refs, s.lastDelayed = delayed.pageAfter(s.lastDelayed, limit), xmitq.Ref{}
	}
	for i, ref := range refs {
		s.lastDelayed = ref
		size += int(ref.Size)
		if bodies && size >= readBytes {
			return refs[:i+1]
		}
	}
	return refs
}

// DoneDelayed is as Done, for NextDelayed.
func (s *Scanner) DoneDelayed() bool {
	return s.lastDelayed.Due == 0 && s.delays == s.queue.delayed.added
}

// Subject returns a message as selectors see it. Bytes that are not AMQP have no properties.
func Subject(ref xmitq.Ref, stored []byte, address string) *selector.Subject {
	data, origin := message.CutOrigin(stored, ref.OriginSize)
	return subjectOf(ref, data, origin, address)
}

func subjectOf(ref xmitq.Ref, data []byte, origin message.Origin, address string) *selector.Subject {
	parsed, err := message.Read(data)
	if err != nil {
		parsed = message.Message{}
	}
	return &selector.Subject{
		Message: parsed, Priority: int(ref.Priority), Persistent: ref.Flags.Has(xmitq.Persistent),
		Expiry: ref.Expiry, Size: len(data), Address: address, Origin: origin,
	}
}

// Inspect reads the first of the messages, as many as should be read in one go,
// for selectors. It releases the lock meanwhile, and gives nil for one that has
// gone. It asks exists about a missing body, which is otherwise damage.
func (s *Set) Inspect(refs []xmitq.Ref, address string, exists func(xmitq.Ref) bool) ([]*selector.Subject, error) {
	return s.inspect(refs, address, exists, nil)
}

// inspect is as Inspect, and gives nil too for a message that a selector does not match. However long that takes, others have the lock.
func (s *Set) inspect(refs []xmitq.Ref, address string, exists func(xmitq.Ref) bool, wants *selector.Selector) ([]*selector.Subject, error) {
	var subjects []*selector.Subject
	var failures []error
	s.lock.Unlock()
	for size := 0; len(subjects) < len(refs) && size < readBytes; {
		ref := refs[len(subjects)]
		var subject *selector.Subject
		data, err := s.store.Body(ref)
		if err == nil {
			subject = Subject(ref, data, address)
		}
		if subject != nil && !wants.Matches(subject) {
			subject = nil
		}
		subjects, failures, size = append(subjects, subject), append(failures, err), size+int(ref.Size)
	}
	s.lock.Lock()
	for i, err := range failures {
		if err != nil && s.unreadable(err, address, exists(refs[i])) != nil {
			return nil, err
		}
	}
	return subjects, nil
}

// unreadable tells damage, which stops the queue manager, from a message that left while it was being read.
func (s *Set) unreadable(err error, name string, exists bool) error {
	if errors.Is(err, store.ErrMissing) && !exists {
		return nil
	}
	err = fmt.Errorf("read a message of %s: %w", name, err)
	if !errors.Is(err, store.ErrClosed) {
		s.store.Fail(err)
	}
	return err
}
