package qmgr

import (
	"sync"

	"github.com/siding-mq/siding/qmgr/internal/member"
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
}

// Consumer is an open handle for getting or browsing: Take, Ready, Settle and Close.
type Consumer struct {
	*queue.Consumer
	release func()
}

// OpenConsumer opens a local queue.
func (m *QueueManager) OpenConsumer(name string, o ConsumerOptions) (*Consumer, error) {
	if !member.PlainName(name) {
		return nil, reason.UnknownObject.Refuse("get", "%.300q is not a queue name", name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.queues.Get(name)
	if q == nil {
		if _, refusal := m.mover.Route(name); refusal == nil {
			return nil, reason.UnknownObject.Refuse("get from "+name, "it is a cluster queue with no instance on %s; get from a queue manager that hosts it", m.Name())
		}
		return nil, reason.UnknownObject.Refuse("get from "+name, "%s has no queue of that name; names are case-sensitive, and MQSC folds unquoted ones to upper case", m.Name())
	}
	c, err := q.Consume(o.Browse)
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

// Close counts what is unsettled as Failed, and returns once every outcome is on disk.
func (c *Consumer) Close() error {
	c.release()
	return c.Consumer.Close()
}
