package transmit

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// sentFlags are those of a message that mean the same at the other end, and so go with it.
const sentFlags = xmitq.Persistent | xmitq.Bound | xmitq.Grouped | xmitq.Noted | xmitq.MaybeDelivered | xmitq.Redistributed | xmitq.Drained

// parkedAfter is how long a lane must have had no new message for those on it to count as parked.
const parkedAfter = 5 * time.Second

var errStreamEnded = errors.New("the lane's stream has ended")

// sendingStream feeds one stream of a lane. It is a channel.Outbox, and package channel calls
// those methods without the lock. Once it is no longer its lane's stream, it does nothing.
type sendingStream struct {
	lane        *Lane
	config      *Config
	sender      *peer.Sender
	carrier     *carrier
	listed      *list.Element // among the carrier's streams
	link        *channel.Link
	closeStream func()
	work        chan struct{}
	// loan is the memory of the batches that are being written. Only Next and Closed touch it.
	loan *loan

	// keepUntil is when another lane may take its place, if it is resting.
	openedAt, lastUse, keepUntil time.Time
	// answered means that a receipt has come, and used that a batch has gone.
	answered, used bool
	// yielding means that it is to end, for the sake of other lanes, once nothing is in doubt.
	yielding bool
	// accepted is how many messages the receiver has confirmed on it.
	accepted uint64
}

func (l *Lane) openStream() {
	link := l.sender.Link()
	if l.record.Via != "" && l.record.Peer != link.Peer.QMID {
		// The channel leads to another queue manager now, or to a rebuilt one.
		l.record.Peer = link.Peer.QMID
		l.save()
		l.settle(l.numbering.Abandon)
	}
	now := time.Now()
	s := &sendingStream{
		lane: l, config: &l.lanes.config, sender: l.sender, carrier: l.carrier, link: link,
		work: make(chan struct{}, 1), openedAt: now, lastUse: now,
	}
	l.stream, l.unwanted, l.retiringOver = s, false, nil
	l.leaveIdle()
	l.lanes.streams++
	s.carrier.attach(s)
	s.closeStream = link.Carry(wireName(l.To()), s)
}

func (s *sendingStream) wake() { queue.Signal(s.work) }

func (s *sendingStream) keepFor(d time.Duration) {
	if until := time.Now().Add(d); until.After(s.keepUntil) {
		s.keepUntil = until
	}
}

func (s *sendingStream) current() bool { return s.lane.stream == s }

// wanted reports whether the lane should go on using this stream.
func (s *sendingStream) wanted() bool {
	return s.sender == s.lane.sender && s.link == s.sender.Link() && s.lane.canSend() && !s.yielding
}

// mayNumber is false too while the lane has messages that have ended, or lacks earlier ones, or routing may send its next one elsewhere.
func (s *sendingStream) mayNumber() bool {
	l := s.lane
	if !s.wanted() || l.discarding || l.inheriting() {
		return false
	}
	next, waits := l.numbering.Waiting.First(0)
	return !waits || next.Order < l.lanes.Reallocator.FirstUnchecked(l)
}

// InDoubt counts the lane's messages that the receiver has yet to confirm. The caller holds the lock.
func (s *sendingStream) InDoubt() int { return s.lane.InDoubt() }

// End ends the stream. Non-persistent messages that have been sent on it are given up. The caller holds the lock.
func (s *sendingStream) End() {
	l := s.lane
	l.stream, l.streamEndedAt = nil, time.Now()
	l.settle(func() {
		before := l.Len()
		l.numbering.Break()
		s.config.Queues.Discards.Add(discard.ChannelBroke, before-l.Len())
	})
	l.room.answer()
	s.carrier.detach(s)
	s.closeStream()
}

// Opened settles the lane against the receiver's position.
func (s *sendingStream) Opened(stated xmitq.Position) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if s.current() {
		s.lane.settleAgainst(stated, s.link, s.wake)
	}
}

// settleAgainst opens the lane's numbering at the position that the receiver has stated over a link.
func (l *Lane) settleAgainst(stated xmitq.Position, over *channel.Link, wake func()) {
	l.settle(func() {
		found := l.numbering.Open(stated, newEpoch(), wake)
		// A lane may have been retired at one end only: for a time, or with an older release for good.
		expected := l.Transient() || l.record.Retiring && stated.Number == 0
		if found.Diverged && (!expected || found.Unresolved > 0) {
			l.noteRollback(over.Peer.Name, stated, found)
		}
	})
	l.stopRetiring()
}

// draft is a batch whose bodies have yet to be read.
type draft struct {
	after xmitq.Position
	refs  []xmitq.Ref
}

// memoryFor returns what the bodies take, and the copy that is made of the small ones.
func memoryFor(drafts []draft) (total int) {
	for _, d := range drafts {
		bytes := 0
		for _, ref := range d.refs {
			bytes += int(ref.BodySize())
		}
		total += channel.Memory(len(d.refs), bytes+min(bytes, channel.BatchBytes))
	}
	return total
}

// Next numbers what it may, and returns what is numbered and on disk.
func (s *sendingStream) Next(ctx context.Context) ([]channel.Batch, error) {
	s.loan.repay()
	for probed := false; ; {
		drafts, mustProbe, err := s.collect(probed)
		probed = mustProbe
		switch {
		case err != nil:
			return nil, err
		case len(drafts) > 0:
			bytes := memoryFor(drafts)
			if s.loan = s.lane.lanes.memory.borrow(ctx, s.link, bytes, 0); s.loan == nil {
				return nil, ctx.Err()
			}
			s.giveWay(bytes)
			return s.read(drafts)
		case mustProbe:
			if err := s.link.Ping(ctx); err != nil {
				return nil, err
			}
			continue
		}
		select {
		case <-s.work:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// giveWay slows the sending of large messages that have been parked, as a long job is slowed, while commits are held up. It keeps
// its loan meanwhile, so the other lanes with such messages wait too. A lane that is being fed is never slowed, or it might not catch up.
func (s *sendingStream) giveWay(bytes int) {
	if bytes <= smallBytes {
		return
	}
	s.config.Lock.Lock()
	pause, isParked := s.config.Store.Pause(), time.Since(s.lane.fedAt) >= parkedAfter
	s.config.Lock.Unlock()
	if isParked {
		time.Sleep(pause * time.Duration(min(bytes, mediumBytes)) / mediumBytes)
	}
}

// collect reports mustProbe if messages wait only for a sign of life from the receiver.
func (s *sendingStream) collect(probed bool) (drafts []draft, mustProbe bool, err error) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if !s.current() {
		return nil, false, errStreamEnded
	}
	l, now := s.lane, time.Now()
	takesMoved, _ := l.numbering.TakesMoved()
	hasWork := takesMoved && l.room.pending() || l.numbering.CanNumber() && s.mayNumber()
	mustProbe = hasWork && !probed && !s.link.Fresh()
	if hasWork && !mustProbe {
		for _, ref := range l.numbering.NumberBefore(l.lanes.Reallocator.FirstUnchecked(l), now.UnixMilli()) {
			l.expire(ref)
		}
		s.config.Store.Commit()
		l.room.answer()
	}
	batchSize := min(max(1, s.sender.Settings().BatchSize), channel.MaxBatch)
	for total := 0; total < channel.BatchBytes; {
		refs, after := l.numbering.Outgoing(batchSize, channel.BatchBytes)
		if len(refs) == 0 {
			break
		}
		l.markLastResorts(refs)
		bytes := 0
		for _, ref := range refs {
			bytes += int(ref.Size)
		}
		drafts = append(drafts, draft{after, refs})
		total += bytes
		if s.accepted > 0 {
			s.keepUntil = now.Add(reuseWait)
		}
		s.lastUse, s.used = now, true
		s.sender.CountBatch(bytes)
	}
	return drafts, mustProbe, nil
}

// markLastResorts flags as bound the outgoing messages that have nowhere else to go, so that a receiver dead-letters what it cannot take.
func (l *Lane) markLastResorts(refs []xmitq.Ref) {
	lastResort := false
	for i, ref := range refs {
		if ref.Target == 0 {
			continue
		}
		if i == 0 || ref.Target != refs[i-1].Target {
			lastResort = !l.lanes.Route(ref.Target).HasOther(l.To())
		}
		if lastResort && !ref.Flags.Has(xmitq.Grouped) {
			refs[i].Flags |= xmitq.Bound
		}
	}
}

// read fetches the bodies, without the lock.
func (s *sendingStream) read(drafts []draft) ([]channel.Batch, error) {
	now := time.Now().UnixMilli()
	batches := make([]channel.Batch, len(drafts))
	for i, d := range drafts {
		messages := make([]channel.Message, len(d.refs))
		for j, ref := range d.refs {
			var note []byte
			data, err := s.config.Store.Body(ref)
			if err == nil && ref.Flags.Has(xmitq.Noted) {
				note, err = s.config.Store.Note(ref)
			}
			if err != nil {
				return nil, s.unreadable(err)
			}
			messages[j] = channel.Message{
				Data: data, OriginSize: ref.OriginSize, Note: note,
				Priority: ref.Priority, Attempts: ref.Attempts, Hops: ref.Hops, Flags: ref.Flags & sentFlags,
			}
			messages[j].TTL, messages[j].Delay = lifeLeft(ref, now)
		}
		batches[i] = channel.Batch{After: d.after, Messages: messages}
	}
	s.qualifyReplies(batches)
	return batches, nil
}

// unreadable stops the queue manager, unless the stream had ended and its messages were free to go.
func (s *sendingStream) unreadable(err error) error {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if s.current() || !errors.Is(err, store.ErrMissing) {
		s.config.Store.Fail(fmt.Errorf("read a message for %s: %w", s.lane.record.Queue, err))
	}
	return err
}

// Closed notes a stream that broke.
func (s *sendingStream) Closed() {
	s.loan.repay()
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if s.current() {
		s.End()
		s.lane.leaveRetryLine()
		s.lane.retry.at = time.Now().Add(shortestRetry)
	} else if s.yielding {
		s.lane.Serve()
	}
	s.carrier.admit()
	s.lane.lanes.streamClosed()
}
