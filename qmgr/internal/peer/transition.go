package peer

import (
	"errors"
	"strings"

	"github.com/siding-mq/siding/channel"
)

var (
	errIdle        = errors.New("the channel has been idle for its DISCINT")
	errChannelGone = errors.New("the channel no longer exists")
)

// Turn is what has become of a channel.
type Turn int

// The turns.
const (
	// Started means that it carries messages.
	Started Turn = iota
	// Idled, Ended and StoppedByUser are stops that were intended: by DISCINT, by the other end or a deletion, and by STOP CHANNEL here.
	Idled
	Ended
	StoppedByUser
	// Broke is a receiver's failure. A sender's is Failed while it retries, and then GaveUp.
	Broke
	Failed
	GaveUp
	// Blocked means that a caller was not admitted.
	Blocked
)

// Transition is a channel's start or stop.
type Transition struct {
	Turn Turn
	// Peer is the queue manager at the other end, and Address is where that is. Either may be blank.
	Channel, Peer, Address string
	Cause                  string
}

func (c *Channels) tell(t Transition) {
	// The channels all end with the queue manager, which is no news.
	if c.Turned != nil && !c.quiescing {
		c.Turned(t)
	}
}

// tellState passes on a sender's going from the state last announced to this one, if that starts or stops it.
func (s *Sender) tellState(state State, cause string, disconnected error) {
	t := Transition{Channel: s.name, Peer: s.peerName(), Address: s.Settings().Conname, Cause: cause}
	switch {
	case state == Running:
		t.Turn, t.Address = Started, s.link.Address()
	case state == Stopped && s.StoppedByOperator(), errors.Is(disconnected, errStoppedByOperator):
		t.Turn = StoppedByUser
	case state == Stopped:
		t.Turn = GaveUp
	case state == Retrying:
		t.Turn = Failed
	case s.announced != Running:
		return
	case errors.Is(disconnected, errIdle):
		t.Turn = Idled
	default:
		t.Turn = Ended
	}
	s.channels.tell(t)
}

// tellState is as a sender's. Why a sender has hung up is known only by its words.
func (r *Receiver) tellState(state State, cause string) {
	t := Transition{Turn: Broke, Channel: r.name, Peer: r.link.Peer.Name, Address: r.link.Address(), Cause: cause}
	switch says := func(err error) bool { return strings.Contains(cause, err.Error()) }; {
	case state == Running:
		t.Turn = Started
	case r.logged != Running:
		return
	case r.channels.stopped[r.name]:
		t.Turn = StoppedByUser
	case says(errIdle):
		t.Turn = Idled
	case says(errStoppedByOperator), says(channel.ErrStopping), says(errChannelGone):
		t.Turn = Ended
	}
	r.channels.tell(t)
}
