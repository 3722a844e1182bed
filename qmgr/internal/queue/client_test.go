package queue_test

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// client drives a consumer as the AMQP door does: it takes when it is given credit and when it is signalled, and at no other time.
type client struct {
	w *World
	*queue.Consumer
	credit int
	// holds has what it has not settled, and got the labels of all that it has been given.
	holds []queue.Delivery
	got   []string
	// onDelivery, if it is set, sees each message as it comes.
	onDelivery func(queue.Delivery)
}

func attach(w *World, q *queue.Queue, credit, priority int, selectorText string) *client {
	wants, err := selector.Compile(selectorText)
	w.Must(err)
	consumer, err := q.Consume(queue.Options{Selector: wants, Priority: priority, Prefetches: true})
	w.Must(err)
	c := &client{w: w, Consumer: consumer}
	c.grant(credit)
	return c
}

func labelOf(d queue.Delivery) string {
	m, _ := message.Read(d.Data)
	label, _ := m.Property("label").Text()
	return string(label)
}

func (c *client) grant(credit int) {
	c.credit += credit
	for c.credit > 0 {
		taken := take(c.w, c.Consumer, c.credit)
		if len(taken) == 0 {
			return
		}
		for _, d := range taken {
			c.credit, c.holds, c.got = c.credit-1, append(c.holds, d), append(c.got, labelOf(d))
			if c.onDelivery != nil {
				c.onDelivery(d)
			}
		}
	}
	take(c.w, c.Consumer, 0)
}

// serve lets the commits finish, and the clients answer their signals until none has one.
func serve(a *Member, clients ...*client) {
	w := clients[0].w
	w.Must(a.Store.Wait())
	for round, busy := 0, true; busy; round++ {
		if round > 100_000 {
			w.Fatal("the consumers wake each other without end")
		}
		busy = false
		for _, c := range clients {
			select {
			case <-c.Ready():
				busy = true
				c.grant(0)
			default:
			}
		}
	}
}

// settle gives an outcome to the messages with some labels.
func (c *client) settle(labels string, outcome queue.Outcome) {
	for label := range strings.FieldsSeq(labels) {
		i := slices.IndexFunc(c.holds, func(d queue.Delivery) bool { return labelOf(d) == label })
		id := c.holds[i].ID
		c.holds = slices.Delete(c.holds, i, i+1)
		c.w.Unlocked(func() { c.Settle(id, outcome) })
	}
}

// leave releases what the client holds, and closes it.
func (c *client) leave() {
	var err error
	c.w.Unlocked(func() {
		for _, d := range c.holds {
			c.Settle(d.ID, queue.Released)
		}
		err = c.Close()
	})
	c.holds, c.credit = nil, 0
	c.w.Must(err)
}

// wasGiven checks the labels that have come since it was last called.
func (c *client) wasGiven(labels string) {
	c.w.Helper()
	Equal(c.w, "given", strings.Join(c.got, " "), labels)
	c.got = nil
}

// closing returns a message that closes its group.
func closing(w *World, label string) *route.Message {
	m := w.Message(label)
	fields := codec.Composite(nil, codec.Properties)
	for range message.GroupID {
		fields = fields.Null()
	}
	head := fields.String(m.Group).Uint(1<<32 - 1).Done()
	m.Data = codec.Map(codec.Describe(head, codec.ApplicationProperties)).String("label").String(label).String("kind").String(label[:1]).Done()
	return m
}
