package transmit

import (
	"slices"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// answerWait is how long redistribution waits to hear whether a taker has room
// before it goes on without that one. Not waiting would give a whole backlog to
// whichever answered first, whatever its priority and weight.
const answerWait = 250 * time.Millisecond

// Room is what is known of a receiver's room for a redistributed message.
type Room int

// The answers.
const (
	HasRoom Room = iota
	NoRoom
	RoomUnknown
)

// roomQuery is the question, put to a lane's receiver by opening a stream, of whether it has room.
type roomQuery struct {
	// askedAt is zero unless an answer is awaited.
	askedAt time.Time
	waiters []chan<- struct{}
	// refusedUntil follows the refusal of a redistributed message.
	refusedUntil time.Time
}

func (q *roomQuery) pending() bool { return !q.askedAt.IsZero() }

// answer wakes those that wait for news of the lane.
func (q *roomQuery) answer() {
	for _, wake := range q.waiters {
		queue.Signal(wake)
	}
	q.waiters, q.askedAt = nil, time.Time{}
}

// AskRoom says whether the lane can take a redistributed message now, and sets about finding out if that is not known.
// Unless it can, ask again when wake is signalled, or at the time returned if that is not zero.
func (l *Lane) AskRoom(wake chan<- struct{}, now time.Time) (Room, time.Time) {
	q := &l.room
	takes, known := l.numbering.TakesMoved()
	refused := now.Before(q.refusedUntil)
	if takes && !refused && l.stream.wanted() && l.stream.link.Fresh() {
		q.askedAt = time.Time{}
		l.stream.keepFor(turn)
		return HasRoom, time.Time{}
	}
	if !slices.Contains(q.waiters, wake) {
		q.waiters = append(q.waiters, wake)
	}
	switch {
	case refused:
		return NoRoom, q.refusedUntil
	case known && (!takes || !l.stream.wanted()):
		q.askedAt = time.Time{}
		return NoRoom, time.Time{}
	case !q.pending():
		q.askedAt = now
	}
	l.Serve()
	if deadline := q.askedAt.Add(answerWait); now.Before(deadline) {
		return RoomUnknown, deadline
	}
	return NoRoom, time.Time{}
}

// MayHaveRoom is false if the receiver has said that it has none. It asks nothing.
func (l *Lane) MayHaveRoom() bool {
	takes, known := l.numbering.TakesMoved()
	return (takes || !known || l.InDoubt() > 0) && !time.Now().Before(l.room.refusedUntil)
}

// AddMoved takes a redistributed message, just after AskRoom has found room. It is numbered in the commit that
// takes it off its queue, so it does not wait for a taker that has gone. If it is refused, it returns to its Home.
func (l *Lane) AddMoved(ref xmitq.Ref, by route.Target) {
	ref.Target = l.lanes.targets.number(by)
	l.add(ref, true)
	if l.numbering.Waiting.Len() > 0 {
		// Its stream has gone to another lane since.
		l.recheck()
	}
}
