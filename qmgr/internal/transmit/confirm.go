package transmit

import (
	"time"

	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// Confirm deletes what the receiver has, and acts on a refusal.
func (s *sendingStream) Confirm(r xmitq.Receipt) (err error) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if !s.current() {
		return nil
	}
	l := s.lane
	var refused xmitq.Ref
	l.settle(func() { refused, err = l.numbering.Confirm(r) })
	if err != nil {
		return err
	}
	if r.Accepted > s.accepted {
		s.sender.CountConfirmed(r.Accepted - s.accepted)
		s.accepted = r.Accepted
	}
	refusal := reason.Error{Code: reason.Code(r.Reason), Text: r.Text}
	if r.Text != "" || r.Accepted > 0 {
		l.refusal = refusal
	}
	if r.Refused {
		s.End()
		l.refused(refused, refusal, s.sender)
	}
	l.Serve()
	l.room.answer()
	return nil
}

// refused decides what becomes of a lane whose receiver would not take a message.
func (l *Lane) refused(ref xmitq.Ref, refusal reason.Error, over *peer.Sender) {
	c, code := &l.lanes.config, refusal.Code
	if l.loggedRefusal != code {
		l.loggedRefusal = code
		c.Log.Warn("the receiver refused a message", "channel", over.Name(), "queue", l.record.Queue, "cause", refusal.Text)
	}
	later := time.Now().Add(max(shortestRetry, over.Settings().MessageTimer))
	if ref.Flags.Has(xmitq.Redistributed) {
		// It goes back to its queue, and the lane's other traffic goes on.
		l.room.refusedUntil = later
		return
	}
	if ref.Flags.Has(xmitq.Overdue) && code != reason.QueueFull && code != reason.NoSpace && code != reason.NotAvailable {
		// The receiver will not keep it, and it must not block the messages behind it.
		l.Remove(ref)
		l.expireHere(ref)
		c.Store.Commit()
		return
	}
	switch code {
	case reason.QueueFull:
		// The receiver withholds credit until there is room.
		return
	case reason.UnknownObject, reason.PutInhibited:
		c.Routes.Avoid(l.To(), later)
	case reason.TooBigForQueue, reason.TooBigForManager, reason.TooBigForChannel:
		if ref.ID != 0 && l.DeadLetter(ref, code) == nil {
			c.Store.Commit()
			l.refusal.Text = ""
			return
		}
	}
	l.retryAt = later
}
