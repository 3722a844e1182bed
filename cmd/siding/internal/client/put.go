package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/amqp"
)

// putsInFlight bounds the messages that wait for their outcomes.
const putsInFlight = 1024

var errInterrupted = errors.New("interrupted")

// PutOptions apply to every message of one put. The zero value is a persistent
// message with the queue's default priority.
type PutOptions struct {
	Properties    map[string]any
	Priority      *uint8
	Expiry        time.Duration
	Group         string
	NonPersistent bool
	// Confirmed, if set, is given each accepted body, in order. An error stops the put.
	Confirmed func(body []byte) error
}

func (o *PutOptions) message() *goamqp.Message {
	m := &goamqp.Message{
		Header:                &goamqp.MessageHeader{Durable: !o.NonPersistent, TTL: o.Expiry},
		ApplicationProperties: o.Properties,
		Data:                  make([][]byte, 1),
	}
	if o.Priority != nil {
		m.Header.Priority = *o.Priority
	}
	if o.Group != "" {
		m.Properties = &goamqp.MessageProperties{GroupID: &o.Group}
	}
	return m
}

// PutResult says what became of the messages: the first so many were accepted,
// the next so many may or may not have been, and none of the rest was.
type PutResult struct {
	accepted, inDoubt int
}

func (r PutResult) String() string {
	text := fmt.Sprintf("%d messages were accepted", r.accepted)
	if r.accepted == 1 {
		text = "1 message was accepted"
	}
	if r.inDoubt > 0 {
		text += fmt.Sprintf(", and the next %d may have been", r.inDoubt)
	}
	return text
}

// sentMessage is a message that waits for its outcome.
type sentMessage struct {
	body    []byte
	receipt goamqp.SendReceipt
	err     error // the connection failed while it was being sent
}

// outcome waits for the queue manager's answer. An error that is no refusal leaves the message in doubt.
func (m *sentMessage) outcome(ctx context.Context) (refused bool, err error) {
	if m.err != nil {
		return false, m.err
	}
	state, err := m.receipt.Wait(ctx)
	if rejected, ok := state.(*goamqp.StateRejected); ok {
		// Earlier releases answer so for a commit that failed, which may still have reached the disk.
		return rejected.Error.Condition != goamqp.ErrCondInternalError, rejected.Error
	}
	return false, err
}

// Put sends bodies, until that channel is closed, through one handle and with many in flight.
// When ctx ends it sends no more, but still learns the fate of those it has sent.
func (c *Client) Put(ctx context.Context, address string, options PutOptions, bodies <-chan []byte) (PutResult, error) {
	sender, err := c.session.NewSender(context.WithoutCancel(ctx), address, &goamqp.SenderOptions{
		Properties: map[string]any{amqp.StopAtRefusal: true, amqp.QueuePriority: options.Priority == nil},
	})
	if err != nil {
		return PutResult{}, c.explain(err)
	}
	sending, stopSending := context.WithCancel(ctx)
	defer stopSending()
	sent := make(chan sentMessage, putsInFlight)
	var sendErr, firstErr error
	go func() {
		defer close(sent)
		sendErr = c.sendEach(sending, sender, options.message(), bodies, sent)
	}()

	ctx = context.WithoutCancel(ctx)
	var result PutResult
	refused := false
	for m := range sent {
		switch rejected, err := m.outcome(ctx); {
		case refused: // the queue manager refuses all that follow
		case rejected:
			refused, firstErr = true, cmp.Or(firstErr, err)
		case err != nil || result.inDoubt > 0:
			result.inDoubt++
			firstErr = cmp.Or(firstErr, err)
		default:
			result.accepted++
			if options.Confirmed != nil && firstErr == nil {
				firstErr = options.Confirmed(m.body)
			}
		}
		if firstErr != nil {
			stopSending()
		}
	}
	// Every outcome is known by now, so a failure to close changes nothing.
	_ = sender.Close(ctx)
	return result, c.explain(cmp.Or(firstErr, sendErr))
}

func (c *Client) sendEach(ctx context.Context, sender *goamqp.Sender, m *goamqp.Message, bodies <-chan []byte, sent chan<- sentMessage) error {
	whole := context.WithoutCancel(ctx) // a message is never left half sent
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-c.conn.Done():
			return cmp.Or[error](c.conn.Err(), &goamqp.ConnError{})
		case body, more := <-bodies:
			if !more {
				return nil
			}
			m.Data[0] = body
			receipt, err := sender.SendWithReceipt(whole, m, nil)
			if local, ok := err.(*goamqp.Error); ok && local.Condition == goamqp.ErrCondMessageSizeExceeded {
				return errTooBig("a message, with its properties,")
			}
			sent <- sentMessage{body: body, receipt: receipt, err: err}
			if err != nil {
				return err
			}
		}
	}
	return errInterrupted
}

func errTooBig(what string) error {
	return fmt.Errorf("%s is too big for any queue manager (2031): the limit is %d MiB", what, qmgr.MaxMessageBytes>>20)
}
