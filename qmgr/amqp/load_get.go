package amqp

import (
	"context"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// loadPrefetch is the credit of all of a Load's consumers on one queue manager, which share it.
const loadPrefetch = 2048

// loadConsumer accepts a Load's messages, one range for each read, and leaves all others on the queue.
type loadConsumer struct {
	client *Client
	run    *loadRun

	prefetch   uint32
	sinceGrant uint32 // messages accepted since credit was last given
	// first and accepted are a range of ids that the server has yet to hear of.
	first, accepted uint32
}

// consume gets until links ends. It calls attached once the queue is open.
func (r *loadRun) consume(links context.Context, door Door, attached func()) error {
	return withClient(links, door, func(client *Client) error {
		c := &loadConsumer{client: client, run: r, prefetch: uint32(max(16, loadPrefetch/r.Consumers))}
		client.gets.onMessage, client.beforeWrite = c.receive, c.acknowledge
		// What it has not settled when it closes goes back as if it had never been delivered.
		if err := client.openReceiver(r.Address, "", codec.Composite(nil, codec.Released).Done()); err != nil {
			return err
		}
		client.idle = true
		client.grant(c.prefetch)
		attached()
		for {
			if err := client.readFrame(); err != nil {
				return err
			}
		}
	})
}

func (c *loadConsumer) receive(id uint32, message []byte) error {
	s, ours := readLoadStamp(message)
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
	if c.first+c.accepted != id {
		c.acknowledge()
		c.first = id
	}
	c.accepted++
	c.sinceGrant++
	if c.sinceGrant >= c.prefetch/2 {
		c.sinceGrant = 0
		c.client.grant(c.prefetch)
	}
	return nil
}

func (c *loadConsumer) acknowledge() {
	if c.accepted > 0 {
		c.client.settle(c.first, c.first+c.accepted-1, stateAccepted)
		c.first, c.accepted = c.first+c.accepted, 0
	}
}
