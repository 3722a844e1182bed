package qmgr

import (
	"fmt"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/topic"
)

type (
	// HandleUse says what a handle was opened for.
	HandleUse = access.HandleUse
	// HandleStatus describes an open producer or consumer.
	HandleStatus = access.HandleStatus
)

// The uses.
const (
	ForPut    = access.ForPut
	ForGet    = access.ForGet
	ForBrowse = access.ForBrowse
)

// OpenProducer is as QueueManager.OpenProducer, for a user with PUT. Once that is revoked, each put is refused.
func (c *Connection) OpenProducer(address string) (*Producer, error) {
	return c.OpenProducerTo(address, AnyRouting)
}

// OpenProducerTo is OpenProducer for a client that says whether it means a queue or a topic.
func (c *Connection) OpenProducerTo(address string, routing Routing) (*Producer, error) {
	asked := routing
	if namesOneQueue(address) {
		routing = AnyRouting
	} else if asked == Anycast && !locked(c.m, func() bool { return c.client.MayPutToQueue(address) }) {
		asked = AnyRouting // the right to publish to a topic is no right to give it a queue
	}
	request := access.Request{Name: address, Use: ForPut, Publishes: routing == Multicast}
	if err := c.checkOpen(request); err != nil {
		return nil, c.refuseOpen(request, err)
	}
	p, err := c.m.openProducer(address, routing, asked)
	if err != nil {
		return nil, c.refuseOpen(request, err)
	}
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	opened := access.Opened{Address: p.address}
	for _, q := range p.locals {
		opened.Queues = append(opened.Queues, q.Definition.Name)
	}
	p.rights, p.user = c.client.Attach(request, opened), c.User()
	p.route.Client = c.noLocalName()
	if p.published != nil {
		p.published.Connection = c.ID()
	}
	return p, nil
}

// namesOneQueue reports whether a name is ADDRESS::QUEUE or QUEUE@QM, which reach that queue whatever its routing.
func namesOneQueue(name string) bool {
	return strings.Contains(name, "::") || strings.Contains(name, "@")
}

// MeansTopic reports whether a consumer that names an address, and does not say whether it is a queue, is to subscribe.
// It is false for a user who may not, so that the refusal which follows does not say what exists.
func (c *Connection) MeansTopic(address string) bool {
	m := c.m
	m.mu.Lock()
	defer m.mu.Unlock()
	// A multicast queue may have its address's name. The name means the queue, unless it is declared to be a topic.
	if m.queues.Get(address) != nil && m.catalog.Policy(address).Declared != catalog.MulticastOnly {
		return false
	}
	return mqsc.CheckTopicString(address) == nil && (topic.IsWild(address) || m.routes.NatureOf(address).OnlyTopic()) && c.client.MaySubscribe(address) == nil
}

// OpenConsumer is as QueueManager.OpenConsumer, for a user with GET or BROWSE. Once that
// is revoked, Ready signals and Take fails; what was delivered can still be settled.
func (c *Connection) OpenConsumer(name string, o ConsumerOptions) (*Consumer, error) {
	return c.openConsumer(access.Request{Name: name}, o)
}

// OpenSubscription is OpenConsumer for a queue that the door keeps for a subscription:
// the right is SUB or GET on the address, and none is needed on the queue.
func (c *Connection) OpenSubscription(address, queueName string, o ConsumerOptions) (*Consumer, error) {
	// Qualifying the name keeps it from reaching a queue of another address.
	return c.openConsumer(access.Request{Name: address + "::" + queueName, Subscription: address}, o)
}

func (c *Connection) openConsumer(request access.Request, o ConsumerOptions) (*Consumer, error) {
	request.Use, o.connection = o.use(), c.ID()
	if err := c.checkOpen(request); err != nil {
		return nil, c.refuseOpen(request, err)
	}
	if o.Browse && c.checkOpen(access.Request{Name: request.Name, Use: ForGet}) != nil {
		o.Routing = AnyRouting // the right to browse is no right to make a queue
	}
	m := c.m
	consumer, err := m.OpenConsumer(request.Name, o)
	if err != nil {
		return nil, c.refuseOpen(request, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	rights := c.client.Attach(request, access.Opened{Address: consumer.address, Queues: []string{consumer.QueueName()}, Revoke: consumer.Revoke})
	consumer.refused = func(err error) { _ = c.Refused(request.Use.Operation(), request.Name, err) } // which returns err
	release := consumer.release
	consumer.release = func() error {
		err := release()
		m.mu.Lock()
		defer m.mu.Unlock()
		rights.Close()
		return err
	}
	return consumer, nil
}

// checkOpen checks the form of a name, and then the user's right to open it.
func (c *Connection) checkOpen(r access.Request) error {
	if err := mqsc.CheckTopicString(r.Name); r.Publishes && err != nil && !plainAddress(r.Name) {
		return reason.BadTopicString.Refuse(fmt.Sprintf("put to %.60q", r.Name), "%v", err)
	}
	if name, manager, _ := strings.Cut(r.Name, "@"); !plainAddress(name) || manager != "" && !plainAddress(manager) {
		return reason.UnknownObject.Refuse(strings.ToLower(string(r.Use)), "%.600q is not of the form ADDRESS, ADDRESS::QUEUE or QUEUE@QM", r.Name)
	}
	return locked(c.m, func() error { return orNil(c.client.MayOpen(r)) })
}
