package peer

import (
	"errors"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
)

// greet tells the known members that this queue manager is up, so that they retry at once.
func (c *Channels) greet() {
	for _, s := range c.senders {
		if c.online && s.record != nil {
			target := s.target(s.receiver.Conname)
			target.Hello.Purpose = channel.Greet
			// A member that is down will greet this one in its turn.
			c.calls.Go(func() { _, _ = c.network.Call(c.ctx, target) })
		}
	}
}

// heardFrom notes that a queue manager is up: connections to an earlier run of it
// are dead, and senders that wait to retry it need wait no longer.
func (c *Channels) heardFrom(link *channel.Link) {
	c.followCopy(link)
	for _, s := range c.senders {
		if s.mayBeFor(cluster.QMID(link.Peer.QMID)) {
			s.retryNow()
		}
	}
}

// followCopy ends the connections to every run of a link's peer but its own. Senders to a replicated one move to it at once.
func (c *Channels) followCopy(link *channel.Link) {
	peer, group := link.Peer, link.Group
	for _, s := range c.senders {
		connected := s.link != nil && s.link.Peer == peer
		if group.Replicated() && s.isFor(peer, group) && s.noteActive(peer, group) && !connected {
			s.failOver()
		}
	}
	cause := peer.Name + " has restarted"
	if group.Replicated() {
		cause = peer.Name + " has elected its active instance anew"
	}
	for _, other := range c.links() {
		if other.Peer.QMID == peer.QMID && other.Peer.Run != peer.Run {
			other.Close(errors.New(cause))
		}
	}
}

// mayBeFor is true too of a sender that has no way to know who is at its address.
func (s *Sender) mayBeFor(member cluster.QMID) bool {
	if s.record != nil {
		return s.record.Member == member
	}
	return s.defined != nil && (s.defined.Contact || s.Direct())
}

// Challenge has a member's address dialled, to learn who answers there.
func (c *Channels) Challenge(member cluster.QMID) {
	for _, s := range c.senders {
		if s.record == nil || s.record.Member != member || !c.online {
			continue
		}
		s.Use()
		s.retryNow()
		if link := s.link; link != nil {
			// A rebuilt peer resets the old connection when a ping reaches it, and the sender then dials again.
			c.calls.Go(func() { _ = link.Ping(c.ctx) })
		}
	}
}
