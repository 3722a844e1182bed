package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// largeBytes is a size of which a few messages use up a lane's credit. It is within the default MAXMSGL.
const largeBytes = 3 << 20

// order is a put that an application is to make.
type order struct {
	// queue is an anycast queue, or a topic. With a manager, the put is to QUEUE@QM.
	queue, manager string
	colour, group  string
	priority       int
	persistent     bool
	ttl            time.Duration
	padding        int
}

func (o order) address() string {
	if o.manager != "" {
		return o.queue + "@" + o.manager
	}
	return o.queue
}

// drawOrder returns a put to a queue or the topic, of a kind drawn at random.
func (w *world) drawOrder(d dice, from *site, queue string) order {
	isCopied := slices.Contains(copiedAddresses, queue)
	o := order{queue: queue, colour: pick(d, "red", "blue"), priority: pick(d, 0, 0, 0, 5), persistent: queue == topic || isCopied || !d.oneIn(8)}
	switch {
	case isCopied:
		return o
	case queue == topic:
	case queue == groupQueue && d.oneIn(2):
		// A member binds only the groups that are put to it, so each has its own.
		o.group, o.priority = fmt.Sprint(from.name, "-", d.IntN(2)), 0
	case d.oneIn(5):
		o.manager = pick(d, w.sites...).name
	}
	// Nothing would show that a non-persistent message had expired.
	if o.persistent && d.oneIn(10) {
		o.ttl = d.millis(1, 500)
	}
	return o
}

// drawSelector returns that of a consumer, which most often has none.
func drawSelector(d dice) string { return pick(d, "", "", "", selectorFor("red"), selectorFor("blue")) }

func selectorFor(colour string) string { return "colour = '" + colour + "'" }

// message is one put. It has a copy for each group of instances that takes it. It is under the world's lock.
type message struct {
	order
	origin *run
	putAt  time.Time
	data   []byte
	// copies is by the queue's name.
	copies map[string]*messageCopy
	// unit is what it must take effect with.
	unit *unit
	// staged means that it was put in a unit of work, and so was routed some time before it was stored.
	staged bool
	// resent means that it has been put again, since the first put had no answer.
	resent bool
	// streamed means that it has reached a queue that has a STREAMQ.
	streamed bool
}

// messageCopy is what the audit calls a message.
type messageCopy struct {
	*message
	id    audit.ID
	queue string
	// turn is its place among all copies, in the order in which their origins stored them. It is zero before that.
	turn uint64
	// transits has each time that it has been numbered for another member, the latest last.
	transits []*transit
	// rerouted means that its origin has moved it since the put, so that later ones may have passed it.
	rerouted bool
	// accounted is for a non-persistent copy that has met its fate, or has been excepted.
	accounted bool
}

// unit is what must take effect in one commit: a put's copies, or all the puts and gets of a unit of work.
type unit struct {
	puts []*message
	// gets has the ids, in the store, of the persistent messages that it takes.
	gets []uint64
}

// group is where a message group has gone.
type group struct {
	site     *site
	lastTurn uint64
	// begun means that a message of it has been delivered, and will be known as such after a crash.
	begun bool
}

// newMessage is called under the lock, just before the put.
func (r *run) newMessage(o order) *message {
	encoded := amqp.NewMessage(make([]byte, o.padding))
	encoded.Properties = &amqp.MessageProperties{MessageID: r.next()}
	encoded.ApplicationProperties = map[string]any{"colour": o.colour}
	if o.group != "" {
		encoded.Properties.GroupID = &o.group
	}
	data, err := encoded.MarshalBinary()
	if err != nil {
		panic(err)
	}
	m := &message{order: o, origin: r, putAt: time.Now(), data: data, copies: map[string]*messageCopy{}}
	m.unit = &unit{puts: []*message{m}}
	r.messages[beginning(data)] = m
	for _, queue := range m.queues() {
		if r.mustCopy(m, queue) {
			m.copyFor(queue)
		}
	}
	r.logf("puts %v as %+v", m.ids(), o)
	if time.Now().Before(r.disruptedUntil) && !o.persistent {
		m.copyFor(o.queue).exceptAsVolatile()
	}
	return m
}

// encoded returns what is put. A persistent message has a duplicate id.
func (m *message) encoded() qmgr.Message {
	encoded := qmgr.Message{Data: m.data, Persistence: qmgr.NonPersistent, Priority: m.priority, TTL: m.ttl, Group: m.group}
	if m.persistent {
		encoded.Persistence, encoded.DuplicateID = qmgr.Persistent, []byte(beginning(m.data))
	}
	return encoded
}

// beginning returns enough of a message's bytes to have its id.
func beginning(data []byte) string { return string(data[:min(len(data), 256)]) }

// messageOf returns the message that was put with just those bytes, or nil.
func (w *world) messageOf(data []byte) *message {
	if m := w.messages[beginning(data)]; m != nil && bytes.Equal(m.data, data) {
		return m
	}
	return nil
}

// queues returns those that may have a copy.
func (m *message) queues() []string {
	switch {
	case slices.Contains(copiedAddresses, m.queue):
		return m.copiedTo()
	case m.queue != topic:
		return []string{m.queue}
	case m.colour == "red":
		return []string{allQueue, redQueue}
	}
	return []string{allQueue}
}

// mustCopy reports whether a put that is confirmed here must have made a copy for a queue. A multicast queue with no
// candidate is skipped: one that a rebuilt member has yet to hear of, or a remote one in a mode that does not forward.
// A STREAMQ's copy is made only when the original reaches its queue.
func (r *run) mustCopy(m *message, queue string) bool {
	switch m.queue {
	case topic:
		return slices.Contains(r.queues, queue) || !r.tampered && r.mode != "OFF"
	case fruitTopic, vegTopic:
		return r.subscriberHosts[queue] == r.site || r.mode != "OFF"
	}
	return queue != auditQueue
}

// copyFor returns the copy for a queue, which it tells the audit of if it is new.
func (m *message) copyFor(queue string) *messageCopy {
	if m.copies[queue] == nil {
		m.copies[queue] = &messageCopy{message: m, id: m.origin.audit.Put(), queue: queue}
	}
	return m.copies[queue]
}

func (m *message) ids() (ids []audit.ID) {
	for _, c := range m.copies {
		ids = append(ids, c.id)
	}
	slices.Sort(ids)
	return ids
}

// confirm notes that the put, or its unit of work, was confirmed.
func (m *message) confirm() {
	r := m.origin
	r.logf("confirms %v", m.ids())
	m.answered()
	for _, c := range m.copies {
		r.audit.Confirmed(c.id)
		if m.persistent && c.turn == 0 {
			r.breach(audit.Premature, "message %d was confirmed before it was stored", c.id)
		}
	}
}

func (m *message) answered() {
	s := m.origin.site
	s.unanswered = slices.DeleteFunc(s.unanswered, func(other *message) bool { return other == m })
}

// refuse notes that the put was refused or rolled back. Of one that was put twice, that says nothing of the other put.
func (m *message) refuse(cause any) {
	m.origin.logf("refuses %v: %v", m.ids(), cause)
	m.answered()
	if m.resent {
		return
	}
	for _, c := range m.copies {
		m.origin.audit.Refused(c.id)
		c.accounted = true
	}
}

func (c *messageCopy) exceptAsVolatile() {
	if !c.persistent && !c.accounted {
		c.accounted = true
		c.origin.audit.Except(c.id, audit.Volatile)
	}
}

// disrupt notes a fault that lasts so long, and that may break a channel. Nothing shows where a non-persistent
// message is, so any that is about then may be lost. The caller holds the lock.
func (w *world) disrupt(lasts time.Duration) {
	prolong(&w.disruptedUntil, lasts+2*peerTimeout)
	for _, m := range w.messages {
		for _, c := range m.copies {
			c.exceptAsVolatile()
		}
	}
}
