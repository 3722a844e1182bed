package transmit

import (
	"cmp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/route"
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
	r := &l.record
	l.useSender(l.lanes.bestSender(r.Instance, r.Channel))
	if l.sender != nil && l.sender.Name() != r.Channel {
		r.Channel = l.sender.Name()
		l.save()
	}
	l.chooseTransmitQueue()
}

// bestSender returns the channel for messages to an instance, or nil. It keeps the current one unless another is better.
func (ls *Lanes) bestSender(to route.Instance, current string) *peer.Sender {
	if to.Via != "" {
		return ls.config.Channels.SenderFrom(to.Via)
	}
	return ls.config.Channels.Sender(ls.config.Routes.BestChannel(to, current))
}

func (l *Lane) chooseTransmitQueue() {
	ls := l.lanes
	if l.record.Via != "" || l.record.Channel == "" {
		return
	}
	name := ls.transmitQueueFor(l.record.Channel)
	if l.counted > 0 {
		ls.depths[l.transmitQueue] -= l.counted
		ls.depths[name] += l.counted
	}
	l.transmitQueue = name
}

// transmitQueueTo names the one that a message for an instance would count on. It makes no lane, since the put may be refused.
func (ls *Lanes) transmitQueueTo(to route.Instance) string {
	if l := ls.byInstance[to]; l != nil {
		return l.transmitQueue
	}
	if s := ls.bestSender(to, ""); s != nil && to.Via == "" {
		return ls.transmitQueueFor(s.Name())
	}
	return cmp.Or(to.Via, catalog.TransmitQueue)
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
