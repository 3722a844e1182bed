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
	forwardTo, selector string
	rejects, visitor    bool
}

func (c *consumer) consume(ctx context.Context, conn *amqp.Client) error {
	if c.visitor || c.sometimes(4) {
		sleep(ctx, time.Duration(c.random.IntN(1500))*time.Millisecond)
	}
	if c.visitor && c.calm.Load() {
		return nil
	}
	err := conn.OpenReceiver(c.queue, c.selector)
	if err == nil && c.forwardTo != "" {
		err = conn.OpenSender(c.forwardTo)
	}
	for err == nil && ctx.Err() == nil && (!c.visitor || !c.calm.Load()) {
		var deliveries [][]byte
		deliveries, err = conn.Receive(uint32(1+c.random.IntN(200)), 300*time.Millisecond)
		got := make([]sighting, len(deliveries))
		for i, d := range deliveries {
			var damage error
			if got[i], damage = decode(d); damage != nil {
				c.fail(fmt.Errorf("a message from %s on %s is damaged: %w", c.queue, c.member.name, damage))
				return nil
			}
			got[i].host, got[i].queue = c.member.name, c.queue
			c.ledger.saw(&got[i])
		}
		// What it holds when it leaves has not been acknowledged, and so must come again.
		switch {
		case err != nil:
		case c.vanishes():
			return errVanished
		case c.sometimes(60), c.visitor && c.sometimes(8):
			return nil
		case len(got) == 0:
		case c.forwardTo != "":
			err = c.forward(conn, deliveries)
		default:
			err = c.acknowledge(conn, got)
		}
	}
	return err
}

func (c *consumer) acknowledge(conn *amqp.Client, got []sighting) error {
	c.acknowledging.Add(1)
	defer c.acknowledging.Add(-1)
	if c.rejects && c.sometimes(5) {
		return conn.Reject() // answered or not, each is on one queue or the other
	}
	if c.random.IntN(3) > 0 {
		err := conn.Accept(nil)
		c.ledger.taken(err == nil, got)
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
		c.ledger.taken(err == nil, got)
	}
	return err
}

// forward moves messages on in a transaction. However that ends, each is in one place, so the audit excuses nothing.
func (c *consumer) forward(conn *amqp.Client, deliveries [][]byte) error {
	t, err := conn.Begin()
	ids := make([]uint32, len(deliveries))
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = conn.Put(deliveries[i], t)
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
