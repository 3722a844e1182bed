package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/cmd/siding/internal/remote"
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
	// Topic says that the address is a topic string, and Retain that each publication is to be retained.
	Topic, Retain bool
	// Confirmed, if set, is given each accepted body, in order. An error stops the put.
	Confirmed func(body []byte) error
}

func (o *PutOptions) message(address string) *goamqp.Message {
	m := &goamqp.Message{
		Header:                &goamqp.MessageHeader{Durable: !o.NonPersistent, TTL: o.Expiry},
		ApplicationProperties: o.Properties,
		Data:                  make([][]byte, 1),
	}
	if o.Priority != nil {
		m.Header.Priority = *o.Priority
	}
	if o.Group != "" || o.Topic {
		m.Properties = &goamqp.MessageProperties{}
	}
	if o.Group != "" {
		m.Properties.GroupID = &o.Group
	}
	if o.Topic {
		m.Properties.To = &address // which tells a subscriber with wildcards the topic
	}
	if o.Retain {
		m.Annotations = goamqp.Annotations{amqp.Retain: true}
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

// putter is one Put, over however many connections it takes.
type putter struct {
	client  *Client
	address string
	options PutOptions
	bodies  <-chan []byte
	message *goamqp.Message
	// idPrefix, unless it is empty, makes a message's duplicate id with its number.
	idPrefix string

	accepted int
	// inDoubt has the bodies that follow those, which were sent and not answered.
	inDoubt [][]byte
	// sentTo is the queue manager that they were sent to.
	sentTo memory
	// ended means that something other than the connection has failed.
	ended bool
}

// memory is what a queue manager says of its duplicate ids. It is zero for one that keeps none.
type memory struct {
	qmid   string
	window int
}

func memoryOf(sender *goamqp.Sender) memory {
	qmid, _ := sender.Properties()[amqp.QMID].(string)
	window, _ := sender.Properties()[amqp.DuplicateWindow].(uint32)
	return memory{qmid, int(window)}
}

// Put sends bodies, until that channel is closed, through one handle and with many in flight.
// When ctx ends it sends no more, but still learns the fate of those it has sent.
// After a failover it sends again what was not answered, if the queue manager will know it for a duplicate.
func (c *Client) Put(ctx context.Context, address string, options PutOptions, bodies <-chan []byte) (PutResult, error) {
	p := &putter{client: c, address: address, options: options, bodies: bodies, message: options.message(address)}
	// An id would have a non-persistent message wait for the disk.
	if !p.hasIDs() && c.failover.isOn() && !options.NonPersistent {
		p.idPrefix, p.message.ApplicationProperties = rand.Text()+"-", map[string]any{amqp.DuplicateID: ""}
		maps.Copy(p.message.ApplicationProperties, options.Properties)
	}
	for {
		err := p.putOnce(ctx)
		if !p.ended && c.mayCarryOn(ctx, err) && p.mayResendTo(p.sentTo) {
			if err = c.reconnect(ctx, err, ""); err == nil {
				continue
			}
		}
		return PutResult{p.accepted, len(p.inDoubt)}, c.explain(err)
	}
}

func (p *putter) hasIDs() bool {
	own, _ := p.options.Properties[amqp.DuplicateID].(string)
	return p.idPrefix != "" || own != ""
}

// mayResendTo reports whether a queue manager would know which of the messages in doubt it has.
func (p *putter) mayResendTo(to memory) bool {
	return len(p.inDoubt) == 0 || p.hasIDs() && to.qmid == p.sentTo.qmid && len(p.inDoubt) <= min(to.window, p.sentTo.window)
}

// putOnce puts through the connection that the client has now.
func (p *putter) putOnce(ctx context.Context) error {
	link := &goamqp.SenderOptions{
		Properties: map[string]any{amqp.StopAtRefusal: true, amqp.QueuePriority: p.options.Priority == nil, amqp.ReportWindow: p.client.failover.isOn()},
	}
	if p.options.Topic {
		link.TargetCapabilities = []string{"topic"}
	}
	sender, err := p.client.session.NewSender(context.WithoutCancel(ctx), p.address, link)
	if err != nil {
		return err
	}
	// Every outcome is known by then, so a failure to close changes nothing.
	defer func() { _ = sender.Close(context.WithoutCancel(ctx)) }()
	if !p.mayResendTo(memoryOf(sender)) {
		return fmt.Errorf("the connection broke (%d), and %s cannot tell what was stored before: it is another queue manager, or keeps too few ids", remote.ConnectionBroken, p.client.name)
	}
	p.sentTo = memoryOf(sender)

	sending, stopSending := context.WithCancel(ctx)
	defer stopSending()
	sent := make(chan sentMessage, putsInFlight)
	s := &feeder{putter: p, sender: sender, number: p.accepted, again: p.inDoubt}
	p.inDoubt = nil
	var sendErr error
	go func() {
		defer close(sent)
		sendErr = s.sendEach(sending, sent)
	}()
	refused, err := p.awaitOutcomes(context.WithoutCancel(ctx), sent, stopSending)
	p.ended = refused || s.tooBig
	if !refused { // what follows a refusal cannot have been stored before, either
		p.inDoubt = append(p.inDoubt, s.again...)
	}
	return cmp.Or(err, sendErr)
}

// awaitOutcomes counts the outcomes, in order, and stops the sending at the first that is not acceptance.
func (p *putter) awaitOutcomes(ctx context.Context, sent <-chan sentMessage, stopSending func()) (refused bool, firstErr error) {
	for m := range sent {
		switch rejected, err := m.outcome(ctx); {
		case refused: // the queue manager refuses all that follow
		case rejected:
			refused, firstErr = true, cmp.Or(firstErr, err)
		case err != nil || len(p.inDoubt) > 0:
			p.inDoubt = append(p.inDoubt, m.body)
			firstErr = cmp.Or(firstErr, err)
		default:
			p.accepted++
			p.client.failover.brief = 0
			if p.options.Confirmed != nil && firstErr == nil {
				firstErr = p.options.Confirmed(m.body)
			}
		}
		if firstErr != nil {
			stopSending()
		}
	}
	return refused, firstErr
}

// feeder sends a putter's messages on one link.
type feeder struct {
	*putter
	sender *goamqp.Sender
	// number is that of the last message, counted from the first of the Put.
	number int
	// again has the bodies that an earlier connection left in doubt, which go first.
	again  [][]byte
	tooBig bool
}

func (f *feeder) sendEach(ctx context.Context, sent chan<- sentMessage) (err error) {
	whole, conn := context.WithoutCancel(ctx), f.client.conn // a message is never left half sent
	for ctx.Err() == nil && err == nil {
		if len(f.again) > 0 {
			body := f.again[0]
			f.again = f.again[1:]
			err = f.send(whole, body, sent)
			continue
		}
		select {
		case <-ctx.Done():
		case <-conn.Done():
			return cmp.Or[error](conn.Err(), &goamqp.ConnError{})
		case body, more := <-f.bodies:
			if !more {
				return nil
			}
			err = f.send(whole, body, sent)
		}
	}
	return cmp.Or(err, errInterrupted)
}

func (f *feeder) send(ctx context.Context, body []byte, sent chan<- sentMessage) error {
	f.number++
	f.message.Data[0] = body
	if f.idPrefix != "" {
		f.message.ApplicationProperties[amqp.DuplicateID] = f.idPrefix + strconv.Itoa(f.number)
	}
	receipt, err := f.sender.SendWithReceipt(ctx, f.message, nil)
	if local, ok := err.(*goamqp.Error); ok && local.Condition == goamqp.ErrCondMessageSizeExceeded {
		f.tooBig = true
		return errTooBig("a message, with its properties,")
	}
	sent <- sentMessage{body: body, receipt: receipt, err: err}
	return err
}

func errTooBig(what string) error {
	return fmt.Errorf("%s is too big for any queue manager (2031): the limit is %d MiB", what, qmgr.MaxMessageBytes>>20)
}
