package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	natsSettings = "listen: %q\nmax_payload: 2MB\nmax_pending: 256MB\njetstream { store_dir: %q, max_file_store: 20GB\n%s }\n"
	natsSync     = "sync_interval: always"
	natsSubject  = "Q"
)

// natsNode has one work-queue stream in a file, with one durable pull consumer.
type natsNode struct {
	*process
	address string
}

// startNATS starts a server, with a JetStream setting beyond the defaults if one is given.
func (b *bench) startNATS(name, setting string) (*natsNode, error) {
	n := new(natsNode)
	n.address, _ = freeAddress()
	file := filepath.Join(b.dir, name+".conf")
	err := os.WriteFile(file, fmt.Appendf(nil, natsSettings, n.address, filepath.Join(b.dir, name), setting), 0o600)
	if err != nil {
		return nil, err
	}
	if n.process, err = b.start(name, nil, b.nats, "-c", file); err != nil {
		return nil, err
	}
	return n, b.await(n.process, func() error {
		c := new(natsClient)
		defer c.close()
		js, err := c.dial(n.address)
		if err != nil {
			return err
		}
		stream, err := js.CreateStream(b.ctx, jetstream.StreamConfig{Name: natsSubject, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage})
		if err != nil {
			return err
		}
		_, err = stream.CreateConsumer(b.ctx, jetstream.ConsumerConfig{Durable: natsSubject, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1, AckWait: patience})
		return err
	})
}

type natsClient struct {
	connections []*nats.Conn
	producer    jetstream.JetStream
	messages    jetstream.MessagesContext
}

func (b *bench) throughNATS(n *natsNode) func(traffic) (client, error) {
	return func(t traffic) (client, error) {
		c := new(natsClient)
		err := c.open(b.ctx, n.address, t)
		if err != nil {
			c.close()
		}
		return c, err
	}
}

func (c *natsClient) open(ctx context.Context, address string, t traffic) (err error) {
	if c.producer, err = c.dial(address); err != nil {
		return err
	}
	js, err := c.dial(address)
	if err != nil {
		return err
	}
	consumer, err := js.Consumer(ctx, natsSubject, natsSubject)
	if err == nil {
		c.messages, err = consumer.Messages(jetstream.PullMaxMessages(t.prefetch()))
	}
	return err
}

func (c *natsClient) dial(address string) (jetstream.JetStream, error) {
	conn, err := nats.Connect("nats://" + address)
	if err != nil {
		return nil, err
	}
	c.connections = append(c.connections, conn)
	return jetstream.New(conn)
}

func (c *natsClient) put(ctx context.Context, body []byte) (func() error, error) {
	future, err := c.producer.PublishAsync(natsSubject, body)
	return func() error {
		select {
		case <-future.Ok():
			return nil
		case err := <-future.Err():
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}, err
}

func (c *natsClient) get(ctx context.Context) ([]byte, error) {
	m, err := c.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, err
	}
	return m.Data(), m.Ack()
}

func (c *natsClient) close() {
	if c.messages != nil {
		c.messages.Stop()
	}
	for _, conn := range c.connections {
		_ = conn.Flush()
		conn.Close()
	}
}
