package qmgr

import (
	"strings"
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

type (
	// Delivery is a message in a consumer's hands.
	Delivery = queue.Delivery
	// DeadLetter says why a message is on a dead-letter or backout queue.
	DeadLetter = queue.DeadLetter
	// Outcome is what a consumer made of a delivery.
	Outcome = queue.Outcome
)

// The outcomes.
const (
	// Accepted removes the message.
	Accepted = queue.Accepted
	// Released returns it to its place, as if it had not been delivered.
	Released = queue.Released
	// Failed returns it and counts an attempt towards BOTHRESH.
	Failed = queue.Failed
	// Rejected moves it to BOQNAME or the DEADQ; with neither, it is as Failed.
	Rejected = queue.Rejected
)

// ConsumerOptions say how to get.
type ConsumerOptions struct {
	// Browse leaves the messages on the queue. A browser settles nothing.
	Browse bool
	// Selector, unless it is blank, is a JMS selector for the messages that are wanted.
	Selector string
}

// Consumer is an open handle for getting or browsing: Take, Ready, Settle and Close.
type Consumer struct {
	*queue.Consumer
	release func()
}

// OpenConsumer opens a local queue: by name, as address::queue, or by the address of an anycast one.
func (m *QueueManager) OpenConsumer(name string, o ConsumerOptions) (*Consumer, error) {
	if !plainAddress(name) {
		return nil, reason.UnknownObject.Refuse("get", "%.300q is not a queue name", name)
	}
	wants, err := m.mover.Compile(o.Selector)
	if err != nil {
		return nil, reason.BadSelector.Refuse("get from "+name, "%v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !o.Browse {
		m.autoCreate(name)
	}
	q := m.source(name)
	if q == nil {
		if _, refusal := m.mover.Resolve(name); refusal == nil {
			return nil, reason.UnknownObject.Refuse("get from "+name, "%s has no queue of that name and no anycast queue at that address; get from a queue manager that hosts one, or name a multicast queue", m.Name())
		}
		return nil, reason.UnknownObject.Refuse("get from "+name, "%s has no queue of that name; names are case-sensitive, and MQSC folds unquoted ones to upper case", m.Name())
	}
	c, err := q.Consume(o.Browse, wants)
	if err != nil {
		return nil, err
	}
	m.handles++
	return &Consumer{c, sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.handles--
	})}, nil
}

func (m *QueueManager) source(name string) *queue.Queue {
	if address, queueName, qualified := strings.Cut(name, "::"); qualified {
		if q := m.queues.Get(queueName); q != nil && q.Definition.BoundTo() == address {
			return q
		}
		return nil
	}
	if q := m.queues.Get(name); q != nil {
		return q
	}
	for _, queueName := range m.catalog.BoundTo(name) {
		if q := m.queues.Get(queueName); !q.Definition.Multicast {
			return q
		}
	}
	return nil
}

// Close counts what is unsettled as Failed, and returns once every outcome is on disk.
func (c *Consumer) Close() error {
	c.release()
	return c.Consumer.Close()
}
