package qmgr_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// parcel describes messages to put.
type parcel struct {
	color         string // an application property
	group         string
	ttl           time.Duration
	padding       int // bytes of body
	nonPersistent bool
}

var (
	plain = parcel{}
	red   = parcel{color: "red"}
	green = parcel{color: "green"}
	blue  = parcel{color: "blue"}
)

const (
	isRed  = "color = 'red'"
	isBlue = "color = 'blue'"
)

// serials number all messages, so that one that is lost or doubled can be named.
var serials atomic.Uint64

func (p parcel) message(t testing.TB) (uint64, qmgr.Message) {
	serial := serials.Add(1)
	m := amqp.NewMessage(make([]byte, p.padding))
	m.Properties = &amqp.MessageProperties{MessageID: serial}
	if p.group != "" {
		m.Properties.GroupID = &p.group
	}
	if p.color != "" {
		m.ApplicationProperties = map[string]any{"color": p.color}
	}
	data, err := m.MarshalBinary()
	must(t, err)
	persistence := qmgr.Persistent
	if p.nonPersistent {
		persistence = qmgr.NonPersistent
	}
	return serial, qmgr.Message{Data: data, Persistence: persistence, Priority: qmgr.PriorityAsQueue, TTL: p.ttl, Group: p.group}
}

func serialsOf(t testing.TB, deliveries []qmgr.Delivery) (all []uint64) {
	for _, d := range deliveries {
		var m amqp.Message
		must(t, m.UnmarshalBinary(d.Data))
		all = append(all, m.Properties.MessageID.(uint64))
	}
	return all
}

// send puts until one is refused, and returns the serials of those before it once they are safe.
func (n *node) send(producer *qmgr.Producer, count int, p parcel) (sent []uint64, refusal error) {
	var confirmed sync.WaitGroup
	defer confirmed.Wait()
	for range count {
		serial, m := p.message(n.t)
		confirmed.Add(1)
		refusal = producer.Put(n.t.Context(), m, func(err error) {
			if err != nil {
				n.t.Errorf("message %d was not stored: %v", serial, err)
			}
			confirmed.Done()
		})
		if refusal != nil {
			confirmed.Done()
			break
		}
		sent = append(sent, serial)
	}
	return sent, refusal
}

func (n *node) tryPut(address string, count int, p parcel) ([]uint64, error) {
	producer, err := n.OpenProducer(address)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	return n.send(producer, count, p)
}

func (n *node) put(address string, count int, p parcel) []uint64 {
	n.t.Helper()
	sent, err := n.tryPut(address, count, p)
	must(n.t, err)
	return sent
}

func (n *node) refuses(address string, p parcel, want reason.Code) {
	n.t.Helper()
	if _, err := n.tryPut(address, 1, p); reason.Of(err) != want {
		n.t.Fatalf("a put to %s gave %v, want reason %d", address, err, want)
	}
}

// consumer takes only when a test tells it to, so depths show where messages were sent.
type consumer struct {
	*qmgr.Consumer
	on *node
}

func (n *node) open(queue string, options qmgr.ConsumerOptions) *consumer {
	n.t.Helper()
	opened, err := n.OpenConsumer(queue, options)
	must(n.t, err)
	c := &consumer{opened, n}
	n.consumers = append(n.consumers, c)
	return c
}

func (n *node) attach(queue, selector string) *consumer {
	n.t.Helper()
	return n.open(queue, qmgr.ConsumerOptions{Selector: selector})
}

func (c mesh) attach(queue string) (all []*consumer) {
	c[0].t.Helper()
	for _, n := range c {
		all = append(all, n.attach(queue, ""))
	}
	return all
}

func (c *consumer) close() {
	c.on.t.Helper()
	c.on.consumers = slices.DeleteFunc(c.on.consumers, func(other *consumer) bool { return other == c })
	must(c.on.t, c.Close())
}

// takeUnsettled waits for so many messages, and leaves them unsettled.
func (c *consumer) takeUnsettled(count int) (unsettled []qmgr.Delivery) {
	t := c.on.t
	t.Helper()
	for len(unsettled) < count {
		more, err := c.Take(count - len(unsettled))
		must(t, err)
		unsettled = append(unsettled, more...)
		if len(more) > 0 {
			continue
		}
		select {
		case <-c.Ready():
		case <-time.After(patience):
			t.Fatalf("a consumer on %s got %d messages of %d", c.on.Name(), len(unsettled), count)
		}
	}
	return unsettled
}

func (c *consumer) take(count int) []qmgr.Delivery {
	c.on.t.Helper()
	taken := c.takeUnsettled(count)
	for _, d := range taken {
		c.Settle(d.ID, qmgr.Accepted)
	}
	return taken
}

// receives takes these messages, in this order.
func (c *consumer) receives(sent []uint64) {
	t := c.on.t
	t.Helper()
	must(t, differs("messages", serialsOf(t, c.take(len(sent))), sent))
}

// receivesInAnyOrder takes these messages, whose serials ascend.
func (c *consumer) receivesInAnyOrder(sent []uint64) {
	t := c.on.t
	t.Helper()
	must(t, differs("messages", slices.Sorted(slices.Values(serialsOf(t, c.take(len(sent))))), sent))
}

func (n *node) status(queue string) qmgr.QueueStatus {
	status, _ := n.QueueStatus(queue)
	return status
}

// depths are 0 where there is no such queue.
func (c mesh) depths(queue string) (all []int) {
	for _, n := range c {
		all = append(all, n.status(queue).Depth)
	}
	return all
}

func (c mesh) nothingInTransit() error {
	return differs("in transit", c.depths(transmitQueue), make([]int, len(c)))
}

// expect waits for each member's depth of a queue, with nothing in transit.
func (c mesh) expect(queue string, want ...int) {
	c[0].t.Helper()
	eventually(c[0].t, func() error { return errors.Join(differs(queue, c.depths(queue), want), c.nothingInTransit()) })
}

// expectInAnyOrder is expect for depths that are given in ascending order.
func (c mesh) expectInAnyOrder(queue string, want ...int) {
	c[0].t.Helper()
	eventually(c[0].t, func() error {
		return errors.Join(differs(queue, slices.Sorted(slices.Values(c.depths(queue))), want), c.nothingInTransit())
	})
}

func (n *node) awaitDepth(queue string, want int) {
	n.t.Helper()
	eventually(n.t, func() error { return differs(queue+" on "+n.Name(), n.status(queue).Depth, want) })
}

// expectToStay is expect, and also that the depths are the same after a probe.
func (c mesh) expectToStay(queue string, want ...int) {
	c[0].t.Helper()
	c.expect(queue, want...)
	c.probe()
	must(c[0].t, differs(queue+" after a probe", c.depths(queue), want))
}

// probe has a message of another queue redistributed from each member to the
// last. What was going to move before that has by then begun to.
func (c mesh) probe() {
	c[0].t.Helper()
	name := fmt.Sprint("PROBE", serials.Add(1))
	c.run("DEFINE QLOCAL(" + name + ") CLWLMODE(OFF_WITH_REDISTRIBUTION) REDISTDL(0)")
	taker := c[len(c)-1].attach(name, "")
	for _, n := range c {
		n.put(name, 1, plain)
	}
	taker.take(len(c))
	taker.close()
}
