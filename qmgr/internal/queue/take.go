package queue

import (
	"errors"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/xmitq"
)

var errConsumerClosed = errors.New("the consumer is closed")

// Delivery is a message in a consumer's hands.
type Delivery struct {
	ID uint64
	// Data is the message as its producer sent it. It must not be changed.
	Data []byte
	// Origin is who put it and when.
	Origin     message.Origin
	Persistent bool
	Priority   int
	// Expiry is zero if the message does not expire.
	Expiry time.Time
	// Due is zero unless a browser is shown the message before it is due.
	Due time.Time
	// Arrived is when it joined the queue.
	Arrived time.Time
	// Unsettled marks a message that a browser is shown while a consumer holds it.
	Unsettled bool
	// Attempts counts earlier deliveries that failed.
	Attempts int
	// MaybeDelivered marks a message that may have reached a consumer before a crash.
	MaybeDelivered bool
	Dead           *DeadLetter
	// Destination is where a message on a transmission queue is going: QUEUE@QM, or the address that it is held for.
	Destination string
}

// Take returns up to limit messages that are ready now, and fewer if they are many or large. It may wait for the disk, but not for messages.
func (c *Consumer) Take(limit int) ([]Delivery, error) {
	if c.outbound {
		return c.takeOutbound(min(limit, takeAtOnce))
	}
	for {
		refs, err := c.reserve(limit)
		if err != nil || len(refs) == 0 {
			return nil, err
		}
		deliveries := make([]Delivery, 0, len(refs))
		for _, ref := range refs {
			d, err := c.queue.set.read(ref)
			d.Unsettled = c.seesUnsettled
			if c.seesDelayed && ref.Due > time.Now().UnixMilli() {
				d.Due = time.UnixMilli(ref.Due)
			}
			if err == nil {
				deliveries = append(deliveries, d)
			} else if err = c.unreadable(ref, err); err != nil {
				return nil, err
			}
		}
		if err := c.queue.set.store.AwaitActive(); err != nil {
			return nil, err
		}
		if len(deliveries) > 0 {
			return deliveries, nil
		}
	}
}

func (c *Consumer) usable() error {
	switch {
	case c.closed:
		return errConsumerClosed
	case c.revoked != nil:
		return c.revoked
	case c.queue.deleting:
		return reason.QueueDeleted.Refuse("get from "+c.queue.name, "it was temporary, and its creator has closed it")
	case c.queue.Definition.GetDisabled:
		return c.queue.getInhibited()
	}
	return nil
}

func (s *Set) read(ref xmitq.Ref) (d Delivery, err error) {
	d = Delivery{
		ID: ref.ID, Persistent: ref.Flags.Has(xmitq.Persistent), Priority: int(ref.Priority),
		Attempts: int(ref.Attempts), MaybeDelivered: ref.Flags.Has(xmitq.MaybeDelivered), Arrived: time.UnixMilli(ref.Since),
	}
	if ref.Expiry != 0 {
		d.Expiry = time.UnixMilli(ref.Expiry)
	}
	stored, err := s.store.Body(ref)
	if err != nil {
		return d, err
	}
	d.Data, d.Origin = message.CutOrigin(stored, ref.OriginSize)
	if ref.Flags.Has(xmitq.DeadLetter) {
		d.Dead, err = s.readNote(ref)
	}
	return d, err
}

func (c *Consumer) unreadable(ref xmitq.Ref, err error) error {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	_, delivered := c.unsettled[ref.ID]
	return q.set.unreadable(err, q.name, delivered || q.Contains(ref))
}
