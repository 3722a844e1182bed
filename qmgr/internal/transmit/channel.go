package transmit

import (
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// Sender returns the channel that the lane should use, or nil if there is none.
func (l *Lane) Sender() *peer.Sender { return l.sender }

// Channel names the one that it last had, which may be gone.
func (l *Lane) Channel() string { return l.record.Channel }

// TransmitQueue names the one that its messages count on.
func (l *Lane) TransmitQueue() string { return l.transmitQueue }

// GetDisabled reports whether its transmission queue is GET(DISABLED), so that nothing is sent.
func (l *Lane) GetDisabled() bool {
	q := l.lanes.config.Catalog.Queues[l.transmitQueue]
	return q != nil && q.GetDisabled
}

// canSend reports whether the lane's messages can flow over its channel now.
func (l *Lane) canSend() bool {
	s := l.sender
	if s == nil || !s.CanSend() || l.GetDisabled() {
		return false
	}
	return l.record.Via != "" || !s.Direct() && s.Link().Peer.QMID == string(l.record.Member)
}

// chooseChannel picks the channel that carries a lane, and with it the
// transmission queue that its messages count on. Since that is only a count, a
// change of DEFCLXQ or CLCHNAME moves no message and can strand none.
func (l *Lane) chooseChannel() {
	c, r := &l.lanes.config, &l.record
	if r.Via != "" {
		l.sender = c.Channels.SenderFrom(r.Via)
	} else {
		l.sender = c.Channels.Sender(c.Routes.BestChannel(r.Instance, r.Channel))
	}
	if l.sender != nil && l.sender.Name() != r.Channel {
		r.Channel = l.sender.Name()
		l.save()
	}
	if r.Via == "" && r.Channel != "" {
		l.count(-l.Len())
		l.transmitQueue = l.lanes.transmitQueueFor(r.Channel)
		l.count(l.Len())
	}
}

// transmitQueueFor names a cluster sender's transmission queue, which it makes if DEFCLXQ calls for one.
func (ls *Lanes) transmitQueueFor(channel string) string {
	c := &ls.config
	name := c.Catalog.TransmitQueueFor(channel)
	if _, exists := c.Catalog.Object(mqsc.FamilyQueue, name); !exists {
		c.Queues.Create(c.Catalog.Copy(catalog.TransmitModel, name, map[mqsc.Attr]string{"DEFTYPE": "PERMDYN", "USAGE": "XMITQ"}))
	}
	if q := c.Catalog.Queues[name]; q == nil || !q.Transmission {
		return catalog.TransmitQueue
	}
	return name
}
