package client

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

type link struct {
	conn     *Conn
	handle   []byte
	attached bool
	terminus int // the field of an attach that holds the queue manager's end
	// count is the deliveries so far, and limit where the credit for them ends.
	count, limit uint32
}

func (c *Conn) attach(receives bool, terminus []byte) (*link, error) {
	l := &link{conn: c, handle: number(uint32(len(c.links))), terminus: 6}
	from, to := composite(source), terminus
	if receives {
		from, to, l.terminus = terminus, composite(target), 5
	}
	c.send(composite(attach, text(strconv.Itoa(len(c.links))), l.handle, boolean(receives), null, null, from, to, null, null, number(0)), nil)
	c.links = append(c.links, l)
	return l, c.until(func() bool { return l.attached })
}

// Sender is an open handle for puts.
type Sender struct{ *link }

// PutID names a put on its connection.
type PutID uint32

// Sender opens an address.
func (c *Conn) Sender(address string) (*Sender, error) {
	l, err := c.attach(false, composite(target, text(address)))
	return &Sender{l}, err
}

// Put starts to send an encoded message, in a transaction unless that is nil.
func (s *Sender) Put(message []byte, in Transaction) (PutID, error) {
	c, id := s.conn, s.conn.nextPut
	if err := c.until(func() bool { return s.count < s.limit }); err != nil {
		return 0, err
	}
	c.nextPut++
	s.count++
	for more := true; more; c.framesOut++ {
		part := message[:min(len(message), frameBytes/2)]
		message = message[len(part):]
		more = len(message) > 0
		c.send(composite(transfer, s.handle, number(uint32(id)), octets(number(uint32(id))), number(0), no, boolean(more), null, in.state(null)), part)
	}
	return id, nil
}

// Confirmed waits for the answer to a put.
func (c *Conn) Confirmed(id PutID) error {
	_, err := c.outcome(id)
	return err
}

func (c *Conn) outcome(id PutID) (outcome value, err error) {
	err = c.until(func() (ok bool) {
		outcome, ok = c.outcomes[id]
		return ok
	})
	delete(c.outcomes, id)
	switch {
	case err != nil, outcome.kind == accepted, outcome.kind == declared:
		return outcome, err
	case outcome.kind == rejected:
		return outcome, Refusal(description(outcome.field(0)))
	}
	return outcome, fmt.Errorf("a put had the unexpected outcome %#x", outcome.kind)
}

// Transaction names an open unit of work.
type Transaction []byte

func (t Transaction) state(outcome []byte) []byte {
	if t == nil {
		return outcome
	}
	return composite(transactionalState, octets(t), outcome)
}

// Begin opens a transaction.
func (c *Conn) Begin() (Transaction, error) {
	if c.coordinator == nil {
		l, err := c.attach(false, composite(coordinator))
		if err != nil {
			return nil, err
		}
		c.coordinator = &Sender{l}
	}
	outcome, err := c.control(composite(declare))
	return outcome.field(0).bytes, err
}

// End commits a transaction or rolls it back, and waits for the answer.
func (c *Conn) End(t Transaction, commit bool) error {
	_, err := c.control(composite(discharge, octets(t), boolean(!commit)))
	return err
}

func (c *Conn) control(request []byte) (value, error) {
	id, err := c.coordinator.Put(described(amqpValue, request), nil)
	if err != nil {
		return value{}, err
	}
	return c.outcome(id)
}

// Receiver is a consumer.
type Receiver struct {
	*link
	arriving *Delivery
	arrived  []Delivery
}

// Delivery is an encoded message that a consumer holds.
type Delivery struct {
	Message []byte
	id      uint32
}

// Receiver opens a queue, with a selector unless that is empty.
func (c *Conn) Receiver(queue, selector string) (r *Receiver, err error) {
	filter := null
	if selector != "" {
		const name = "apache.org:selector-filter:string"
		filter = compound(0xd1, symbol(name), slices.Concat([]byte{0}, symbol(name), text(selector)))
	}
	c.receiver = &Receiver{}
	c.receiver.link, err = c.attach(true, composite(source, text(queue), null, null, null, null, null, null, filter))
	return c.receiver, err
}

func (r *Receiver) gather(p value, payload []byte) {
	if r.arriving == nil {
		r.arriving = &Delivery{id: p.field(1).number}
		r.count++
	}
	r.arriving.Message = append(r.arriving.Message, payload...)
	if more := p.field(5).number == 1; !more {
		r.arrived, r.arriving = append(r.arrived, *r.arriving), nil
	}
}

// Receive asks for credit messages, and returns those that have come. It waits for the first.
func (r *Receiver) Receive(credit uint32, wait time.Duration) ([]Delivery, error) {
	c := r.conn
	c.send(composite(flow, number(c.framesIn), number(window), number(c.framesOut), number(window), r.handle, number(r.count), number(credit)), nil)
	err := c.flush()
	if err == nil && len(r.arrived) == 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(wait)) // if the socket has gone, the read says so
		if _, err = c.input.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, nil
		}
		err = errors.Join(err, c.flush())
	}
	for err == nil && c.input.Buffered() > 0 {
		err = c.readFrame()
	}
	arrived := r.arrived
	r.arrived = nil
	return arrived, err
}

// Verdict is what a consumer says of messages.
type Verdict descriptor

// The verdicts. Reject sends a message to the dead-letter queue.
const (
	Accept = Verdict(accepted)
	Reject = Verdict(rejected)
)

// Settle gives a verdict on consecutive deliveries. Outside a transaction it
// waits until the queue manager answers that the verdict will last.
func (r *Receiver) Settle(deliveries []Delivery, v Verdict, in Transaction) error {
	c, first, last := r.conn, deliveries[0].id, deliveries[len(deliveries)-1].id
	c.send(composite(disposition, yes, number(first), number(last), boolean(in != nil), in.state(composite(descriptor(v)))), nil)
	before := c.answeredAcknowledges
	return c.until(func() bool { return in != nil || c.answeredAcknowledges > before })
}
