package qmgr

import (
	"errors"
	"strings"
	"sync"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

type (
	// Delivery is a message in a consumer's hands.
	Delivery = queue.Delivery
	// DeadLetter says why a message is on a dead-letter or backout queue.
	DeadLetter = queue.DeadLetter
	// Objection is the error with which a consumer rejects a message.
	Objection = queue.Objection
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
	// Delayed shows a browser the messages that are not due yet too, after the ready ones.
	Delayed bool
	// Unsettled shows a browser the messages that consumers hold too, before the ready ones.
	Unsettled bool
	// Prefetches promises that each Take is given all the consumer's credit, and that every signal of Ready is
	// answered by a Take, even while messages are in hand. Only such consumers are given new groups in turn.
	Prefetches bool
	// Priority keeps messages from the consumer while one of a higher Priority Prefetches, wants them and has credit.
	Priority int
	// Routing is what the client takes the name for. It bears only on the queue that AUTOCRT makes.
	Routing Routing

	// connection is the id of the Connection that opens it, if one does.
	connection string
}

func (o ConsumerOptions) use() HandleUse {
	if o.Browse {
		return ForBrowse
	}
	return ForGet
}

// Consumer is an open handle for getting or browsing: Take, Ready, Settle and Close.
type Consumer struct {
	*queue.Consumer
	address string
	release func() error
	// refused, unless it is nil, is told of each error of Take.
	refused func(error)
}

// OpenConsumer opens a local queue: by name, through an alias, as address::queue,
// or by the address of an anycast one. Opening a model queue makes a dynamic one.
func (m *QueueManager) OpenConsumer(address string, o ConsumerOptions) (*Consumer, error) {
	name := strings.TrimSuffix(address, "@"+m.Name())
	if !plainAddress(name) {
		return nil, reason.UnknownObject.Refuse("get", "%.300q is not a queue name", name)
	}
	wants, err := m.selectors.Compile(o.Selector)
	if err != nil {
		return nil, reason.BadSelector.Refuse("get from "+name, "%v", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	dynamic := m.fromModel(name, "")
	if dynamic != nil {
		name, address = dynamic.name, dynamic.Address()
	} else {
		m.autoCreate(name, o.Routing, o.use())
	}
	var c *queue.Consumer
	q, err := m.queueToGetFrom(name)
	if err == nil {
		c, err = q.Consume(queue.Options{
			Browse: o.Browse, Delayed: o.Delayed, Unsettled: o.Unsettled, Prefetches: o.Prefetches, Priority: o.Priority, Selector: wants, Connection: o.connection,
		})
	}
	if err != nil {
		return nil, errors.Join(err, dynamic.close())
	}
	m.handles++
	return &Consumer{Consumer: c, address: address, release: sync.OnceValue(func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.handles--
		return dynamic.close()
	})}, nil
}

// queueToGetFrom returns the local queue that a consumer names.
func (m *QueueManager) queueToGetFrom(name string) (*queue.Queue, error) {
	action := "get from " + name
	if a := m.catalog.Aliases[name]; a != nil {
		_, defined := m.catalog.Object(mqsc.FamilyQueue, a.Target)
		switch q := m.queues.Get(a.Target); {
		case a.Kind != cluster.AliasQueue:
			return nil, reason.WrongQueueType.Refuse(action, "it is a QREMOTE; get from the queue manager that hosts the queue")
		case a.GetDisabled:
			return nil, reason.GetInhibited.Refuse(action, "enable them with ALTER QALIAS GET(ENABLED)")
		case a.Topic || defined && q == nil:
			return nil, reason.AliasBaseType.Refuse(action, "its TARGET, %s, must be a local queue", a.Target)
		case q == nil:
			return nil, reason.UnknownAliasBase.Refuse(action, "%s has no local queue %s", m.Name(), a.Target)
		default:
			return q, nil
		}
	}
	address, queueName, qualified := strings.Cut(name, "::")
	if q := m.queues.Get(name); q != nil {
		return q, nil
	}
	for _, bound := range m.catalog.BoundTo(address) {
		if q := m.queues.Get(bound); qualified && bound == queueName || !qualified && !q.Definition.Multicast {
			return q, nil
		}
	}
	if len(m.routes.RoutesOf(name)) > 0 {
		return nil, reason.UnknownObject.Refuse(action, "%s has no queue of that name and no anycast queue at that address; DISPLAY QCLUSTER(*) CLUSQMGR ADDRESS shows where to get from", m.Name())
	}
	return nil, reason.UnknownObject.Refuse(action, "%s has no queue of that name; names are case-sensitive, and MQSC folds unquoted ones to upper case", m.Name())
}

// Take returns up to limit messages that are ready now, and fewer if they are many or large. It may wait for the disk, but not for messages.
// Its receiver is a value, since a released program may call it on one.
func (c Consumer) Take(limit int) ([]Delivery, error) {
	deliveries, err := c.Consumer.Take(limit)
	if err != nil && c.refused != nil {
		c.refused(err)
	}
	return deliveries, err
}

// Address returns what was opened, or the address of the dynamic queue that opening made.
func (c *Consumer) Address() string { return c.address }

// Close counts what is unsettled as Failed, and returns once every outcome is on disk.
func (c *Consumer) Close() error { return errors.Join(c.Consumer.Close(), c.release()) }
