package amqp

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// unsettled is a message that a client holds.
type unsettled struct {
	link    *outgoing
	message uint64
}

// readOutcome says what a delivery state means for the message, if it is an outcome.
func readOutcome(state codec.Value) (outcome qmgr.Outcome, ok bool) {
	switch kind, list, _ := state.Described(); kind {
	case codec.Accepted:
		return qmgr.Accepted, true
	case codec.Rejected:
		return qmgr.Rejected, true
	case codec.Released:
		return qmgr.Released, true
	case codec.Modified:
		if f := list.Fields(); f.Bool() {
			return qmgr.Failed, true
		}
		return qmgr.Released, true
	}
	return outcome, false
}

// verdict is what a disposition says of its deliveries. The zero verdict leaves them to their link's default outcome.
type verdict struct {
	kind      codec.Descriptor
	outcome   qmgr.Outcome
	given     bool // there is an outcome
	elsewhere bool // undeliverable-here
	in        *transaction
	settled   bool
}

func readVerdict(state codec.Value, settled bool) verdict {
	kind, list, _ := state.Described()
	v := verdict{kind: kind, settled: settled}
	v.outcome, v.given = readOutcome(state)
	if kind == codec.Modified {
		f := list.Fields()
		f.Skip(1) // delivery-failed
		v.elsewhere = f.Bool()
	}
	return v
}

func (s *session) disposition(f *frame) error {
	fromReceiver, first := f.fields.Bool(), f.fields.RequiredUint()
	last, settled, state := f.fields.Uint(first), f.fields.Bool(), f.fields.Next()
	if err := malformed("disposition", &f.fields); err != nil {
		return err
	}
	if !fromReceiver {
		return nil // we settle puts first, so a sender has nothing to add
	}
	id, state, transacted := transactionalState(state)
	v := readVerdict(state, settled)
	if transacted {
		var unknown *failure
		if v.in, unknown = s.conn.transaction(id); unknown != nil {
			// As if it had come just before the rollback that the client has missed.
			v = verdict{kind: codec.Released, outcome: qmgr.Failed, given: true}
		}
	}
	switch {
	case !v.given && v.kind != codec.Received && !state.IsNull():
		return failf(notImplemented, "a disposition has an unknown state")
	case !v.given && !settled:
		return nil
	}

	defer s.endSettledLinks()

	// A range may span four billion ids, so the shorter of it and the table is walked.
	if span := last - first; uint64(span) < uint64(len(s.unsettled)) {
		for offset := range span + 1 {
			s.conclude(first+offset, v)
		}
	} else {
		for _, id := range s.unsettledFrom(first, func(id uint32, _ unsettled) bool { return id-first <= span }) {
			s.conclude(id, v)
		}
	}
	if settled || v.in != nil {
		return nil
	}

	// The client settles second: it is waiting to hear that the outcome will last.
	var err error
	s.conn.unlocked(func() { err = s.conn.manager.Sync() })
	if err != nil {
		return failureOf(err)
	}
	s.settle(roleSender, first, last, codec.Composite(nil, v.kind).Done())
	return nil
}

// conclude settles a delivery, if it is unsettled, now or with its transaction.
func (s *session) conclude(id uint32, v verdict) {
	u, ok := s.unsettled[id]
	if !ok {
		return
	}
	delete(s.unsettled, id)
	consumer := u.link.consumer
	if !v.given {
		v.outcome = u.link.defaultOutcome
	}
	if v.elsewhere {
		consumer.Bar(u.message)
	}
	if v.in == nil {
		consumer.Settle(u.message, v.outcome)
	} else if err := consumer.SettleIn(v.in.unit, u.message, v.outcome); err != nil {
		v.in.spoil(failureOf(err))
		consumer.Settle(u.message, qmgr.Released)
		if !v.settled {
			s.settle(roleSender, id, id, codec.Composite(nil, codec.Released).Done())
		}
	} else if !v.settled {
		v.in.awaiting = append(v.in.awaiting, heldGet{s, id, v.kind})
	}
	if u.link.unsettled--; u.link.unsettled == 0 && u.link.ending != nil && !u.link.closed {
		s.ending = append(s.ending, u.link)
	}
}

// endSettledLinks closes the links that waited only for a disposition, once that has been answered.
func (s *session) endSettledLinks() {
	for _, l := range s.ending {
		l.endIfSettled()
	}
	s.ending = nil
}

// unsettledFrom returns the ids of the deliveries that match, counting up from origin and wrapping.
func (s *session) unsettledFrom(origin uint32, match func(uint32, unsettled) bool) []uint32 {
	var ids []uint32
	for id, u := range s.unsettled {
		if match(id, u) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b uint32) int { return cmp.Compare(a-origin, b-origin) })
	return ids
}
