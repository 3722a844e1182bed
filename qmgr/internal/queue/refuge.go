package queue

import (
	"errors"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/selector"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// Refuge is the local queues that have been found to have room for a dead letter. Call Add before the lock is released.
type Refuge struct {
	queues []*Queue
	letter Letter
}

// DeadQueues returns where a message of letter.Address goes when it cannot be delivered, or says why there is nowhere.
// If the letter has no Data and a DEADADDR needs that, it is read without releasing the lock.
func (s *Set) DeadQueues(letter Letter) (Refuge, error) {
	policy := s.catalog.Policy(letter.Address)
	if policy.DeadAddress == "" && policy.DeadQueue == "" {
		return Refuge{}, errors.New(s.manager + " has no DEADQ; set one with ALTER QMGR")
	}
	return s.findRefuge(letter, policy.DeadAddress, "DEADQ", policy.DeadQueue)
}

// findRefuge tries an address, and then the queue that an attribute names. Either may be blank, but not both.
func (s *Set) findRefuge(letter Letter, address, attribute, name string) (Refuge, error) {
	if address != "" {
		if r, err := s.refugeAt(address, letter); err == nil || name == "" {
			return r, err
		}
	}
	q := s.getThroughAlias(name)
	switch q {
	case nil:
		return Refuge{}, fmt.Errorf("the %s of %s, %s, is not a local queue or a put-enabled alias of one", attribute, s.manager, name)
	case letter.from:
		return Refuge{}, fmt.Errorf("it is on the %s already", attribute)
	}
	if refusal := q.Check(int(letter.Ref.Size)); refusal != nil {
		return Refuge{}, refusal
	}
	return Refuge{[]*Queue{q}, letter}, nil
}

// needsBody reports whether a dead letter must be read to be routed through an address: for a filter, or for a second copy.
func (s *Set) needsBody(address string) bool {
	names := s.catalog.BoundTo(address)
	return len(names) > 1 || len(names) == 1 && s.catalog.Queues[names[0]].Filter != ""
}

// refugeAt routes a dead letter as a put is, but among an address's local queues alone: to each multicast one whose filter it passes, and to one such anycast queue.
func (s *Set) refugeAt(address string, letter Letter) (Refuge, error) {
	if letter.from != nil && letter.from.Definition.BoundTo() == address {
		return Refuge{}, fmt.Errorf("it is at address %s already", address)
	}
	var subject *selector.Subject
	if s.needsBody(address) {
		if err := s.complete(&letter); err != nil {
			return Refuge{}, err
		}
		subject = Subject(letter.Ref, letter.Data, address)
		subject.Dead = letter.ForConsumer()
	}
	r := Refuge{letter: letter}
	var anycast []*Queue
	var anycastRefusal error
	for _, name := range s.catalog.BoundTo(address) {
		q := s.byName[name]
		if q == nil || q.deleting || !q.filter.Matches(subject) {
			continue
		}
		switch refusal := q.Check(int(letter.Ref.Size)); {
		case refusal != nil && q.Definition.Multicast:
			return Refuge{}, refusal
		case refusal != nil:
			anycastRefusal = refusal
		case q.Definition.Multicast:
			r.queues = append(r.queues, q)
		default:
			anycast = append(anycast, q)
		}
	}
	switch {
	case len(anycast) > 0:
		s.anycastTurn++
		r.queues = append(r.queues, anycast[s.anycastTurn%len(anycast)])
	case anycastRefusal != nil:
		return Refuge{}, anycastRefusal
	case len(r.queues) == 0:
		return Refuge{}, fmt.Errorf("address %s has no queue on %s whose FILTER the message passes", address, s.manager)
	}
	return r, nil
}

// complete gives a stored letter its body and, if it is a dead letter already, the note that it keeps.
func (s *Set) complete(letter *Letter) (err error) {
	if letter.Data == nil {
		letter.Data, err = s.store.Body(letter.Ref)
	}
	if err == nil && letter.Ref.ID != 0 && letter.Ref.Flags.Has(xmitq.DeadLetter) {
		var first *DeadLetter
		if first, err = s.readNote(letter.Ref); err == nil {
			letter.DeadLetter = *first
		}
	}
	if err != nil {
		return s.unreadable(err, letter.Address, true)
	}
	return nil
}

// Add puts the message, whose body is saved, on the first of the queues, and in the same unit a copy on each other.
func (r Refuge) Add(ref xmitq.Ref) {
	s, why := r.queues[0].set, r.letter.DeadLetter
	s.store.Atomically(func() {
		others := r.queues[1:]
		firstID := s.store.SaveCopies(&store.Body{Data: r.letter.Data, Persistent: ref.Flags.Has(xmitq.Persistent)}, len(others))
		r.queues[0].addDead(ref, why)
		ref.Flags &^= xmitq.Noted // since each needs a note of its own
		for i, q := range others {
			ref.ID = firstID + uint64(i)
			q.addDead(ref, why)
		}
	})
}

// Plan is for a message that is not stored yet. It returns the queues, and the reference and the note that each is to be given.
func (r Refuge) Plan(ref xmitq.Ref) ([]*Queue, xmitq.Ref, []byte) {
	return r.queues, asDead(ref), r.queues[0].set.noteOf(r.letter.DeadLetter)
}
