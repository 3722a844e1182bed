package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/Azure/go-amqp"
)

const subscribers, subscribersPerConnection = 100, 10

// publications are few enough in flight for every subscriber to hold them all.
var publications = traffic{bytes: 1 << 10, inFlight: 64}

func fanout(b *bench) error {
	m, err := b.siding.startWithQueue()
	if err != nil {
		return err
	}
	l := lineup{siding: b.driving("Siding, go-amqp", publications, b.throughTopic(m.amqp), m.process)}
	for _, j := range b.journalsFor(publications) {
		address, _ := freeAddress()
		n, err := b.startArtemis(address, j, artemisQueue, "")
		if err != nil {
			return err
		}
		c := b.driving("Artemis "+j.String()+", go-amqp", publications, b.throughTopic(address), n.process)
		// A queue warms it up with far fewer deliveries than the topic would. Two turns then compile what only a topic runs.
		if err := b.warmUp(usual, b.throughAMQP(n.queue, n.queue)); err != nil {
			return err
		}
		for range 2 {
			if _, err := c.run(); err != nil {
				return fmt.Errorf("warming Artemis up: %w", err)
			}
		}
		l.artemis = append(l.artemis, c)
	}
	if err := b.compare("One publisher to 100 durable subscribers, 1 KiB, 64 in flight", b.rounds, l.all()...); err != nil {
		return err
	}
	b.ratio("100 durable subscribers, go-amqp: rate / Artemis's", rate, l.siding, l.bestArtemis(), atLeast(2))
	b.ratio("100 durable subscribers, go-amqp: server CPU / Artemis's", cpuEach, l.siding, l.bestArtemis(), target{})
	return nil
}

// topicClient publishes to T, and has all its subscribers. A publication is in flight until each of them has had it.
// So the publisher, which has a hundredth of their work, cannot run ahead.
type topicClient struct {
	amqpClient
	subscribers []*amqp.Receiver
	delivered   chan struct{}
}

func (b *bench) throughTopic(server string) func(traffic) (client, error) {
	return func(t traffic) (client, error) {
		c := &topicClient{delivered: make(chan struct{}, t.inFlight)}
		var session *amqp.Session
		var err error
		for i := 0; i < subscribers && err == nil; i++ {
			if i%subscribersPerConnection == 0 {
				session, err = c.dial(b.ctx, server)
			}
			if err == nil {
				err = c.subscribe(b.ctx, session, fmt.Sprint("S", i), t.prefetch())
			}
		}
		if err == nil {
			session, err = c.dial(b.ctx, server)
		}
		if err == nil {
			c.sender, err = session.NewSender(b.ctx, "T", &amqp.SenderOptions{TargetCapabilities: []string{"topic"}})
		}
		if err != nil {
			c.close()
		}
		return c, err
	}
}

func (c *topicClient) subscribe(ctx context.Context, session *amqp.Session, name string, credit int) error {
	subscriber, err := session.NewReceiver(ctx, "T", &amqp.ReceiverOptions{
		Name: name, Credit: int32(credit), SourceCapabilities: []string{"topic"},
		SourceDurability: amqp.DurabilityUnsettledState, SourceExpiryPolicy: amqp.ExpiryPolicyNever,
	})
	if err == nil {
		c.subscribers = append(c.subscribers, subscriber)
	}
	return err
}

func (c *topicClient) put(ctx context.Context, body []byte) (func() error, error) {
	confirmed, err := c.amqpClient.put(ctx, body)
	return func() error {
		if err := confirmed(); err != nil {
			return err
		}
		select {
		case <-c.delivered:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}, err
}

// get takes the next message of every subscriber, and demands that all are the same.
func (c *topicClient) get(ctx context.Context) (body []byte, err error) {
	for i, subscriber := range c.subscribers {
		m, err := subscriber.Receive(ctx, nil)
		if err == nil {
			err = subscriber.AcceptMessage(ctx, m)
		}
		if err != nil {
			return nil, err
		}
		if i > 0 && !bytes.Equal(m.GetData(), body) {
			return nil, fmt.Errorf("subscriber %d got another message than those before it", i)
		}
		body = m.GetData()
	}
	c.delivered <- struct{}{}
	return body, nil
}

// close ends the subscriptions, since it closes their links.
func (c *topicClient) close() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for _, subscriber := range c.subscribers {
		_ = subscriber.Close(ctx)
	}
	c.amqpClient.close()
}

// matching has one SUB that takes every publication to Q. The others' strings begin as those that are published to, and end otherwise.
func matching(b *bench) error {
	return b.tenfold("subscriptions", "Each publication to a new topic string, among SUBs that do not match, by go-amqp", b.backlog/10, func(size int) (*contender, error) {
		m, err := b.siding.startManager(fmt.Sprint("QM", size))
		if err != nil {
			return nil, err
		}
		script := []string{"DEFINE QLOCAL(Q) " + deep, "DEFINE TOPIC(PRICE) TOPICSTR('price')", "DEFINE SUB(ALL) TOPICSTR('price/#') DEST(Q)"}
		patterns := []string{"price/%d/pear", "price/%d/+/ripe", "price/%d/plum", "price/+/kind%d"}
		for i := range size {
			script = append(script, fmt.Sprintf("DEFINE SUB(S%d) TOPICSTR('%s') DEST(Q)", i, fmt.Sprintf(patterns[i%len(patterns)], i)))
		}
		published := 0
		connect := func(t traffic) (client, error) {
			c := &amqpClient{nextAddress: func() string {
				published++
				return fmt.Sprintf("price/%d/apple%d", published%size, published)
			}}
			return c, c.open(b.ctx, m.queue(""), m.queue("Q"), t)
		}
		return b.driving("", usual, connect, m.process), errors.Join(m.openPort(), m.define(script...))
	})
}
