package main

import (
	"context"
	"fmt"

	"github.com/Azure/go-amqp"
)

// Every server is given this user. They listen on loopback only, for as long as a workload runs.
const user, password = "bench", "bench-password"

// amqpQueue is a queue as an AMQP client names it.
type amqpQueue struct{ server, address string }

// amqpClient is the same go-amqp client for every server that speaks AMQP.
type amqpClient struct {
	connections []*amqp.Conn
	sender      *amqp.Sender
	receiver    *amqp.Receiver
	// nextAddress, if set, gives each message an address of its own.
	nextAddress func() string
}

func (b *bench) throughAMQP(to, from amqpQueue) func(traffic) (client, error) {
	return func(t traffic) (client, error) {
		c := new(amqpClient)
		return c, c.open(b.ctx, to, from, t)
	}
}

// open attaches the producer and the consumer. If it fails, it leaves nothing open.
func (c *amqpClient) open(ctx context.Context, to, from amqpQueue, t traffic) error {
	session, err := c.dial(ctx, to.server)
	if err == nil {
		c.sender, err = session.NewSender(ctx, to.address, nil)
	}
	if err == nil && !t.putOnly {
		err = c.openReceiver(ctx, from, t.prefetch())
	}
	if err != nil {
		c.close()
	}
	return err
}

func (c *amqpClient) dial(ctx context.Context, server string) (*amqp.Session, error) {
	conn, err := amqp.Dial(ctx, "amqp://"+server, &amqp.ConnOptions{SASLType: amqp.SASLTypePlain(user, password), MaxFrameSize: 128 << 10})
	if err != nil {
		return nil, err
	}
	c.connections = append(c.connections, conn)
	return conn.NewSession(ctx, nil)
}

func (c *amqpClient) openReceiver(ctx context.Context, from amqpQueue, credit int) error {
	session, err := c.dial(ctx, from.server)
	if err == nil {
		c.receiver, err = session.NewReceiver(ctx, from.address, &amqp.ReceiverOptions{Credit: int32(credit)})
	}
	return err
}

func (c *amqpClient) put(ctx context.Context, body []byte) (func() error, error) {
	m := &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: 4}, Data: [][]byte{body}}
	if c.nextAddress != nil {
		m.Properties = &amqp.MessageProperties{To: new(c.nextAddress())}
	}
	receipt, err := c.sender.SendWithReceipt(ctx, m, nil)
	return func() error {
		state, err := receipt.Wait(ctx)
		if _, accepted := state.(*amqp.StateAccepted); err == nil && !accepted {
			return fmt.Errorf("a put was answered with %+v", state)
		}
		return err
	}, err
}

func (c *amqpClient) get(ctx context.Context) ([]byte, error) {
	m, err := c.receiver.Receive(ctx, nil)
	if err != nil {
		return nil, err
	}
	return m.GetData(), c.receiver.AcceptMessage(ctx, m)
}

func (c *amqpClient) close() {
	if c.receiver != nil {
		// Its answer says that the acknowledgements have been acted on.
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = c.receiver.Close(ctx)
	}
	for _, conn := range c.connections {
		_ = conn.Close()
	}
}

// canPut works if a server lets a producer attach to a queue.
func (b *bench) canPut(to amqpQueue) error {
	c, err := b.throughAMQP(to, to)(traffic{putOnly: true})
	if err == nil {
		c.close()
	}
	return err
}

// getOne works if a queue is serving its messages.
func (b *bench) getOne(from amqpQueue) error {
	c := new(amqpClient)
	defer c.close()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	err := c.openReceiver(ctx, from, 1)
	if err == nil {
		_, err = c.get(ctx)
	}
	return err
}
