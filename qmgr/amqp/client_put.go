package amqp

import (
	"bytes"
	"encoding/binary"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// clientPuts is the state of what a client sends: messages, and requests to begin and end transactions.
type clientPuts struct {
	nextID uint32
	// onOutcome is told of the answer to a range of puts. By default it is keepOutcome.
	onOutcome func(first, last uint32, o putOutcome) error
	outcomes  map[uint32]putOutcome
}

// putOutcome is the queue manager's answer to a put.
type putOutcome struct {
	refusal *qmgr.Refusal // nil if it was accepted
	// transaction is the id of the one that it began, if any.
	transaction []byte
}

func (p *clientPuts) keepOutcome(first, last uint32, o putOutcome) error {
	if p.outcomes == nil {
		p.outcomes = map[uint32]putOutcome{}
	}
	for id := uint64(first); id <= uint64(last); id++ {
		p.outcomes[uint32(id)] = o
	}
	return nil
}

// OpenSender opens the address that Put sends to.
func (c *Client) OpenSender(address string) error {
	return c.attach(senderLink, codec.Composite(nil, codec.Target).String(address).Done())
}

// Put starts to send an encoded message, in a transaction unless that is nil, and returns
// the id to give to Confirmed. The message must not change until then.
func (c *Client) Put(message, transaction []byte) (id uint32, err error) {
	return c.transfer(senderLink, inTransaction(transaction, nil), nil, message)
}

// transfer sends head and body as one message. Head must be short enough for the write buffer to copy, and may then be used again.
func (c *Client) transfer(handle uint32, state codec.Value, head, body []byte) (id uint32, err error) {
	l := &c.links[handle]
	if err := c.readUntil(func() bool { return l.credit > 0 }); err != nil {
		return 0, err
	}
	id = c.puts.nextID
	c.puts.nextID++
	l.deliveries++
	l.credit--
	var tag [4]byte
	binary.BigEndian.PutUint32(tag[:], id)
	for more := true; more; head = nil {
		if err := c.readUntil(func() bool { return c.serverWindow > 0 }); err != nil {
			return 0, err
		}
		part := body[:min(len(body), c.frameBytes-transferBytes-len(state)-len(head))]
		body = body[len(part):]
		more = len(body) > 0
		const messageFormat, settled = 0, false
		transfer := c.compose(codec.Transfer).Uint(handle).Uint(id).Binary(tag[:]).Uint(messageFormat).Bool(settled).Bool(more)
		if state != nil {
			transfer = transfer.Null().Value(state)
		}
		c.send(transfer, head, part)
		c.nextOutgoingID++
		c.serverWindow--
	}
	return id, nil
}

// Confirmed waits for the answer to a put. A *qmgr.Refusal is the queue manager's no; any other error leaves the outcome unknown.
func (c *Client) Confirmed(id uint32) error {
	_, err := c.awaitOutcome(id)
	return err
}

func (c *Client) awaitOutcome(id uint32) (o putOutcome, err error) {
	err = c.readUntil(func() (answered bool) {
		o, answered = c.puts.outcomes[id]
		return answered
	})
	delete(c.puts.outcomes, id)
	if err == nil && o.refusal != nil {
		err = o.refusal
	}
	return o, err
}

// readOutcome reads the rest of a disposition, after its role.
func (c *Client) readOutcome(f *frame) error {
	first := f.fields.RequiredUint()
	last := f.fields.Uint(first)
	f.fields.Skip(1) // settled
	_, state, _ := transactionalState(f.fields.Next())
	if err := malformed("disposition", &f.fields); err != nil {
		return err
	}
	var o putOutcome
	kind, list, _ := state.Described()
	fields := list.Fields()
	switch kind {
	case codec.Accepted:
	case codec.Declared:
		id, _ := fields.Next().Binary()
		o.transaction = bytes.Clone(id)
	case codec.Rejected:
		why := readFailure(fields.Next())
		o.refusal = &qmgr.Refusal{Code: why.reason, Text: why.description}
	default:
		return failf(notAllowed, "a put had the unexpected outcome %#x", uint64(kind))
	}
	return c.puts.onOutcome(first, min(last, c.puts.nextID), o)
}

// Begin opens a transaction, and returns its id.
func (c *Client) Begin() (transaction []byte, err error) {
	if !c.links[coordinatorLink].attached {
		if err := c.attach(coordinatorLink, codec.Composite(nil, codec.Coordinator).Done()); err != nil {
			return nil, err
		}
	}
	o, err := c.control(codec.Composite(codec.Describe(nil, codec.BodyValue), codec.Declare))
	return o.transaction, err
}

// End commits a transaction or rolls it back, and waits for the answer. Its errors are those of Confirmed.
func (c *Client) End(transaction []byte, commit bool) error {
	_, err := c.control(codec.Composite(codec.Describe(nil, codec.BodyValue), codec.Discharge).Binary(transaction).Bool(!commit))
	return err
}

func (c *Client) control(request codec.Builder) (putOutcome, error) {
	id, err := c.transfer(coordinatorLink, nil, nil, request.Done())
	if err != nil {
		return putOutcome{}, err
	}
	return c.awaitOutcome(id)
}

// inTransaction returns a delivery's state: the outcome, within the transaction if there is one.
func inTransaction(transaction []byte, outcome codec.Value) codec.Value {
	if transaction == nil {
		return outcome
	}
	return codec.Composite(nil, codec.TransactionalState).Binary(transaction).Value(outcome).Done()
}
