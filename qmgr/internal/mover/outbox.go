package mover

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

// shortestRetry keeps MRTMR(0), or a stream that keeps breaking, from spinning.
const shortestRetry = 100 * time.Millisecond

var errStreamEnded = errors.New("the lane's stream has ended")

// outbox feeds one stream of a lane. The channel calls it without the lock.
// Once it is no longer its lane's outbox, it does nothing.
type outbox struct {
	lane     *lane
	sender   *sender
	link     *channel.Link
	cut      func()
	work     chan struct{}
	lastUse  time.Time
	accepted uint64
}

func (l *lane) openStream() {
	if peer := l.sender.link.Peer.QMID; l.Via != "" && l.Peer != peer {
		// The channel leads to another queue manager now, or to a rebuilt one.
		l.Peer = peer
		l.save()
		l.settle(l.Abandon)
	}
	o := &outbox{lane: l, sender: l.sender, link: l.sender.link, work: make(chan struct{}, 1), lastUse: time.Now()}
	l.outbox = o
	l.mover.streams++
	o.sender.streams++
	o.cut = o.link.Carry(l.stream(), o)
}

func (o *outbox) wake() { queue.Signal(o.work) }

func (o *outbox) current() bool { return o.lane.outbox == o }

// wanted reports whether the lane should go on using this stream.
func (o *outbox) wanted() bool {
	return o.sender == o.lane.sender && o.link == o.sender.link && o.sender.carries(o.lane)
}

// mayNumber is false too while the lane holds messages that routing now sends elsewhere.
func (o *outbox) mayNumber() bool { return o.wanted() && !o.lane.strayed() }

func (o *outbox) end() {
	before := o.lane.Len()
	o.lane.settle(o.lane.Break)
	o.lane.mover.Queues.Discards.Add(discard.ChannelBroke, before-o.lane.Len())
	o.lane.outbox, o.lane.endedAt = nil, time.Now()
	o.lane.tellSuitors()
	o.sender.streams--
	o.cut()
}

func newEpoch() uint64 { return max(1, rand.Uint64()) }

// Opened settles the lane against the receiver's position.
func (o *outbox) Opened(stated xmitq.Position) {
	l, m := o.lane, o.lane.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if !o.current() {
		return
	}
	var found xmitq.Finding
	l.settle(func() { found = l.Open(stated, newEpoch(), o.wake) })
	// A transient lane may have been retired at one end only.
	if !found.Diverged || l.transient() && found.Unresolved == 0 {
		return
	}
	what := rollbackCause(m.Self.Name, o.link.Peer.Name, stated, found)
	m.Log.Warn("rollback found; new messages flow under a new epoch", "channel", o.sender.name, "queue", l.Queue, "cause", what, "unresolved", found.Unresolved)
}

// draft is a batch whose bodies have yet to be read.
type draft struct {
	channel.Batch
	refs []xmitq.Ref
}

// Next numbers what it may, and returns what is numbered and on disk.
func (o *outbox) Next(ctx context.Context) ([]channel.Batch, error) {
	for probed := false; ; {
		drafts, probe, err := o.collect(probed)
		probed = probe
		switch {
		case err != nil:
			return nil, err
		case len(drafts) > 0:
			return o.read(drafts)
		case probe:
			if err := o.link.Ping(ctx); err != nil {
				return nil, err
			}
			continue
		}
		select {
		case <-o.work:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// collect reports probe if messages wait only for a sign of life from the receiver.
func (o *outbox) collect(probed bool) (drafts []draft, probe bool, err error) {
	l, m := o.lane, o.lane.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if !o.current() {
		return nil, false, errStreamEnded
	}
	now := time.Now()
	takes, _ := l.TakesMoved()
	courted := takes && !l.askedAt.IsZero()
	if courted || l.CanNumber() && o.mayNumber() {
		if probe = !probed && !o.link.Fresh(); !probe {
			for _, ref := range l.Number(now.UnixMilli()) {
				l.expire(ref)
			}
			m.Store.Commit()
			l.tellSuitors()
		}
	}
	count := min(max(1, o.sender.settings().BatchSize), channel.MaxBatch)
	for size := 0; size < channel.BatchBytes; {
		refs, after := l.Outgoing(count, channel.BatchBytes)
		if len(refs) == 0 {
			break
		}
		drafts = append(drafts, draft{channel.Batch{After: after}, refs})
		bytes, lastResort := 0, false
		for i, ref := range refs {
			bytes += int(ref.Size)
			if ref.Target != 0 && (i == 0 || ref.Target != refs[i-1].Target) {
				lastResort = !m.route(m.targets.byID[ref.Target]).hasOther(l.laneKey)
			}
			// To the receiver, a message with nowhere else to go is as good as bound.
			if ref.Target != 0 && lastResort && !ref.Flags.Has(xmitq.Grouped) {
				refs[i].Flags |= xmitq.Bound
			}
		}
		size += bytes
		o.lastUse = now
		o.sender.traffic.Batches++
		o.sender.traffic.Bytes += uint64(bytes)
	}
	return drafts, probe, nil
}

func (o *outbox) read(drafts []draft) ([]channel.Batch, error) {
	now := time.Now().UnixMilli()
	batches := make([]channel.Batch, len(drafts))
	for i, d := range drafts {
		d.Messages = make([]channel.Message, len(d.refs))
		for j, ref := range d.refs {
			var note []byte
			data, err := o.lane.mover.Store.Body(ref)
			if err == nil && ref.Flags.Has(xmitq.DeadLetter) {
				note, err = o.lane.mover.Store.Note(ref)
			}
			if err != nil {
				return nil, o.unreadable(err)
			}
			d.Messages[j] = channel.Message{Data: data, Note: note, Priority: ref.Priority, Attempts: ref.Attempts, Hops: ref.Hops, Flags: ref.Flags & travelling}
			d.Messages[j].TTL, d.Messages[j].Delay = lifeLeft(ref, now)
		}
		batches[i] = d.Batch
	}
	return batches, nil
}

// travelling are the flags that mean the same at the other end.
const travelling = xmitq.Persistent | xmitq.Bound | xmitq.Grouped | xmitq.DeadLetter | xmitq.MaybeDelivered | xmitq.Redistributed | xmitq.Drained

// unreadable stops the queue manager, unless the stream had ended and its messages were free to go.
func (o *outbox) unreadable(err error) error {
	m := o.lane.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if o.current() || !errors.Is(err, store.ErrMissing) {
		m.Store.Fail(fmt.Errorf("read a message for %s: %w", o.lane.Queue, err))
	}
	return err
}

// Confirm deletes what the receiver has, and acts on a refusal.
func (o *outbox) Confirm(r xmitq.Receipt) (err error) {
	l, m := o.lane, o.lane.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if !o.current() {
		return nil
	}
	var refused xmitq.Ref
	l.settle(func() { refused, err = l.Confirm(r) })
	if err != nil {
		return err
	}
	// Only what is confirmed counts, or a message refused again and again would look like traffic.
	if r.Accepted > o.accepted {
		o.sender.traffic.Messages += r.Accepted - o.accepted
		o.accepted, o.sender.traffic.LastMessage = r.Accepted, time.Now()
	}
	if r.Text != "" || r.Accepted > 0 {
		l.problem, l.refusal = r.Text, reason.Code(r.Reason)
	}
	if r.Refused {
		o.end()
		l.refused(refused, r, o.sender)
	}
	l.serve()
	l.tellSuitors()
	return nil
}

// refused decides what becomes of a lane whose receiver would not take a message.
func (l *lane) refused(ref xmitq.Ref, r xmitq.Receipt, s *sender) {
	m := l.mover
	if l.logged != r.Reason {
		l.logged = r.Reason
		m.Log.Warn("the receiver refused a message", "channel", s.name, "queue", l.Queue, "cause", r.Text)
	}
	later := time.Now().Add(max(shortestRetry, s.settings().MessageTimer))
	if ref.Flags.Has(xmitq.Redistributed) {
		// It goes back to its queue, and the lane's other traffic is not held up.
		l.backOffUntil = later
		return
	}
	code := reason.Code(r.Reason)
	if ref.Flags.Has(xmitq.Overdue) && code != reason.QueueFull && code != reason.NoSpace && code != reason.NotAvailable {
		// The receiver will not keep it, and it must not hold up the messages behind it.
		l.remove(ref)
		l.expireHere(ref)
		m.Store.Commit()
		return
	}
	switch code {
	case reason.QueueFull:
		// The receiver withholds credit until there is room.
		return
	case reason.UnknownObject, reason.PutInhibited:
		l.avoidUntil = later
		m.dropRoutes()
	case reason.TooBigForQueue, reason.TooBigForManager, reason.TooBigForChannel:
		if ref.ID != 0 && l.deadLetter(ref, code) == nil {
			m.Store.Commit()
			l.problem = ""
			return
		}
	}
	l.retryAt = later
}

// Closed notes a stream that broke.
func (o *outbox) Closed() {
	m := o.lane.mover
	m.Lock.Lock()
	defer m.Lock.Unlock()
	if o.current() {
		o.end()
		o.lane.retryAt = time.Now().Add(shortestRetry)
	}
	m.streamClosed()
}
