package transmit

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/siding-mq/siding/channel"
)

// The most that a small and a medium batch take. The default MAXMSGL makes a medium one.
const (
	smallBytes  = 1 << 20
	mediumBytes = 5 << 20
)

// memory is the budget for the batches that are under way in one direction. Batches of each size have a pool
// of their own, so that a large one on a slow link holds up no small ones. It needs no lock of the caller's.
type memory struct{ small, medium, large pool }

// newMemory shares out a budget. A channel borrows more from a pool only while it has under channelBytes of it.
func newMemory(bytes, channelBytes int) *memory {
	return &memory{
		small:  pool{limit: bytes / 4, channelLimit: channelBytes},
		medium: pool{limit: bytes / 2, channelLimit: channelBytes},
		large:  pool{limit: bytes / 4, channelLimit: channelBytes},
	}
}

func (m *memory) poolFor(bytes int) *pool {
	switch {
	case bytes <= smallBytes:
		return &m.small
	case bytes <= mediumBytes:
		return &m.medium
	}
	return &m.large
}

// borrow waits for its turn, and returns nil if the context ends first, or its patience does. Zero is endless patience.
func (m *memory) borrow(ctx context.Context, link *channel.Link, bytes int, patience time.Duration) *loan {
	l, granted := m.poolFor(bytes).ask(link, bytes, forBatch)
	return l.await(ctx, granted, patience)
}

// borrowAhead is borrow, with endless patience, for a batch that has yet to be sent.
func (m *memory) borrowAhead(ctx context.Context, link *channel.Link, bytes int) *loan {
	l, granted := m.poolFor(bytes).ask(link, bytes, ahead)
	return l.await(ctx, granted, 0)
}

func (l *loan) await(ctx context.Context, granted <-chan struct{}, patience time.Duration) *loan {
	if granted == nil {
		return l
	}
	var tooLate <-chan time.Time
	if patience > 0 {
		tooLate = time.After(patience)
	}
	select {
	case <-granted:
		return l
	case <-tooLate:
	case <-ctx.Done():
	}
	l.repay()
	return nil
}

// pool lends bytes to channels. Those that wait take turns, and each serves its own lanes in order.
// What is lent never passes the limit, except that a batch which is larger is lent the whole pool.
type pool struct {
	limit, channelLimit int

	mu        sync.Mutex
	lent      int
	borrowers map[*channel.Link]*borrower
	// turns has the borrowers that wait.
	turns list.List
}

// borrower is a channel that has a loan from a pool, or waits for one.
type borrower struct {
	link    *channel.Link
	lent    int
	waiting list.List // of loans
	turn    *list.Element
	// batchesWaiting counts those of the waiting loans that are for a batch, and unclaimed has the granted ones that are ahead of theirs.
	batchesWaiting int
	unclaimed      []*loan
}

// purpose is what a loan is for.
type purpose int

const (
	forBatch purpose = iota
	// A loan that is ahead of its batch gives way to any batch of its own channel. The
	// sender may have to send that one first, and then each would wait for the other.
	ahead
)

// loan is some bytes of a pool.
type loan struct {
	pool     *pool
	borrower *borrower // nil once repaid
	bytes    int
	purpose  purpose
	// waiting is its place in line, until granted is closed.
	waiting *list.Element
	granted chan struct{}
}

// ask returns a loan and, unless it is granted at once, what to wait for.
func (p *pool) ask(link *channel.Link, bytes int, why purpose) (*loan, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.borrowers == nil {
		p.borrowers = map[*channel.Link]*borrower{}
	}
	b := p.borrowers[link]
	if b == nil {
		b = &borrower{link: link}
		p.borrowers[link] = b
	}
	l := &loan{pool: p, borrower: b, bytes: max(1, bytes), purpose: why, granted: make(chan struct{})}
	l.waiting = b.waiting.PushBack(l)
	if b.turn == nil {
		b.turn = p.turns.PushBack(b)
	}
	if why == forBatch {
		b.batchesWaiting++
		for len(b.unclaimed) > 0 {
			b.unclaimed[0].end()
		}
	}
	p.lend()
	if l.waiting == nil {
		return l, nil
	}
	return l, l.granted
}

// lend grants the loans whose turn it is. One that does not fit yet is not passed over, or it might never fit.
func (p *pool) lend() {
	// Some is always left for a channel that has yet to ask.
	share := min(p.channelLimit, p.limit/(len(p.borrowers)+1))
	for turn := p.turns.Front(); turn != nil; {
		b := turn.Value.(*borrower)
		l := b.waiting.Front().Value.(*loan)
		switch {
		case b.lent > 0 && b.lent+l.bytes > share:
			turn = turn.Next()
			continue
		case p.lent > 0 && p.lent+l.bytes > p.limit:
			return
		}
		close(l.granted)
		if l.purpose == ahead && b.batchesWaiting > 0 {
			l.end()
			continue
		}
		p.lent += l.bytes
		b.lent += l.bytes
		p.turns.MoveToBack(turn)
		l.leaveLine()
		if l.purpose == ahead {
			b.unclaimed = append(b.unclaimed, l)
		}
		turn = p.turns.Front()
	}
}

func (l *loan) leaveLine() {
	b := l.borrower
	b.waiting.Remove(l.waiting)
	l.waiting = nil
	if l.purpose == forBatch {
		b.batchesWaiting--
	}
	if b.waiting.Len() == 0 {
		l.pool.turns.Remove(b.turn)
		b.turn = nil
	}
}

// repay gives the bytes back, or gives up waiting for them. It does nothing for a nil loan, or a second time.
func (l *loan) repay() {
	if l == nil {
		return
	}
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.borrower != nil {
		l.end()
		p.lend()
	}
}

// claim makes a loan that was ahead of its batch that batch's. It reports false if the loan has ended meanwhile.
func (l *loan) claim() bool {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.borrower != nil {
		l.borrower.forget(l)
	}
	return l.borrower != nil
}

func (b *borrower) forget(l *loan) {
	b.unclaimed = slices.DeleteFunc(b.unclaimed, func(other *loan) bool { return other == l })
}

// end is repay, but lends nothing. The caller holds the pool's lock.
func (l *loan) end() {
	p, b := l.pool, l.borrower
	if l.waiting != nil {
		l.leaveLine()
	} else {
		p.lent -= l.bytes
		b.lent -= l.bytes
		b.forget(l)
	}
	l.borrower = nil
	if b.lent == 0 && b.turn == nil {
		delete(p.borrowers, b.link)
	}
}
