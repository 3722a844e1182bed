package transmit

import (
	"context"
	"fmt"
	"time"
	"weak"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/xmitq"
)

// receivingStream takes one stream of a lane. It is a channel.BoundedInbox, and package channel calls those methods without the lock.
type receivingStream struct {
	arrivals *Arrivals
	config   *Config
	end      *receivingEnd
	receiver *peer.Receiver
	// to is what the lane names, and onward resolves that where it is not simply a local queue.
	to        route.Name
	onward    *route.Handle
	numbering *xmitq.Intake
	// news is signalled when the next receipt may differ from lastReceipt.
	news        chan struct{}
	lastReceipt xmitq.Receipt

	// loans are the memory of the batch that is being read.
	loans []*loan
	// keptLoan is for the turnedAwayBytes of the lane's last stream, until keptLoanTimer repays it.
	turnedAwayBytes int
	keptLoan        *loan
	keptLoanTimer   *time.Timer
}

// Open opens the receiving end of a lane, and shuts out its earlier stream.
func (a *Arrivals) Open(over *peer.Receiver, lane string) channel.Inbox {
	to, _ := parseWireName(lane)
	s := &receivingStream{
		arrivals: a, config: a.config, end: a.end(over.Member(), lane), receiver: over,
		to: to, onward: a.config.Routes.NewForwarder(to, route.AnyRouting),
	}
	end := s.end
	s.news, s.turnedAwayBytes = end.spareNews, end.turnedAwayBytes
	if s.news == nil {
		s.news = make(chan struct{}, 1)
	}
	end.spareNews, end.turnedAwayBytes, end.toldGone = nil, 0, weak.Pointer[peer.Receiver]{}
	s.numbering = end.numbering.Open(func() { queue.Signal(s.news) })
	a.streamOpened(over)
	return s
}

// Position states where the lane stands, once that is on disk.
func (s *receivingStream) Position(ctx context.Context) (xmitq.Position, error) {
	s.awaitTurn(ctx)
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	position := s.end.numbering.Position()
	return position, s.config.Store.Wait()
}

// Deliver places a batch, and the lane's new number, in one unit.
func (s *receivingStream) Deliver(batch channel.Batch) (err error) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	arrivals := s.arrivalsOf(batch)
	now, count, bytes := time.Now(), 0, 0
	place := func(i int) (xmitq.Ref, *xmitq.Refusal) {
		message := &arrivals[i]
		if refusal := s.place(message, now); refusal != nil {
			return xmitq.Ref{}, &xmitq.Refusal{Reason: int(refusal.Code), Text: refusal.Text}
		}
		count, bytes = count+1, bytes+message.Size()
		return xmitq.Ref{Flags: message.Flags, Size: uint32(message.Size())}, nil
	}
	s.config.Store.Atomically(func() { err = s.numbering.Accept(batch.After, len(arrivals), place) })
	for i := range arrivals {
		s.config.Store.DiscardBody(&arrivals[i].body)
	}
	if err != nil {
		return fmt.Errorf("a batch for %s: %w", s.end.record.Queue, err)
	}
	loans := s.takeLoans()
	s.config.Store.After(func() { repay(loans) })
	s.config.Store.Commit()
	s.receiver.CountBatch(count, bytes, now)
	return nil
}

// Receipt waits until there is something new to tell the sender.
func (s *receivingStream) Receipt(ctx context.Context) (xmitq.Receipt, error) {
	for {
		receipt, isNew, again, err := s.currentReceipt()
		if isNew || err != nil {
			return receipt, err
		}
		var later <-chan time.Time
		if !again.IsZero() {
			later = time.After(time.Until(again))
		}
		select {
		case <-s.news:
		case <-later:
		case <-ctx.Done():
			return receipt, ctx.Err()
		}
	}
}

// currentReceipt also returns when time alone may change it, or zero.
func (s *receivingStream) currentReceipt() (r xmitq.Receipt, isNew bool, again time.Time, err error) {
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if !s.numbering.Current() {
		return r, false, again, errStreamEnded
	}
	credit, full, again := s.credit()
	spare := 0
	if q, _ := s.localQueue(); q != nil {
		spare = q.RoomToMoveIn()
		if q.HasMoved() {
			q.OnRoom(s.news)
		}
	}
	r = s.numbering.Receipt(credit, spare)
	if full != nil && !r.Refused {
		r.Reason, r.Text = int(full.Code), full.Text
	}
	isNew = r != s.lastReceipt
	s.lastReceipt = r
	return r, isNew, again, nil
}

// Closed notes the end of the stream.
func (s *receivingStream) Closed() {
	repay(append(s.takeLoans(), s.keptLoan))
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	s.numbering.Close()
	s.end.spareNews = s.news
	s.arrivals.streamClosed(s.receiver)
}
