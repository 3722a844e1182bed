package queue

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// Holds says what keeps a queue's messages from its consumers, or its producers from the queue.
type Holds struct {
	// Scheduled counts the messages that were put for later, and Retrying those that wait out a redelivery delay.
	Scheduled, Retrying int
	// NextDue is when the first of either is due. It is zero if there is none.
	NextDue time.Time
	// Groups counts the message groups that a consumer has.
	Groups int
	// BehindOwner counts the ready messages that only their group's consumer may have,
	// and BehindRetry those that wait for the redelivery of an earlier one of their group.
	BehindOwner, BehindRetry int
	// StandingBy counts the consumers that get nothing because the queue is exclusive to another.
	StandingBy int
	// AddressFull is blank unless the queue's address is.
	AddressFull catalog.WhenFull
}

// Holds returns that for now.
func (q *Queue) Holds() Holds {
	h := Holds{Scheduled: q.delayed.len() - q.retrying, Retrying: q.retrying, AddressFull: q.AddressFull()}
	if next, found := q.delayed.first(); found {
		h.NextDue = time.UnixMilli(next.Due)
	}
	if g := q.groups; g != nil && !q.delivery().IgnoresGroups {
		h.Groups, h.BehindOwner, h.BehindRetry = g.owned, g.behindOwner, g.behindRetry
	}
	if q.sole != nil {
		h.StandingBy = q.getters - 1
	}
	return h
}
