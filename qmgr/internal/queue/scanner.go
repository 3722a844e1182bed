package queue

import (
	"errors"
	"fmt"
	"slices"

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
	// delayedLeft is the delayed messages that NextDelayed has yet to visit. It
	// was copied when the queue's delays had this value.
	delayedLeft []xmitq.Ref
	delays      int
}

// Scan returns a scanner, which must be closed.
func (q *Queue) Scan() *Scanner {
	s := q.scanOnce()
	q.scanners = append(q.scanners, s)
	return s
}

// scanOnce returns a scanner that does not visit a message that comes back.
func (q *Queue) scanOnce() *Scanner {
	s := &Scanner{queue: q}
	s.Rewind()
	return s
}

// Close ends the scan.
func (s *Scanner) Close() {
	s.queue.scanners = slices.DeleteFunc(s.queue.scanners, func(other *Scanner) bool { return other == s })
}

// Rewind starts again from the first message.
func (s *Scanner) Rewind() {
	s.again, s.delayedLeft, s.delays = xmitq.Backlog{}, nil, 0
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

// skip passes over a message that has just arrived, and reports false for one that has instead
// returned to the queue. Call it only when the scanner has visited all the others.
func (s *Scanner) skip(ref xmitq.Ref) bool {
	next := &s.next[ref.Order.Band()]
	if ref.Order < *next {
		return false
	}
	*next = ref.Order + 1
	return true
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
	if q := s.queue; len(s.delayedLeft) == 0 && s.delays != q.delays {
		s.delayedLeft, s.delays = slices.Clone(q.delayed), q.delays
	}
	for size := 0; len(s.delayedLeft) > 0 && len(refs) < limit && (!bodies || size < readBytes); s.delayedLeft = s.delayedLeft[1:] {
		refs, size = append(refs, s.delayedLeft[0]), size+int(s.delayedLeft[0].Size)
	}
	return refs
}

// DoneDelayed is as Done, for NextDelayed.
func (s *Scanner) DoneDelayed() bool { return len(s.delayedLeft) == 0 && s.delays == s.queue.delays }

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
