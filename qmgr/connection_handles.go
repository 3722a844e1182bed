package qmgr

import (
	"maps"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// HandleUse says what a handle was opened for.
type HandleUse string

// The uses.
const (
	ForPut    HandleUse = "PUT"
	ForGet    HandleUse = "GET"
	ForBrowse HandleUse = "BROWSE"
)

// handle ties a producer or consumer to its connection. It is under the queue
// manager's lock. One that was opened without a connection is nil, and may do anything.
type handle struct {
	connection *Connection
	// name is what the client opened.
	name string
	use  HandleUse
	// subscription is the address whose rights count in place of the queue's, if any.
	subscription string
	// publishes marks a producer that reaches only multicast queues.
	publishes bool
	producer  *Producer
	consumer  *Consumer
	// lasting means that the right need not be checked again until the policy changes.
	lasting bool
	revoked *Refusal
}

// OpenProducer is the queue manager's, for a user with PUT. Once that is revoked, each put is refused.
func (c *Connection) OpenProducer(address string) (*Producer, error) {
	return c.OpenProducerTo(address, AnyRouting)
}

// OpenProducerTo is OpenProducer for a client that says whether it means a queue or a topic.
func (c *Connection) OpenProducerTo(address string, routing Routing) (*Producer, error) {
	if strings.ContainsAny(address, ":@") { // it names one queue, whatever its routing
		routing = AnyRouting
	}
	h := &handle{connection: c, name: address, use: ForPut, publishes: routing == Multicast}
	if err := h.allow(); err != nil {
		return nil, h.withNearest(err)
	}
	p, err := c.m.openProducer(address, routing)
	if err != nil {
		return nil, h.withNearest(err)
	}
	h.attach(p.address, func() { h.producer, p.handle = p, h })
	return p, nil
}

// OpenConsumer is the queue manager's, for a user with GET or BROWSE. Once that is
// revoked, Ready signals and Take fails; what was delivered can still be settled.
func (c *Connection) OpenConsumer(name string, o ConsumerOptions) (*Consumer, error) {
	return (&handle{connection: c, name: name}).consume(o)
}

// OpenSubscription is OpenConsumer for a queue that the door keeps for a subscription:
// the right is SUB or GET on the address, and none is needed on the queue.
func (c *Connection) OpenSubscription(address, queueName string, o ConsumerOptions) (*Consumer, error) {
	// Qualifying the name keeps it from reaching a queue of another address.
	return (&handle{connection: c, name: address + "::" + queueName, subscription: address}).consume(o)
}

// own lets the connection use a queue that it made, and forgets those that have gone.
func (c *Connection) own(name string) {
	if c.dynamic == nil {
		c.dynamic = map[string]struct{}{}
	}
	maps.DeleteFunc(c.dynamic, func(name string, _ struct{}) bool { return c.m.queues.Get(name) == nil })
	c.dynamic[name] = struct{}{}
}

func (h *handle) consume(o ConsumerOptions) (*Consumer, error) {
	h.use = ForGet
	if o.Browse {
		h.use = ForBrowse
	}
	if err := h.allow(); err != nil {
		return nil, h.withNearest(err)
	}
	m := h.connection.m
	consumer, err := m.OpenConsumer(h.name, o)
	if err != nil {
		return nil, h.withNearest(err)
	}
	release := consumer.release
	consumer.release = func() error {
		err := release()
		m.mu.Lock()
		defer m.mu.Unlock()
		h.close()
		return err
	}
	h.attach(consumer.address, func() { h.consumer = consumer })
	return consumer, nil
}

// allow comes before the open, so that a refusal creates nothing and does not say what exists.
func (h *handle) allow() error {
	if name, manager, _ := strings.Cut(h.name, "@"); !plainAddress(name) || manager != "" && !plainAddress(manager) {
		return reason.UnknownObject.Refuse(strings.ToLower(string(h.use)), "%.600q is not of the form ADDRESS, ADDRESS::QUEUE or QUEUE@QM", h.name)
	}
	return read(h.connection.m, func() error { return orNil(h.judge()) })
}

// attach checks again, since the policy may have changed during the open.
func (h *handle) attach(opened string, link func()) {
	c := h.connection
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	link()
	if opened != h.name { // a model queue, which has made a dynamic one
		name, _, _ := strings.Cut(opened, "@")
		c.own(name)
	}
	if c.handles == nil {
		c.handles = map[*handle]struct{}{}
	}
	c.handles[h] = struct{}{}
	h.review()
}

func (h *handle) judge() (refusal *Refusal) {
	switch c := h.connection; {
	case h.publishes && c.has(auth.Publish, auth.Topic, h.name):
		h.lasting = true
		return nil
	case h.use == ForPut:
		refusal, h.lasting = c.mayPut(h.name)
		return refusal
	case h.subscription != "":
		return c.maySubscribe(h.subscription)
	default:
		return c.mayGet(h.name, auth.Right(h.use))
	}
}

func (h *handle) review() {
	if refusal := h.judge(); refusal != nil && h.revoked == nil {
		h.connection.m.access.log.Warn("right revoked", "conn", h.connection.ID(), "user", h.connection.user, "right", h.use, "name", h.name)
		h.revoke(refusal)
	}
}

func (h *handle) revoke(refusal *Refusal) {
	h.revoked = refusal
	if h.consumer != nil {
		h.consumer.Revoke(refusal)
	}
}

// checkPut says whether a producer may still put.
func (h *handle) checkPut() error {
	switch {
	case h == nil:
		return nil
	case h.revoked != nil || h.lasting:
		return orNil(h.revoked)
	}
	return orNil(h.judge())
}

func (h *handle) close() {
	if h != nil {
		delete(h.connection.handles, h)
	}
}
