// Package client is as much of an AMQP 1.0 client as the fault runs need. It
// exists because go-amqp has no transactions, and hides when an acknowledgement
// has been answered.
//
// A Conn has one session and at most one receiver, and belongs to one goroutine.
// What it sends is buffered until it next waits for the queue manager.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"
)

const (
	protocol    = "AMQP\x00\x01\x00\x00"
	headerBytes = 8
	frameBytes  = 128 << 10
	window      = math.MaxInt32
)

// Refusal is the queue manager's no to a link, a put or a commit. Any other
// error leaves the outcome unknown.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Conn is a connection to a queue manager.
type Conn struct {
	socket   net.Conn
	input    *bufio.Reader
	output   []byte
	patience time.Duration

	links                []*link
	framesOut, framesIn  uint32
	nextPut              PutID
	outcomes             map[PutID]value
	coordinator          *Sender
	receiver             *Receiver
	answeredAcknowledges int
	closed               bool
}

// Open takes over a socket. No answer is waited for longer than patience.
func Open(socket net.Conn, patience time.Duration) (*Conn, error) {
	c := &Conn{socket: socket, input: bufio.NewReaderSize(socket, frameBytes), output: []byte(protocol), patience: patience, outcomes: map[PutID]value{}}
	c.send(composite(open, text("chaos"), null, number(frameBytes)), nil)
	c.send(composite(begin, null, number(0), number(window), number(window)), nil)
	err := c.flush()
	if err == nil {
		_, err = c.input.Discard(len(protocol))
	}
	if err != nil {
		c.Drop()
		return nil, err
	}
	return c, nil
}

// Close returns once the queue manager has taken back all that the connection held.
func (c *Conn) Close() error {
	defer c.Drop()
	c.send(composite(closing), nil)
	return c.until(func() bool { return c.closed })
}

// Drop hangs up without a word, as a client that dies does.
func (c *Conn) Drop() { _ = c.socket.Close() }

func (c *Conn) send(performative, payload []byte) {
	c.output = order.AppendUint32(c.output, uint32(headerBytes+len(performative)+len(payload)))
	c.output = append(append(append(c.output, headerBytes/4, 0, 0, 0), performative...), payload...)
}

// flush also starts the clock for the next answer.
func (c *Conn) flush() error {
	err := c.socket.SetDeadline(time.Now().Add(c.patience))
	if err == nil && len(c.output) > 0 {
		_, err = c.socket.Write(c.output)
		c.output = c.output[:0]
	}
	return err
}

func (c *Conn) until(done func() bool) error {
	if done() {
		return nil
	}
	err := c.flush()
	for err == nil && !done() {
		err = c.readFrame()
	}
	return err
}

func (c *Conn) readFrame() error {
	header, err := c.input.Peek(headerBytes)
	if err != nil {
		return err
	}
	size, offset := order.Uint32(header), 4*uint32(header[4])
	if size > frameBytes || offset < headerBytes || offset > size {
		return fmt.Errorf("a frame has the impossible header %x", header)
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c.input, frame); err != nil || offset == size {
		return err
	}
	performative, payload, err := decode(frame[offset:])
	if err != nil {
		return err
	}
	return c.act(performative, payload)
}

func (c *Conn) act(p value, payload []byte) error {
	switch p.kind {
	case attach:
		l := c.links[p.field(1).number]
		l.attached = !p.field(l.terminus).null // a refusal has none, and a detach follows it
	case flow:
		if handle := p.field(4); !handle.null {
			c.links[handle.number].limit = p.field(5).number + p.field(6).number
		}
	case transfer:
		c.framesIn++
		c.receiver.gather(p, payload)
	case disposition:
		c.settled(p)
	case detach:
		if !c.links[p.field(0).number].attached {
			return Refusal(description(p.field(2)))
		}
		return errors.New("the link was closed: " + description(p.field(2)))
	case end, closing:
		if c.closed = p.kind == closing && p.field(0).null; !c.closed {
			return errors.New("the connection was closed: " + description(p.field(0)))
		}
	}
	return nil
}

func (c *Conn) settled(p value) {
	first, last := p.field(1).number, max(p.field(1).number, p.field(2).number)
	if ofGets := p.field(0).number == 0; ofGets {
		c.answeredAcknowledges++
		return
	}
	outcome := p.field(4)
	if outcome.kind == transactionalState {
		outcome = outcome.field(1)
	}
	for id := first; id <= last; id++ {
		c.outcomes[PutID(id)] = outcome
	}
}

func description(failure value) string { return string(failure.field(1).bytes) }
