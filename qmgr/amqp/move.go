package amqp

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// A drain may send the clients of the channels to other members. The next member knows nothing of what this one has
// stored, so a connection is closed only when all that was acted on has been answered, and what follows is not acted on:
// the client can then repeat whatever has no answer. Its consumers get no more meanwhile, so that such a moment comes.

// moveGrace is how long a client that is sent away has to answer the close. Shutting the socket
// while it still writes would reset the connection, and could take the last answers with it.
const moveGrace = 5 * time.Second

type moveStage int

const (
	working moveStage = iota
	// leaving takes no new work, and waits for the last puts to be answered.
	leaving
	// dismissed has been sent its close.
	dismissed
	// turnedAway came during the move, and was never served.
	turnedAway
)

// move is a connection's part in that. The connection's mutex guards it.
type move struct {
	qmgr.ClientMove
	// changed is nil for the owner's clients, which stay.
	changed <-chan struct{}
	stage   moveStage
}

// checkMove refuses a new client while clients are being sent away.
func (c *connection) checkMove() error {
	if c.login.Channel == "" {
		return nil
	}
	move, changed := c.manager.ClientMove()
	c.move.ClientMove = move
	if move.On {
		c.move.stage = turnedAway
		return c.farewell()
	}
	c.move.changed = changed
	return nil
}

// isTurnedAwayUnanswered reports whether a refused client must not get our open. Qpid Proton takes any open
// for success and goes back to its first address, so it would come here for ever. It does not name itself,
// so only the clients that are known to heed a refusal are told of one.
func (c *connection) isTurnedAwayUnanswered() bool {
	return c.move.stage == turnedAway && !c.qpidJMS && !strings.HasPrefix(c.container, ownContainers)
}

// followMove pauses or resumes the consumers, if the move has changed.
func (c *connection) followMove() {
	select {
	case <-c.move.changed:
	default:
		return
	}
	c.move.ClientMove, c.move.changed = c.manager.ClientMove()
	for _, s := range c.sessions {
		for _, l := range s.links {
			if l, ok := l.(*consumerLink); ok && l.isPaused() {
				l.giveBack(0)
			} else if ok {
				l.deliver()
			}
		}
	}
}

// isPaused reports whether a link gets no new message. One on a temporary queue
// goes on to the end: its messages cannot move, and an open transaction may be waiting for one.
func (l *consumerLink) isPaused() bool {
	m := &l.session.conn.move
	return m.stage != working || m.On && !l.browse && !l.temporary
}

// leaveIfIdle takes a connection that is to move as far towards its close as it can go.
func (c *connection) leaveIfIdle() {
	if c.busy || c.abandoned {
		return
	}
	if c.move.On && c.move.stage == working && c.isBetweenTransactions() {
		c.move.stage = leaving
	}
	if c.move.stage == leaving && !c.anyLink(awaitsAnswers) {
		c.send(0, c.composeWith(codec.Close, c.farewell()))
		c.move.stage = dismissed
		time.AfterFunc(moveGrace, func() { c.cancel(nil) })
	}
}

func (c *connection) isBetweenTransactions() bool {
	if c.discharges > 0 {
		return false
	}
	declaring := map[*coordinator]bool{}
	for _, t := range c.transactions {
		if t.used {
			return false
		}
		declaring[t.owner] = true
	}
	return !c.anyLink(func(l link) bool {
		switch l := l.(type) {
		case *consumerLink:
			return l.unsettled > 0 || l.sending
		case *producerLink:
			// Qpid JMS takes a commit for done only once the next transaction has been declared.
			return l.arriving || c.qpidJMS && l.coordinator != nil && !declaring[l.coordinator]
		}
		return false
	})
}

func awaitsAnswers(l link) bool {
	producer, ok := l.(*producerLink)
	return ok && producer.unconfirmed > 0
}

func (c *connection) anyLink(is func(link) bool) bool {
	for _, s := range c.sessions {
		for _, l := range s.links {
			if is(l) {
				return true
			}
		}
	}
	return false
}

// ignores reports whether a frame came too late to be acted on. A transfer is left to ignoresTransfer.
func (c *connection) ignores(f *frame) bool {
	switch {
	case c.move.stage == working || f.performative == codec.Close:
		return false
	case f.performative == codec.Transfer:
		return c.sessions[f.channel] == nil
	}
	return true
}

// ignoresTransfer lets a pre-settled message through to the last, since its producer will not send it again.
func (s *session) ignoresTransfer(t transfer) bool {
	if s.conn.move.stage == working {
		return false
	}
	l, ok := s.links[t.handle].(*producerLink)
	_, _, transacted := transactionalState(t.state)
	return !ok || l.coordinator != nil || transacted || !t.settled && !l.current.settled
}

// farewell is the error that has a client connect elsewhere. Only Qpid JMS follows a redirect; the other libraries would give up at one.
func (c *connection) farewell() *failure {
	f := &failure{
		condition: connectionForced, reason: reason.NotAvailable,
		description: fmt.Sprintf("queue manager %s is draining, and takes no clients (%d); connect to another member", c.manager.Name(), int(reason.NotAvailable)),
	}
	addresses, _ := mqsc.ParseConname(c.move.To) // DRAIN QMGR has checked it
	if len(addresses) == 0 {
		return f
	}
	address := addresses[c.server.redirected.Add(1)%uint64(len(addresses))]
	f.description += ", such as " + address
	if c.qpidJMS {
		host, digits, _ := net.SplitHostPort(address)
		port, _ := strconv.Atoi(digits)
		f.condition = connectionRedirect
		f.info = codec.Map(nil).Symbol("network-host").String(host).Symbol("port").Int(int32(port)).Done()
	}
	return f
}
