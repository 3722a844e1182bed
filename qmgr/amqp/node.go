package amqp

import (
	"crypto/rand"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// node is the temporary queue or the subscription that was made for a link, if any. The link gives it up when it ends.
type node struct {
	temporary  *qmgr.Dynamic
	subscriber *qmgr.Subscriber
}

// release ends the node, once the link's producer or consumer is closed. A durable
// subscription ends only with a link that the client closes, and not just detaches.
func (n *node) release(closedByClient bool) error {
	switch {
	case n.temporary != nil:
		return n.temporary.Close()
	case n.subscriber != nil:
		return n.subscriber.Leave(closedByClient)
	}
	return nil
}

// create gives a dynamic terminus its address.
func (n *node) create(c *connection, t *terminus) (err error) {
	switch {
	case !t.dynamic:
	case t.routing == qmgr.Multicast: // a topic is only a name, until it has subscribers
		t.address = "AMQ.TOPIC." + rand.Text()
	default:
		if n.temporary, err = c.client.CreateDynamic(c.model); err == nil {
			t.address = n.temporary.Address()
		}
	}
	return err
}

// openTarget returns no producer for a target with no address. It may wait for the disk.
func (n *node) openTarget(c *connection, t *terminus) (*qmgr.Producer, error) {
	if err := n.create(c, t); err != nil || t.address == "" {
		return nil, err
	}
	producer, err := c.client.OpenProducerTo(t.address, t.routing)
	if err == nil {
		t.address = producer.Address() // a model queue's is that of the queue made from it
	}
	return producer, err
}

// openSource reads an attach's source and opens it. It may wait for the disk.
func (n *node) openSource(c *connection, a *attach) (t terminus, consumer *qmgr.Consumer, err error) {
	if a.source.IsNull() {
		t, err = findDurable(c, a)
	} else if source, refused := readTerminus(a.source, codec.Source, c.prefixes); refused != nil {
		err = refused
	} else {
		t = source
		err = n.create(c, &t)
	}
	var options qmgr.ConsumerOptions
	if err == nil {
		options, err = consumerOptions(a, &t)
	}
	if err == nil && t.routing == qmgr.AnyRouting && c.client.MeansTopic(t.address) {
		t.takeForTopic()
	}
	switch {
	case err != nil:
	case t.address == "":
		err = failf(invalidField, "the link names no queue: give its source an address, or make it dynamic")
	case t.subscribes():
		wanted := t.subscription(c.container, a.name)
		wanted.Prefetches, wanted.Priority = options.Prefetches, options.Priority
		if n.subscriber, err = c.client.Subscribe(wanted); err == nil {
			consumer = n.subscriber.Consumer
		}
	default:
		if consumer, err = c.client.OpenConsumer(t.address, options); err == nil {
			t.address = consumer.Address()
		}
	}
	return t, consumer, err
}

// findDurable answers a link with no source, which is how a client takes up or ends a durable subscription by name alone.
func findDurable(c *connection, a *attach) (terminus, error) {
	t := terminus{routing: qmgr.Multicast, durability: durableDeliveries, capabilities: []string{capabilityTopic}}
	t.global = a.desired.HasSymbol(capabilityGlobal)
	for _, t.shared = range []bool{false, true} {
		wanted := t.subscription(c.container, a.name)
		if found, ok := c.manager.DurableSubscription(wanted.Client, wanted.Name); ok && found.Shared == t.shared {
			t.address, t.selector, t.noLocal = found.Address, found.Selector, found.NoLocal
			return t, nil
		}
	}
	return t, failf(notFound, "the link has no source, and there is no durable subscription named %.80q", a.name)
}
