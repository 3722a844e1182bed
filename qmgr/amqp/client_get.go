package amqp

import (
	"bytes"
	"errors"
	"math"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// clientGets is the state of a client's receiver.
type clientGets struct {
	// id is that of the delivery that is arriving, and parts has its frames so far.
	id    uint32
	parts []byte
	// onMessage is given each whole message, which is good only until it returns. By default it is keepMessage.
	onMessage func(id uint32, message []byte) error

	// arrived has the messages that Receive has yet to return. The last of them has the id lastArrived.
	arrived     [][]byte
	lastArrived uint32
	// returned is the range of ids that Receive returned last.
	returned struct{ first, last uint32 }
	// answers counts the queue manager's answers to acknowledgements.
	answers int
}

func (g *clientGets) keepMessage(id uint32, message []byte) error {
	g.arrived, g.lastArrived = append(g.arrived, bytes.Clone(message)), id
	return nil
}

// OpenReceiver opens the queue that Receive gets from, with a selector unless that is empty.
func (c *Client) OpenReceiver(queue, selector string) error {
	return c.openReceiver(queue, selector, nil)
}

func (c *Client) openReceiver(queue, selector string, defaultOutcome codec.Value) error {
	var filters codec.Value
	if selector != "" {
		filters = codec.Map(nil).Symbol("selector").Value(codec.DescribedString(codec.SelectorFilter, selector)).Done()
	}
	source := codec.Composite(nil, codec.Source).String(queue).Null().Null().Null().Null().Null().Null().Value(filters).Value(defaultOutcome)
	return c.attach(receiverLink, source.Done())
}

// grant lets the queue manager send so many messages beyond those that have come.
func (c *Client) grant(credit uint32) {
	c.send(c.compose(codec.Flow).Uint(c.nextIncomingID).Uint(math.MaxInt32).Uint(c.nextOutgoingID).Uint(math.MaxInt32).
		Uint(receiverLink).Uint(c.links[receiverLink].deliveries).Uint(credit))
}

// readDelivery reads one frame of a message. After a close, messages are left to go back to their queue.
func (c *Client) readDelivery(f *frame) error {
	g := &c.gets
	t, err := readTransfer(f)
	if err != nil || c.closing {
		return err
	}
	if t.hasID {
		g.id = t.deliveryID
	}
	if len(g.parts) == 0 {
		c.links[receiverLink].deliveries++
	}
	message := t.payload
	if t.more || len(g.parts) > 0 {
		g.parts = append(g.parts, t.payload...)
		message = g.parts
	}
	if t.more {
		return nil
	}
	g.parts = g.parts[:0]
	return g.onMessage(g.id, message)
}

// Receive asks for credit messages, and returns those that have come, encoded. It waits for the first no longer than wait.
func (c *Client) Receive(credit uint32, wait time.Duration) ([][]byte, error) {
	g := &c.gets
	c.grant(credit)
	err := c.flush()
	if err == nil && len(g.arrived) == 0 {
		c.giveUpAt = time.Now().Add(wait)
		_, err = c.frames.in.Peek(1)
		c.giveUpAt = time.Time{}
	}
	if errors.Is(err, errNothingCame) {
		return nil, nil
	}
	for err == nil && c.frames.in.Buffered() > 0 {
		err = c.readFrame()
	}
	messages := g.arrived
	g.arrived = nil
	g.returned.first, g.returned.last = g.lastArrived-uint32(len(messages))+1, g.lastArrived
	return messages, err
}

// Accept removes the messages that Receive returned last, in a transaction unless that is nil.
// Outside a transaction it waits until the queue manager answers that this will last.
func (c *Client) Accept(transaction []byte) error {
	if transaction == nil {
		return c.settleAndWait(stateAccepted)
	}
	c.settle(c.gets.returned.first, c.gets.returned.last, inTransaction(transaction, stateAccepted))
	return nil
}

// Reject sends the messages that Receive returned last to the dead-letter queue, and waits as Accept does.
func (c *Client) Reject() error { return c.settleAndWait(codec.Composite(nil, codec.Rejected).Done()) }

// settle gives a range of deliveries their state, and asks for no answer.
func (c *Client) settle(first, last uint32, state codec.Value) {
	const settled = true
	c.send(c.compose(codec.Disposition).Bool(roleReceiver).Uint(first).Uint(last).Bool(settled).Value(state))
}

func (c *Client) settleAndWait(outcome codec.Value) error {
	const settled = false // which is what asks for an answer
	g := &c.gets
	c.send(c.compose(codec.Disposition).Bool(roleReceiver).Uint(g.returned.first).Uint(g.returned.last).Bool(settled).Value(outcome))
	before := g.answers
	return c.readUntil(func() bool { return g.answers > before })
}
