package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	natsSettings = "server_name: %q\nlisten: %q\nmax_payload: 2MB\nmax_pending: 256MB\njetstream { store_dir: %q, max_file_store: 20GB\n%s }\n%s"
	natsSync     = "sync_interval: always"
	natsSubject  = "Q"
)

// natsNode has one work-queue stream in a file, with one durable pull consumer.
type natsNode struct {
	*process
	b                   *bench
	name, address, file string
}

// startNATS starts a server, with a JetStream setting beyond the defaults if one is given.
func (b *bench) startNATS(name, setting string) (*natsNode, error) {
	n, err := b.newNATS(name, setting, "")
	if err != nil {
		return nil, err
	}
	return n, n.createQueue(1)
}

// newNATS starts a server that has no stream yet.
func (b *bench) newNATS(name, setting, cluster string) (*natsNode, error) {
	n := &natsNode{b: b, name: name, file: filepath.Join(b.dir, name+".conf")}
	n.address, _ = freeAddress()
	if err := os.WriteFile(n.file, fmt.Appendf(nil, natsSettings, name, n.address, filepath.Join(b.dir, name), setting, cluster), 0o600); err != nil {
		return nil, err
	}
	return n, n.restart()
}

func (n *natsNode) restart() (err error) {
	n.process, err = n.b.start(n.name, nil, n.b.nats, "-c", n.file)
	return err
}

func (n *natsNode) createQueue(copies int) error {
	return n.b.await(n.process, func() error {
		return n.manage(func(ctx context.Context, js jetstream.JetStream) error {
			stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: natsSubject, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage, Replicas: copies})
			if err != nil {
				return err
			}
			_, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: natsSubject, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1, AckWait: patience})
			return err
		})
	})
}

// manage gives up soon, since a cluster that has no leader does not answer.
func (n *natsNode) manage(do func(context.Context, jetstream.JetStream) error) error {
	ctx, cancel := context.WithTimeout(n.b.ctx, time.Second)
	defer cancel()
	c := new(natsClient)
	defer c.close()
	js, err := c.dial(n.address)
	if err != nil {
		return err
	}
	return do(ctx, js)
}

type natsClient struct {
	connections []*nats.Conn
	producer    jetstream.JetStream
	messages    jetstream.MessagesContext
}

func (n *natsNode) connect(t traffic) (client, error) {
	c := new(natsClient)
	err := c.open(n.b.ctx, n.address, t)
	if err != nil {
		c.close()
	}
	return c, err
}

func (c *natsClient) open(ctx context.Context, address string, t traffic) (err error) {
	if c.producer, err = c.dial(address); err != nil || t.putOnly {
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
