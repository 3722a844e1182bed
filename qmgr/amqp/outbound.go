package amqp

import (
	"encoding/binary"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// transferBytes is room for a frame header and the longest transfer performative sent here.
const transferBytes = 64

// outboundDelivery is a delivery to the client, which is being cut into frames. What is left to send is head, then tail.
type outboundDelivery struct {
	id         uint32
	message    uint64
	head, tail []byte
}

// begin sends the first frame of the next message.
func (l *consumerLink) begin() {
	s, d := l.session, l.taken[0]
	stamp := stampOf(d)
	stamp.ForJMS = s.conn.originForJMS
	head, tail := message.Restamp(l.headBuffer[:0], d.Data, stamp)
	if size := uint64(len(head) + len(tail)); l.maxMessageBytes > 0 && size > l.maxMessageBytes {
		l.end(failf(messageSizeExceeded, "the next message has %d bytes and this link's max-message-size is %d; it stays on the queue", size, l.maxMessageBytes))
		return
	}
	// The write buffer copies a short head at once, but only refers to a long
	// one. So only a short one's memory can be used again.
	l.headBuffer = nil
	if len(head) < copyBelowBytes {
		l.headBuffer = head
	}
	l.taken[0], l.taken = qmgr.Delivery{}, l.taken[1:]
	l.sending, l.current = true, outboundDelivery{id: s.nextDeliveryID, message: d.ID, head: head, tail: tail}
	s.nextDeliveryID++
	l.deliveryCount++
	l.credit--
	l.emptyReported = false

	var tag [4]byte
	binary.BigEndian.PutUint32(tag[:], l.current.id)
	const messageFormat = 0
	if !l.presettled && !l.browse {
		s.unsettled[l.current.id] = unsettled{link: l, message: d.ID}
		l.unsettled++
	}
	l.sendFrame(s.conn.compose(codec.Transfer).Uint(l.handle).Uint(l.current.id).Binary(tag[:]).Uint(messageFormat))
}

// sendFrame completes a transfer performative from its settled field on, and sends it with as much as fits.
func (l *consumerLink) sendFrame(transfer codec.Builder) {
	s, d := l.session, &l.current
	room := s.conn.frameBytes - transferBytes
	head := d.head[:min(len(d.head), room)]
	tail := d.tail[:min(len(d.tail), room-len(head))]
	d.head, d.tail = d.head[len(head):], d.tail[len(tail):]
	l.sending = len(d.head)+len(d.tail) > 0

	s.send(transfer.Bool(l.presettled).Bool(l.sending), head, tail)
	s.nextOutgoingID++
	s.clientWindow--
	if !l.sending {
		if l.presettled && !l.browse {
			l.consumer.Settle(d.message, qmgr.Accepted)
		}
		*d = outboundDelivery{}
		l.endIfSettled()
	}
}

func stampOf(d qmgr.Delivery) message.Stamp {
	stamp := message.Stamp{Durable: d.Persistent, Priority: d.Priority, DeliveryCount: d.Attempts, Destination: d.Destination, Origin: d.Origin}
	stamp.Dead, stamp.Due = d.Dead.ForConsumer(), d.Due
	if d.MaybeDelivered {
		stamp.DeliveryCount = max(d.Attempts, 1)
	}
	if !d.Expiry.IsZero() {
		stamp.TTL = max(time.Until(d.Expiry), time.Millisecond)
	}
	return stamp
}
