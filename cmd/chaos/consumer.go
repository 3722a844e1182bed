//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr/amqp"
)

// A consumer gets from one queue, a third of the time in transactions, and now and then leaves.
type consumer struct {
	application
	forwardTo, selector   string
	rejects, intermittent bool
}

func (c *consumer) consume(ctx context.Context, conn *amqp.Client) error {
	if c.intermittent || c.sometimes(4) {
		sleep(ctx, time.Duration(c.random.IntN(1500))*time.Millisecond)
	}
	if c.intermittent && c.settling.Load() {
		return nil
	}
	mayPrecede := 0
	if _, deliveries := c.ledger.progress(); c.member.isReplicated() {
		mayPrecede = deliveries + 1
	}
	err := conn.OpenReceiver(c.queue, c.selector)
	if err == nil && c.forwardTo != "" {
		err = conn.OpenSender(c.forwardTo)
	}
	for err == nil && ctx.Err() == nil && (!c.intermittent || !c.settling.Load()) {
		var encoded [][]byte
		encoded, err = conn.Receive(uint32(1+c.random.IntN(200)), 300*time.Millisecond)
		got := make([]delivery, len(encoded))
		for i, d := range encoded {
			var damage error
			got[i], damage = decode(d)
			if damage != nil {
				c.fail(fmt.Errorf("a message from %s on %s is damaged: %w", c.queue, c.member.name, damage))
				return nil
			}
			got[i].host, got[i].queue, got[i].mayPrecede = c.member.name, c.queue, mayPrecede
			c.ledger.delivered(&got[i])
		}
		// If it leaves now, what it has just got is not acknowledged, and so must come again.
		switch {
		case err != nil:
		case c.vanishes():
			return errVanished
		case c.sometimes(60), c.intermittent && c.sometimes(8):
			c.ledger.closingWith(got)
			return nil
		case len(got) == 0:
		case c.forwardTo != "":
			err = c.forward(conn, encoded)
		default:
			err = c.acknowledge(conn, got)
		}
	}
	return err
}

func (c *consumer) acknowledge(conn *amqp.Client, got []delivery) error {
	c.acknowledging.Add(1)
	defer c.acknowledging.Add(-1)
	if c.rejects && c.sometimes(5) {
		return conn.Reject() // answered or not, each stays here or reaches the dead-letter queue, so the ledger needs no note
	}
	if c.random.IntN(3) > 0 {
		err := conn.Accept(nil)
		c.ledger.acknowledged(err == nil, got)
		return err
	}
	t, err := conn.Begin()
	if err == nil {
		err = conn.Accept(t)
	}
	if err != nil {
		return err
	}
	commit, err := c.finish(conn, t, nil)
	if commit {
		c.ledger.acknowledged(err == nil, got)
	}
	return err
}

// forward moves messages on in a transaction. However that ends, each is in one place, so the audit excuses nothing.
func (c *consumer) forward(conn *amqp.Client, encoded [][]byte) error {
	t, err := conn.Begin()
	ids := make([]uint32, len(encoded))
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = conn.Put(encoded[i], t)
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		err = conn.Confirmed(ids[i])
	}
	if err == nil {
		err = conn.Accept(t)
	}
	if err == nil {
		_, err = c.finish(conn, t, nil)
	}
	return err
}
