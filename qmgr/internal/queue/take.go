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
	// Attempts counts earlier deliveries that failed.
	Attempts int
	// MaybeDelivered marks a message that may have reached a consumer before a crash.
	MaybeDelivered bool
	Dead           *DeadLetter
	// Destination is where a message on a transmission queue is going: QUEUE@QM, or the address that it is held for.
	Destination string
}

// Take returns up to limit messages that are ready now. It may wait for the disk, but not for messages.
func (c *Consumer) Take(limit int) ([]Delivery, error) {
	if c.outbound {
		return c.takeOutbound(limit)
	}
	for {
		refs, err := c.reserve(limit)
		if err != nil || len(refs) == 0 {
			return nil, err
		}
		deliveries := make([]Delivery, 0, len(refs))
		for _, ref := range refs {
			d, err := c.queue.set.read(ref)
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

// reserve picks the messages to deliver. If there are none, the consumer is put in line to be woken.
func (c *Consumer) reserve(limit int) ([]xmitq.Ref, error) {
	q := c.queue
	q.set.lock.Lock()
	defer q.set.lock.Unlock()
	defer q.passTurn()
	c.stopWaiting()
	var refs []xmitq.Ref
	leased, expired := true, 0
	// Each round that finds nothing doubles how many messages the next looks at.
	for look := limit; len(refs) == 0; look = min(2*look, stepMessages) {
		// Any number of expired messages may come before the first live one, so others are let in.
		if expired >= stepMessages {
			expired = 0
			if err := q.set.store.Rest(); err != nil {
				return nil, err
			}
		}
		found, more, err := c.find(look)
		if err != nil {
			return nil, err
		}
		now := time.Now()
		for _, ref := range found {
			switch _, barred := c.barred[ref.ID]; {
			case barred:
			case ref.Expired(now.UnixMilli()):
				q.expire(q.take(ref))
				expired++
			case len(refs) == limit && c.scanner != nil:
				c.scanner.Again(ref)
			case len(refs) == limit:
			case c.browse:
				refs = append(refs, ref)
			default:
				refs = append(refs, ref)
				c.unsettled[ref.ID] = q.take(ref)
				q.unsettled++
				q.status.LastGet = now
				leased = (!ref.Flags.Has(xmitq.Persistent) || q.extendLease(ref.Order.Arrival())) && leased
			}
		}
		if !more {
			break
		}
	}
	if len(refs) == 0 && limit > 0 {
		c.wait()
	}
	if !leased {
		return refs, q.set.store.Wait()
	}
	return refs, nil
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

// find looks at up to count ready messages and returns those that the consumer
// wants, and whether it looked at any. For a selector it releases the lock meanwhile.
func (c *Consumer) find(count int) (found []xmitq.Ref, looked bool, err error) {
	q := c.queue
	if err := c.usable(); err != nil {
		return nil, false, err
	}
	if c.scanner == nil {
		size := 0
		for ref := range q.ready.From(0) {
			if len(found) >= count || size >= readBytes {
				break
			}
			found, size = append(found, ref), size+int(ref.Size)
		}
		return found, len(found) > 0, nil
	}
	refs := c.scanner.Next(count, true)
	if c.selector == nil || len(refs) == 0 {
		return refs, len(refs) > 0, nil
	}
	subjects, err := q.set.inspect(refs, q.Definition.BoundTo(), q.IsReady, c.selector)
	for i, subject := range subjects {
		if ref, ready := q.ready.Get(refs[i].Order); ready && subject != nil {
			found = append(found, ref)
		}
	}
	if err == nil {
		err = c.usable()
	}
	return found, true, err
}

func (s *Set) read(ref xmitq.Ref) (d Delivery, err error) {
	d = Delivery{
		ID: ref.ID, Persistent: ref.Flags.Has(xmitq.Persistent), Priority: int(ref.Priority),
		Attempts: int(ref.Attempts), MaybeDelivered: ref.Flags.Has(xmitq.MaybeDelivered),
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
	return q.set.unreadable(err, q.name, delivered || q.IsReady(ref))
}
