package amqp

import (
	"math"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// incomingWindow is how many transfer frames a client may send ahead on a
// session. Each is acted on as it is read, so the window always reopens.
const incomingWindow = 8192

// A link's end is a sender or a receiver.
const (
	roleSender   = false
	roleReceiver = true
)

// link is an attached link: a *producerLink or a *consumerLink.
type link interface {
	// flow acts on the link's part of a flow frame.
	flow(linkFlow)
	// close gives up the producer or consumer, and returns once its work is on disk.
	close(closeReason) error
}

type linkFlow struct {
	deliveryCount, credit uint32
	hasCount, hasCredit   bool
	drain, echo           bool
}

// session answers on the client's own channel and handle numbers. That is safe
// because the server starts nothing, and answers a detach or an end before it reads on.
type session struct {
	conn      *connection
	channel   uint16
	handleMax uint32
	ended     bool
	links     map[uint32]link // nil for a link that we have detached and the client has not

	nextIncomingID uint32
	windowUsed     int // transfer frames read since the window was last announced
	nextOutgoingID uint32
	clientWindow   uint32 // transfer frames that may still be sent

	nextDeliveryID uint32
	unsettled      map[uint32]unsettled // by delivery id
	ending         []*consumerLink      // to be closed after the disposition in hand
}

func (c *connection) begin(f *frame) error {
	s := &session{conn: c, channel: f.channel, links: make(map[uint32]link), unsettled: make(map[uint32]unsettled)}
	_, isReply := f.fields.OptionalUint()
	s.nextIncomingID = f.fields.RequiredUint()
	s.clientWindow = f.fields.RequiredUint()
	f.fields.Skip(1) // consumerLink-window
	s.handleMax = min(f.fields.Uint(math.MaxUint32), maxHandles-1)
	if err := malformed("begin", &f.fields); err != nil {
		return err
	}
	switch {
	case f.channel >= maxSessions:
		return failf(framingError, "channel %d is over the limit of %d sessions on a connection", f.channel, maxSessions)
	case c.sessions[f.channel] != nil:
		return failf(illegalState, "a session has already begun on channel %d", f.channel)
	case isReply:
		return failf(illegalState, "a begin answers one that was never sent")
	}
	c.sessions[f.channel] = s
	c.send(s.channel, c.compose(codec.Begin).Ushort(s.channel).Uint(s.nextOutgoingID).Uint(incomingWindow).Uint(math.MaxInt32).Uint(s.handleMax))
	return nil
}

// composeFlow starts a flow with the session's fields; a link may add its own.
func (s *session) composeFlow() codec.Builder {
	s.windowUsed = 0
	return s.conn.compose(codec.Flow).Uint(s.nextIncomingID).Uint(incomingWindow).Uint(s.nextOutgoingID).Uint(math.MaxInt32)
}

func (s *session) send(performative codec.Builder, payload ...[]byte) {
	s.conn.send(s.channel, performative, payload...)
}

// link returns nil, and no error, for a link that we have detached: frames for it were already on their way.
func (s *session) link(handle uint32) (link, error) {
	l, ok := s.links[handle]
	if !ok {
		return nil, failf(unattachedHandle, "no link is attached with handle %d", handle)
	}
	return l, nil
}

func (s *session) flow(f *frame) error {
	seen := f.fields.Uint(0)
	window := f.fields.RequiredUint()
	f.fields.Skip(2) // next-outgoing-id, outgoing-window
	handle, forLink := f.fields.OptionalUint()
	var state linkFlow
	state.deliveryCount, state.hasCount = f.fields.OptionalUint()
	state.credit, state.hasCredit = f.fields.OptionalUint()
	f.fields.Skip(1) // available
	state.drain, state.echo = f.fields.Bool(), f.fields.Bool()
	acquires := !f.fields.Map().Lookup("txn-id").IsNull()
	if err := malformed("flow", &f.fields); err != nil {
		return err
	}

	wasShut := s.clientWindow == 0
	s.clientWindow = remaining(window, seen, s.nextOutgoingID)
	if forLink {
		l, err := s.link(handle)
		if err != nil {
			return err
		}
		if l != nil && acquires {
			s.forceDetach(handle, failf(notImplemented, "acquiring messages in a transaction is not supported; settle them in it instead"))
		} else if l != nil {
			l.flow(state)
		}
	} else if state.echo {
		s.send(s.composeFlow())
	}
	if wasShut {
		s.conn.resume()
	}
	return nil
}

// remaining returns what is left of a grant of credit or window. It was made when a counter, which wraps, stood at then.
func remaining(granted, then, now uint32) uint32 {
	return granted - min(granted, now-then)
}

func (s *session) transfer(f *frame) error {
	t, err := readTransfer(f)
	if err != nil || s.ignoresTransfer(t) {
		return err
	}
	s.nextIncomingID++
	s.windowUsed++
	if s.windowUsed >= incomingWindow/2 {
		s.send(s.composeFlow())
	}
	l, err := s.link(t.handle)
	if err != nil {
		return err
	}
	switch l := l.(type) {
	case nil:
		if id, _, transacted := transactionalState(t.state); transacted {
			s.conn.transactions[string(id)].setRollbackOnly(failf(illegalState, "a message was sent on a link that had been closed"))
		}
	case *producerLink:
		t.settled = t.settled || l.current.settled
		if err := l.receive(t); err != nil {
			return err
		}
	default:
		return failf(notAllowed, "a transfer came on link %d, where the client is the receiver", t.handle)
	}
	// Refusing a pre-settled message detaches its link, and those that were already on their way are lost with it.
	if s.links[t.handle] == nil && t.endsPresettledMessage() {
		s.conn.manager.CountDiscard(discard.PresettledRefused)
	}
	return nil
}

func (s *session) detach(f *frame) error {
	handle, closed := f.fields.RequiredUint(), f.fields.Bool()
	how := closeReason{cause: causeOf(f.fields.Next()), unsubscribes: closed}
	if err := malformed("detach", &f.fields); err != nil {
		return err
	}
	l, err := s.link(handle)
	if l != nil {
		s.sendDetach(handle, closed, s.closeLink(handle, how))
	}
	delete(s.links, handle)
	return err
}

// forceDetach detaches a link from our side.
func (s *session) forceDetach(handle uint32, why *failure) {
	s.conn.log.Debug("AMQP link closed", "why", why.Error())
	if err := s.closeLink(handle, closeReason{cause: serverClosed}); err != nil {
		why = err
	}
	s.sendDetach(handle, true, why)
}

func (s *session) sendDetach(handle uint32, closed bool, why *failure) {
	if s.conn.withholds(why) {
		return
	}
	s.send(s.conn.compose(codec.Detach).Uint(handle).Bool(closed).Value(why.encode(s.conn.frameBytes)))
}

func (s *session) closeLink(handle uint32, how closeReason) *failure {
	l := s.links[handle]
	s.links[handle] = nil
	if l == nil {
		return nil
	}
	s.conn.links--
	if err := l.close(how); err != nil {
		return failureOf(err)
	}
	return nil
}

func (s *session) closeLinks(cause closeCause) (failed *failure) {
	s.stopDeliveries()
	for handle := range s.links {
		if err := s.closeLink(handle, closeReason{cause: cause}); err != nil {
			failed = err
		}
	}
	s.ended = true
	return failed
}

// stopDeliveries takes away every consumer's credit, so that what one link
// gives back as it closes is not handed to another that is about to close too.
func (s *session) stopDeliveries() {
	for _, l := range s.links {
		if out, ok := l.(*consumerLink); ok {
			out.credit = 0
		}
	}
}
