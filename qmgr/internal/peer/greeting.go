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
func (c *Channels) heardFrom(peer channel.Identity) {
	closeIfStale := func(link *channel.Link) {
		if link != nil && link.Peer.QMID == peer.QMID && link.Peer.Run != peer.Run {
			link.Close(errors.New(peer.Name + " has restarted"))
		}
	}
	for _, r := range c.receivers {
		closeIfStale(r.link)
	}
	for _, s := range c.senders {
		closeIfStale(s.link)
		if s.mayBeFor(cluster.QMID(peer.QMID)) {
			s.retryNow()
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
