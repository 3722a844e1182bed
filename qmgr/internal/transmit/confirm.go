package transmit

import (
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

// loggedLanes is how many lanes on a channel are named in the log for being refused alike.
const loggedLanes = 16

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
	s.answered = true
	gotThrough := r.Accepted > s.accepted
	if gotThrough {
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
	if len(l.room.waiters) > 0 && r.Accepted == 0 {
		// Whoever asked about room must have time to use it.
		s.keepFor(turn)
	}
	l.room.answer()
	if s.current() && s.carrier.line.Len() > 0 && s.carrier.spareStreams() <= 0 && s.dispensable(time.Now()) {
		s.evict()
	}
	if gotThrough && !r.Refused {
		l.gotThrough()
	}
	s.carrier.admit()
	return nil
}

// refused decides what becomes of a lane whose receiver would not take a message.
func (l *Lane) refused(ref xmitq.Ref, refusal reason.Error, over *peer.Sender) {
	c, code := &l.lanes.config, refusal.Code
	if _, waits := l.numbering.Waiting.Get(ref.Order); ref.ID != 0 && !waits {
		// Its subscription had ended, so it was discarded as it came back.
		l.refusal.Text = ""
		return
	}
	if code == reason.UnknownObject && l.discardLateReplies(ref) {
		return
	}
	l.logRefusal(refusal, over)
	wait := max(shortestRetry, over.Settings().MessageTimer)
	later := time.Now().Add(wait)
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
		// Every route is worked out again after this, which is for nothing unless one leads here.
		if ref.Target != 0 || l.mayBeChosen() {
			c.Routes.Avoid(l.To(), later)
		}
	case reason.TooBigForQueue, reason.TooBigForManager, reason.TooBigForChannel:
		if ref.ID != 0 && l.DeadLetter(ref, code) == nil {
			c.Store.Commit()
			l.refusal.Text = ""
			return
		}
	}
	l.backOff(code, wait)
}

// mayBeChosen reports whether routing could prefer another instance to the lane's: it is advertised, or is an advertised alias's.
func (l *Lane) mayBeChosen() bool {
	name := l.record.Queue[strings.LastIndex(l.record.Queue, "@")+1:]
	return slices.ContainsFunc(l.lanes.config.Directory.Of(l.record.Member), func(r *cluster.Record) bool { return r.Queues[name].Name != "" })
}

// discardLateReplies does for a receiver of an older release what others do themselves. If a refused message was a non-persistent
// one for a temporary queue, it discards that and the like behind it, and reports true.
func (l *Lane) discardLateReplies(refused xmitq.Ref) bool {
	isLate := func(ref xmitq.Ref) bool { return ref.ID != 0 && ref.Target == 0 && !ref.Flags.Has(xmitq.Persistent) }
	if !isDynamic(l.record.Queue) || !isLate(refused) {
		return false
	}
	for _, ref := range l.numbering.Waiting.Page(refused.Order, stepMessages) {
		if isLate(ref) {
			l.Remove(ref)
			l.lanes.config.Queues.Discard(ref, discard.TemporaryEnded)
		}
	}
	l.refusal.Text = ""
	l.lanes.config.Store.CommitLazily()
	return true
}

// logRefusal tells of a lane's first refusal for a reason, unless many others are being refused for it.
func (l *Lane) logRefusal(refusal reason.Error, over *peer.Sender) {
	if l.loggedRefusal == refusal.Code {
		return
	}
	l.loggedRefusal = refusal.Code
	alike := 0
	if l.carrier != nil {
		if line := l.carrier.retries[retryCause{refusal.Code, l.Transient()}]; line != nil {
			alike = line.lanes.Len()
		}
	}
	switch log := l.lanes.config.Log; {
	case alike < loggedLanes:
		log.Warn("the receiver refused a message", "channel", over.Name(), "queue", l.record.Queue, "cause", refusal.Text)
	case alike == loggedLanes:
		log.Warn("the receiver refuses messages for many queues; DISPLAY XMITSTAT(*) lists them", "channel", over.Name(), "cause", refusal.Text)
	}
}
