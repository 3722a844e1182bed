package queue

import (
	"time"

	"github.com/siding-mq/siding/xmitq"
)

// Outbound is a message on a transmission queue, with where it is going.
type Outbound struct {
	xmitq.Ref
	Destination string
}

// takeOutbound is Take for the browser of a transmission queue, whose messages are on lanes. It is not woken for new ones.
func (c *Consumer) takeOutbound(limit int) (deliveries []Delivery, err error) {
	s := c.queue.set
	for len(deliveries) == 0 {
		next, err := c.nextOutbound(limit)
		if err != nil || len(next) == 0 {
			return nil, err
		}
		for _, o := range next {
			d, err := s.read(o.Ref)
			if err != nil {
				// It may have been delivered meanwhile. If not, its channel reports the loss.
				if err = c.unreadable(o.Ref, err); err != nil {
					return nil, err
				}
			} else if !o.Expired(time.Now().UnixMilli()) && c.selector.Matches(subjectOf(o.Ref, d.Data, d.Origin, "")) {
				d.Destination = o.Destination
				deliveries = append(deliveries, d)
			}
		}
	}
	return deliveries, nil
}

func (c *Consumer) nextOutbound(limit int) ([]Outbound, error) {
	s := c.queue.set
	s.lock.Lock()
	defer s.lock.Unlock()
	c.stopWaiting()
	if err := c.usable(); err != nil || limit == 0 {
		return nil, err
	}
	next, size := s.Watcher.Outbound(c.queue.name, c.cursor, limit), 0
	if len(next) == 0 {
		c.wait()
		return nil, nil
	}
	for i, o := range next {
		c.cursor = o.Order + 1
		size += int(o.Size)
		if size >= readBytes {
			next = next[:i+1]
			break
		}
	}
	// Nothing is shown before it is on disk.
	return next, s.store.Wait()
}
