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

// firstToRead returns as many of the first messages as should be read in one go.
func firstToRead(refs []xmitq.Ref) []xmitq.Ref {
	size := 0
	for i, ref := range refs {
		size += int(ref.Size)
		if size >= readBytes {
			return refs[:i+1]
		}
	}
	return refs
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
	refs = firstToRead(refs)
	subjects, failures := make([]*selector.Subject, len(refs)), make([]error, len(refs))
	s.lock.Unlock()
	for i, ref := range refs {
		var letter Letter
		if letter, failures[i] = s.readLetter(ref, true); failures[i] != nil {
			continue
		}
		subject := Subject(ref, letter.Data, address)
		if ref.Flags.Has(xmitq.DeadLetter) {
			subject.Dead = letter.ForConsumer()
		}
		if wants.Matches(subject) {
			subjects[i] = subject
		}
	}
	s.lock.Lock()
	for i, err := range failures {
		if err != nil && s.unreadable(err, address, exists(refs[i])) != nil {
			return nil, err
		}
	}
	return subjects, nil
}

// readLetter reads a message's note, if it has one, and perhaps its body. It needs no lock.
func (s *Set) readLetter(ref xmitq.Ref, body bool) (letter Letter, err error) {
	letter.Ref = ref
	if ref.Flags.Has(xmitq.DeadLetter) {
		why, err := s.readNote(ref)
		if err != nil {
			return letter, err
		}
		letter.DeadLetter = *why
	}
	if body {
		letter.Data, err = s.store.Body(ref)
	}
	return letter, err
}

// readLetters releases the lock meanwhile.
func (s *Set) readLetters(refs []xmitq.Ref, bodies bool) ([]Letter, []error) {
	s.lock.Unlock()
	defer s.lock.Lock()
	letters, failures := make([]Letter, len(refs)), make([]error, len(refs))
	for i, ref := range refs {
		letters[i], failures[i] = s.readLetter(ref, bodies)
	}
	return letters, failures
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
