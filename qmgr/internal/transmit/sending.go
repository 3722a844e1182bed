package transmit

import (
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

// shortestRetry keeps MRTMR(0), or a stream that keeps breaking, from spinning.
const shortestRetry = 100 * time.Millisecond

// sentFlags are those of a message that mean the same at the other end, and so go with it.
const sentFlags = xmitq.Persistent | xmitq.Bound | xmitq.Grouped | xmitq.DeadLetter | xmitq.MaybeDelivered | xmitq.Redistributed | xmitq.Drained

var errStreamEnded = errors.New("the lane's stream has ended")

// sendingStream feeds one stream of a lane. It is a channel.Outbox, and package channel calls
// those methods without the lock. Once it is no longer its lane's stream, it does nothing.
type sendingStream struct {
	lane        *Lane
	config      *Config
	sender      *peer.Sender
	link        *channel.Link
	closeStream func()
	work        chan struct{}
	lastUse     time.Time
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
	s := &sendingStream{lane: l, config: &l.lanes.config, sender: l.sender, link: link, work: make(chan struct{}, 1), lastUse: time.Now()}
	l.stream = s
	l.lanes.streams++
	s.sender.Attach(s)
	s.closeStream = link.Carry(wireName(l.To()), s)
}

func (s *sendingStream) wake() { queue.Signal(s.work) }

func (s *sendingStream) current() bool { return s.lane.stream == s }

// wanted reports whether the lane should go on using this stream.
func (s *sendingStream) wanted() bool {
	return s.sender == s.lane.sender && s.link == s.sender.Link() && s.lane.canSend()
}

// mayNumber is false too while routing may send the lane's next message elsewhere.
func (s *sendingStream) mayNumber() bool {
	next, waits := s.lane.numbering.Waiting.First(0)
	return s.wanted() && (!waits || next.Order < s.lane.lanes.Reallocator.FirstUnchecked(s.lane))
}

// InDoubt counts the lane's messages that the receiver has yet to confirm. The caller holds the lock.
func (s *sendingStream) InDoubt() int { return s.lane.InDoubt() }

// End ends the stream. Non-persistent messages that have been sent on it are given up. The caller holds the lock.
func (s *sendingStream) End() {
	l := s.lane
	before := l.Len()
	l.settle(l.numbering.Break)
	s.config.Queues.Discards.Add(discard.ChannelBroke, before-l.Len())
	l.stream, l.streamEndedAt = nil, time.Now()
	l.room.answer()
	s.sender.Detach(s)
	s.closeStream()
}

// Opened settles the lane against the receiver's position.
func (s *sendingStream) Opened(stated xmitq.Position) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if !s.current() {
		return
	}
	l := s.lane
	var found xmitq.Finding
	l.settle(func() { found = l.numbering.Open(stated, newEpoch(), s.wake) })
	// A transient lane may have been retired at one end only.
	if !found.Diverged || l.Transient() && found.Unresolved == 0 {
		return
	}
	s.config.Log.Warn("rollback found; new messages flow under a new epoch", "channel", s.sender.Name(), "queue", l.record.Queue,
		"cause", rollbackCause(s.config.Name, s.link.Peer.Name, stated, found), "unresolved", found.Unresolved)
}

// draft is a batch whose bodies have yet to be read.
type draft struct {
	after xmitq.Position
	refs  []xmitq.Ref
}

// Next numbers what it may, and returns what is numbered and on disk.
func (s *sendingStream) Next(ctx context.Context) ([]channel.Batch, error) {
	for probed := false; ; {
		drafts, mustProbe, err := s.collect(probed)
		probed = mustProbe
		switch {
		case err != nil:
			return nil, err
		case len(drafts) > 0:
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
		s.lastUse = now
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
			if err == nil && ref.Flags.Has(xmitq.DeadLetter) {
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
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if s.current() {
		s.End()
		s.lane.retryAt = time.Now().Add(shortestRetry)
	}
	s.lane.lanes.streamClosed()
}
