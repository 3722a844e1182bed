package amqp

import (
	"context"
	"fmt"
	"math"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// loadPrefetch is the credit of all of a Load's consumers on one queue manager, which share it.
const loadPrefetch = 2048

// loadConsumer accepts a Load's messages, one range for each read, and leaves all others on the queue.
type loadConsumer struct {
	client
	run *loadRun

	prefetch, count, granted uint32 // granted is the count at which the credit runs out
	id                       uint32 // of the delivery in hand
	parts                    []byte // its frames so far
	first, accepted          uint32 // a range that the server has yet to hear of
}

// consume gets until links ends. It calls attached once the queue is open.
func (r *loadRun) consume(links context.Context, door Door, attached func()) error {
	c := &loadConsumer{run: r, prefetch: uint32(max(16, loadPrefetch/r.Consumers))}
	open := false
	c.beforeWait, c.waiting = c.acknowledge, func() bool { return !open }
	return c.converse(links, door, func() error {
		// What it still holds when it closes goes back as if it had never been delivered.
		source := codec.Composite(nil, codec.Source).String(r.Address).Null().Null().Null().Null().Null().Null().Null().
			Value(codec.Composite(nil, codec.Released).Done()).Done()
		c.send(c.compose(codec.Attach).String("get").Uint(0).Bool(roleReceiver).Ubyte(sendUnsettled).Ubyte(receiveFirst).
			Value(source).Value(codec.Composite(nil, codec.Target).Done()))
		for {
			f, err := c.next()
			switch {
			case err != nil:
			case f.performative == codec.Attach:
				f.fields.Skip(5) // name, handle, role and the settle modes
				// Without a source it is refused, and a detach follows with the reason.
				if open = !f.fields.Next().IsNull(); open {
					c.grant()
					attached()
				}
			case f.performative == codec.Transfer && !c.closing:
				err = c.receive(&f)
			}
			if err != nil {
				return err
			}
		}
	})
}

func (c *loadConsumer) receive(f *frame) error {
	t, err := readTransfer(f)
	if t.hasID {
		c.id = t.deliveryID
	}
	message := t.payload
	if t.more || len(c.parts) > 0 {
		c.parts = append(c.parts, t.payload...)
		message = c.parts
	}
	if t.more || err != nil {
		return err
	}
	c.parts = c.parts[:0]
	s, ours := readStamp(message)
	if !ours {
		return fmt.Errorf("%s holds a message that is not perf's, which stays there; measure on a queue that nothing else uses", c.run.Address)
	}
	now := c.run.now()
	c.run.mu.Lock()
	wanted := c.run.received(s, now)
	c.run.mu.Unlock()
	if !wanted {
		return nil
	}
	if c.first+c.accepted != c.id {
		c.acknowledge()
		c.first = c.id
	}
	c.accepted++
	if c.count++; c.granted-c.count <= c.prefetch/2 {
		c.grant()
	}
	return nil
}

func (c *loadConsumer) grant() {
	c.granted = c.count + c.prefetch
	c.send(c.compose(codec.Flow).Uint(c.nextIncomingID).Uint(math.MaxInt32).Uint(0).Uint(math.MaxInt32).Uint(0).Uint(c.count).Uint(c.prefetch))
}

func (c *loadConsumer) acknowledge() {
	if c.accepted > 0 {
		c.send(c.compose(codec.Disposition).Bool(roleReceiver).Uint(c.first).Uint(c.first + c.accepted - 1).Bool(true).Value(stateAccepted))
		c.first, c.accepted = c.first+c.accepted, 0
	}
}
