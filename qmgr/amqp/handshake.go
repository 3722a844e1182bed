package amqp

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	headerAMQP = "AMQP\x00\x01\x00\x00"
	headerSASL = "AMQP\x03\x01\x00\x00"

	saslAnonymous = "ANONYMOUS"
	saslOK        = 0
	saslRefused   = 1

	minHeartbeat = 10 * time.Millisecond
)

// negotiate exchanges protocol headers, with SASL between them if the client asks for it.
func (c *connection) negotiate() error {
	header, err := c.frames.take(len(headerAMQP))
	if err != nil {
		return err
	}
	if string(header) == headerSASL {
		if err := c.authenticate(); err != nil {
			return err
		}
		if header, err = c.frames.take(len(headerAMQP)); err != nil {
			return err
		}
	}
	// A client that speaks anything else is told what is spoken here.
	_, err = io.WriteString(c.socket, headerAMQP)
	if string(header) != headerAMQP {
		return fmt.Errorf("the client began with %q, which is not AMQP 1.0", header)
	}
	return err
}

func (c *connection) authenticate() error {
	if _, err := io.WriteString(c.socket, headerSASL); err != nil {
		return err
	}
	if err := c.writeSASL(codec.Composite(nil, codec.SASLMechanisms).Symbols(saslAnonymous)); err != nil {
		return err
	}
	f, err := c.frames.next(frameSASL)
	if err != nil {
		return err
	}
	outcome := codec.Composite(nil, codec.SASLOutcome)
	if mechanism := f.fields.Text(); f.performative != codec.SASLInit || mechanism != saslAnonymous {
		refused := fmt.Errorf("the client chose SASL mechanism %.40q, and only %s is offered", mechanism, saslAnonymous)
		return errors.Join(refused, c.writeSASL(outcome.Ubyte(saslRefused)))
	}
	return c.writeSASL(outcome.Ubyte(saslOK))
}

func (c *connection) writeSASL(body codec.Builder) error {
	var out outbox
	out.add(frameSASL, 0, body.Done())
	return out.flush(c.socket)
}

// open exchanges open frames. Ours is sent whatever the client's was, because
// a close, with the reason for it, may only follow an open.
func (c *connection) open(overLimit bool) error {
	err := c.readOpen()
	if err == nil && overLimit {
		err = failf(resourceLimit, "%s already has its limit of %d AMQP connections; close one", c.manager.Name(), c.limits.connections)
	}
	properties := codec.Map(nil).Symbol("product").String("Siding")
	if err != nil {
		properties = properties.Symbol("amqp:connection-establishment-failed").Bool(true)
	}
	// Half the real timeout is announced, as the specification advises.
	idleMillis := uint32(c.limits.idle.Milliseconds() / 2)
	c.send(0, c.compose(codec.Open).String(c.manager.Name()).Null().Uint(maxFrameBytes).Ushort(maxSessions-1).Uint(idleMillis).
		Null().Null().Null().Null().Value(properties.Done()))
	return err
}

func (c *connection) readOpen() error {
	f, err := c.frames.next(frameAMQP)
	if err != nil {
		return err
	}
	if f.performative != codec.Open {
		return failf(illegalState, "the first frame must be an open")
	}
	f.fields.Skip(2) // container-id, hostname
	frameBytes := f.fields.Uint(math.MaxUint32)
	f.fields.Skip(1) // channel-max: replies use the client's own channel numbers
	idle := time.Duration(f.fields.Uint(0)) * time.Millisecond
	if err := malformed("open", &f.fields); err != nil {
		return err
	}
	if frameBytes < minFrameBytes {
		return failf(invalidField, "max-frame-size is %d, and must be at least %d", frameBytes, minFrameBytes)
	}
	c.frameBytes = int(min(frameBytes, maxFrameBytes))
	if idle > 0 {
		c.heartbeat = max(idle/2, minHeartbeat)
	}
	return nil
}
