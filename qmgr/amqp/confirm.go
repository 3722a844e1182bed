package amqp

import (
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

var stateAccepted = codec.Value(codec.Composite(nil, codec.Accepted).Done())

// pendingPut is a message that the queue manager has taken and not yet made safe.
type pendingPut struct {
	link          *producerLink
	id            uint32
	settled       bool // by the client, which wants no outcome
	clientSettles bool // once it has the outcome
	size          int
	err           error
}

// confirmations carries finished puts from the queue manager, whose callback
// must not wait for a connection, to the writer.
type confirmations struct {
	mu           sync.Mutex
	changed      sync.Cond
	pendingBytes int
	finished     []pendingPut
}

// reserve counts a put as pending, once there is room. Meanwhile the socket is
// not read, which holds the client back. A message of any size may go alone.
func (c *confirmations) reserve(size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.pendingBytes > 0 && c.pendingBytes+size > maxUnconfirmedBytes {
		c.changed.Wait()
	}
	c.pendingBytes += size
}

// release undoes reserve for a put that was refused at once.
func (c *confirmations) release(size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pendingBytes -= size
}

func (c *confirmations) add(put pendingPut, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	put.err = err
	c.finished = append(c.finished, put)
	c.pendingBytes -= put.size
	c.changed.Signal()
}

// awaitAll returns when no put is pending. No message is empty, so bytes are enough to tell.
func (c *confirmations) awaitAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.pendingBytes > 0 {
		c.changed.Wait()
	}
}

func (c *confirmations) take() []pendingPut {
	c.mu.Lock()
	defer c.mu.Unlock()
	finished := c.finished
	c.finished = nil
	return finished
}

// answerPuts sends the outcomes of finished puts, one disposition for each run of accepted ones.
func (c *connection) answerPuts() {
	puts := c.confirmed.take()
	for len(puts) > 0 {
		first, run := puts[0], 1
		for run < len(puts) && puts[run].continues(puts[run-1]) {
			run++
		}
		l := first.link
		switch {
		case first.err != nil:
			l.leaveInDoubt(first.err)
		case !first.settled:
			l.session.answer(first.id, puts[run-1].id, first.clientSettles, stateAccepted)
		}
		l.unconfirmed -= uint32(run)
		l.grantCredit()
		puts = puts[run:]
	}
}

// continues reports whether one disposition can cover both puts. A range never
// wraps past zero, since not every client copes with one that does.
func (p pendingPut) continues(previous pendingPut) bool {
	return p.link == previous.link && p.id == previous.id+1 && p.id != 0 &&
		p.settled == previous.settled && p.clientSettles == previous.clientSettles && p.err == nil && previous.err == nil
}

// reject refuses a delivery, within its transaction if it has one.
func (s *session) reject(a inboundDelivery, in *transaction, why *failure) {
	if s.conn.withholds(why) {
		return
	}
	s.answer(a.id, a.id, a.clientSettles, in.state(codec.Composite(nil, codec.Rejected).Value(why.encode(s.conn.frameBytes)).Done()))
}

// answer gives the outcome of puts. Nothing is kept of one that the client is to settle, since links are not resumed.
func (s *session) answer(first, last uint32, clientSettles bool, state codec.Value) {
	s.send(s.conn.compose(codec.Disposition).Bool(roleReceiver).Uint(first).Uint(last).Bool(!clientSettles).Value(state))
}

func (s *session) settle(role bool, first, last uint32, state codec.Value) {
	const settled = true
	s.send(s.conn.compose(codec.Disposition).Bool(role).Uint(first).Uint(last).Bool(settled).Value(state))
}
