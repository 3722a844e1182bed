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
		// The same consumer may be given an undeliverable-here message again.
		// Counting the attempt lets BOTHRESH put an end to that.
		f := list.Fields()
		if failed, undeliverable := f.Bool(), f.Bool(); failed || undeliverable {
			return qmgr.Failed, true
		}
		return qmgr.Released, true
	}
	return outcome, false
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
	_, isOutcome := readOutcome(state)
	kind, _, _ := state.Described()
	switch {
	case !isOutcome && kind != codec.Received && !state.IsNull():
		return failf(notImplemented, "a disposition has an unknown state; transactions are not supported")
	case !isOutcome && !settled:
		return nil
	}

	defer s.endSettledLinks()

	// A range may span four billion ids, so the shorter of it and the table is walked.
	if span := last - first; uint64(span) < uint64(len(s.unsettled)) {
		for offset := range span + 1 {
			s.conclude(first+offset, state)
		}
	} else {
		for _, id := range s.unsettledFrom(first, func(id uint32, _ unsettled) bool { return id-first <= span }) {
			s.conclude(id, state)
		}
	}
	if settled {
		return nil
	}

	// The client settles second: it is waiting to hear that the outcome will last.
	var err error
	s.conn.unlocked(func() { err = s.conn.manager.Sync() })
	if err != nil {
		return failureOf(err)
	}
	s.settle(roleSender, first, last, codec.Composite(nil, kind).Done())
	return nil
}

// conclude settles a delivery, if it is unsettled, by its state or else by its link's default outcome.
func (s *session) conclude(id uint32, state codec.Value) {
	u, ok := s.unsettled[id]
	if !ok {
		return
	}
	delete(s.unsettled, id)
	outcome, ok := readOutcome(state)
	if !ok {
		outcome = u.link.defaultOutcome
	}
	u.link.consumer.Settle(u.message, outcome)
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
