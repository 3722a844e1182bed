package amqp

import (
	"cmp"
	"slices"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// unsettled is a message that has been delivered to the client, and has no outcome yet.
type unsettled struct {
	link    *consumerLink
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

// settlement is what a disposition frame says of its deliveries. The zero
// value leaves them to their link's default outcome.
type settlement struct {
	kind      codec.Descriptor
	outcome   qmgr.Outcome
	given     bool // there is an outcome
	elsewhere bool // undeliverable-here
	objection qmgr.Objection
	in        *transaction
	settled   bool
}

func readSettlement(state codec.Value, settled bool) settlement {
	kind, list, _ := state.Described()
	v := settlement{kind: kind, settled: settled}
	v.outcome, v.given = readOutcome(state)
	if kind == codec.Modified {
		f := list.Fields()
		f.Skip(1) // delivery-failed
		v.elsewhere = f.Bool()
	}
	if kind == codec.Rejected {
		outer := list.Fields()
		_, cause, _ := outer.Next().Described()
		f := cause.Fields()
		v.objection = qmgr.Objection{Condition: f.Text(), Description: f.Text()}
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
		return nil // nothing is kept of a put that has been answered, so its sender has nothing to add
	}
	id, state, transacted := transactionalState(state)
	v := readSettlement(state, settled)
	if transacted {
		var unknown *failure
		v.in, unknown = s.conn.transaction(id)
		if unknown != nil {
			// Its transaction has already been rolled back, so treat it as that rollback would have: as a failed attempt.
			v = settlement{kind: codec.Released, outcome: qmgr.Failed, given: true}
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
			s.settleDelivery(first+offset, v)
		}
	} else {
		for _, id := range s.unsettledFrom(first, func(id uint32, _ unsettled) bool { return id-first <= span }) {
			s.settleDelivery(id, v)
		}
	}
	if settled || v.in != nil {
		return nil
	}

	// The client has not settled: it waits to hear that the outcome is on disk.
	var err error
	s.conn.unlocked(func() { err = s.conn.manager.Sync() })
	if err != nil {
		return failureOf(err)
	}
	s.settle(roleSender, first, last, codec.Composite(nil, v.kind).Done())
	return nil
}

// settleDelivery settles a delivery, if it is unsettled, now or with its transaction.
func (s *session) settleDelivery(id uint32, v settlement) {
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
	if v.objection != (qmgr.Objection{}) {
		consumer.Object(u.message, v.objection)
	}
	if v.in == nil {
		consumer.Settle(u.message, v.outcome)
	} else if err := consumer.SettleIn(v.in.unit, u.message, v.outcome); err != nil {
		v.in.setRollbackOnly(failureOf(err))
		consumer.Settle(u.message, qmgr.Released)
		if !v.settled {
			s.settle(roleSender, id, id, codec.Composite(nil, codec.Released).Done())
		}
	} else if !v.settled {
		v.in.awaiting = append(v.in.awaiting, transactedGet{s, id, v.kind})
	}
	u.link.unsettled--
	if u.link.unsettled == 0 && u.link.ending != nil && !u.link.closed {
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
