// Package message reads AMQP 1.0 messages in place, and prepares them for delivery.
//
// A message is stored as the bytes that its producer sent. Only Restamp and WithReplyTo change
// the bare message (properties, application properties and body), and only where they say.
// The header, the properties section and a few annotations and properties that are named in this
// package bear on how a message is handled: nothing else does, unless a selector asks for it.
package message

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const (
	maxPriority     = 9
	defaultPriority = 4 // of a header that gives none

	// An expiry further off than this is no expiry, which keeps time arithmetic from overflowing.
	maxLifetime = 100 * 365 * 24 * time.Hour
)

// Message is what Siding needs to know about a message. It refers to the bytes it was read from.
type Message struct {
	// ChoseDelivery is false if the message leaves Durable and Priority to its queue.
	ChoseDelivery bool
	Durable       bool
	Priority      int // 0-9
	Group         string
	Value         codec.Value // the body, if it is one value and Parse read the message

	ttl            time.Duration
	absoluteExpiry time.Time
	annotations    codec.Value
	properties     codec.Value
	application    codec.Value
}

// Parse checks every section of a message that a client sent, and reads it.
func Parse(data []byte) (Message, error) { return read(data, true) }

// Read reads a message that has passed Parse before. It stops at the body.
func Read(data []byte) (Message, error) { return read(data, false) }

func read(data []byte, check bool) (Message, error) {
	if len(data) == 0 {
		return Message{}, errors.New("it has no sections")
	}
	split := codec.Split
	if check {
		split = codec.Parse
	}
	var m Message
	for previous := codec.Unknown; len(data) > 0; {
		section, rest, err := split(data)
		if err != nil {
			return Message{}, err
		}
		kind, content, _ := section.Described()
		if kind < codec.Header || kind > codec.Footer {
			return Message{}, errors.New("it holds something that is not a message section")
		}
		if !check && kind >= codec.Data {
			break
		}
		if !mayFollow(previous, kind) {
			return Message{}, fmt.Errorf("its %s section is repeated or out of order", sectionName(kind))
		}
		if err := m.readSection(kind, content); err != nil {
			return Message{}, fmt.Errorf("in its %s section, %w", sectionName(kind), err)
		}
		previous, data = kind, rest
	}
	// Qpid JMS leaves out a header that would have only AMQP's defaults, so there a missing one does not ask for the queue's.
	if !m.ChoseDelivery && !m.Annotation(jmsType).IsNull() {
		m.ChoseDelivery, m.Priority = true, defaultPriority
	}
	return m, nil
}

// mayFollow reports whether sections may come in this order. A body is one value, or several sections of one other kind.
func mayFollow(previous, kind codec.Descriptor) bool {
	if previous == codec.Data || previous == codec.Sequence {
		return kind == previous || kind == codec.Footer
	}
	return kind > previous
}

func sectionName(kind codec.Descriptor) string {
	return [...]string{
		"header", "delivery-annotations", "message-annotations", "properties",
		"application-properties", "data", "amqp-sequence", "amqp-value", "footer",
	}[kind-codec.Header]
}

func (m *Message) readSection(kind codec.Descriptor, content codec.Value) error {
	switch kind {
	case codec.Header:
		f := content.Fields()
		m.ChoseDelivery = true
		m.Durable = f.Bool()
		m.Priority = int(min(f.Uint(defaultPriority), maxPriority))
		m.ttl = time.Duration(f.Uint(0)) * time.Millisecond
		return f.Err()
	case codec.Properties:
		f := content.Fields()
		m.properties = content
		f.Skip(int(AbsoluteExpiryTime))
		m.absoluteExpiry = f.Time()
		f.Skip(1)
		m.Group = f.Text()
		return f.Err()
	case codec.Data:
		if _, ok := content.Binary(); !ok && !content.IsNull() {
			return errors.New("the content must be binary")
		}
	case codec.Sequence:
		if !content.IsList() {
			return errors.New("the content must be a list")
		}
	case codec.BodyValue:
		m.Value = content
	default:
		if !content.IsMap() && !content.IsNull() {
			return errors.New("the content must be a map")
		}
		switch kind {
		case codec.ApplicationProperties:
			m.application = content
		case codec.MessageAnnotations:
			m.annotations = content
		}
	}
	return nil
}

// Lifetime is how long from now the message lives, by the earlier of its time
// to live and its absolute expiry time. Zero means for ever.
func (m *Message) Lifetime(now time.Time) time.Duration {
	// Some clients send the epoch to mean "none".
	if m.absoluteExpiry.UnixMilli() <= 0 {
		return m.ttl
	}
	left := max(m.absoluteExpiry.Sub(now), time.Nanosecond)
	if left > maxLifetime || m.ttl > 0 && m.ttl < left {
		return m.ttl
	}
	return left
}

// scheduledDelivery is the application property in which programs that were written for Artemis's own client give a delivery time.
const scheduledDelivery = "_AMQ_SCHED_DELIVERY"

// Due is when a delayed message may first be delivered. It is zero for one that may be now.
func (m *Message) Due(now time.Time) time.Time {
	if m.annotations == nil && m.application == nil {
		return time.Time{}
	}
	delay, delayed := wholeNumber(m.Annotation("x-opt-delivery-delay"))
	at, _ := wholeNumber(m.Annotation("x-opt-delivery-time"))
	// Searching the bytes spares nearly every message a walk through its properties.
	if at <= 0 && !delayed && bytes.Contains(m.application, []byte(scheduledDelivery)) {
		at, _ = wholeNumber(m.Property(scheduledDelivery))
	}
	if at > 0 {
		delay = at - now.UnixMilli()
	}
	if delay <= 0 {
		return time.Time{}
	}
	return now.Add(time.Duration(min(delay, maxLifetime.Milliseconds())) * time.Millisecond)
}

// wholeNumber reads a timestamp or any number, since each client has its own type for these.
func wholeNumber(v codec.Value) (int64, bool) {
	const most = 1 << 53
	if at, ok := v.Time(); ok {
		return at.UnixMilli(), true
	}
	if n, ok := v.Uint(); ok {
		return int64(min(n, most)), true
	}
	if n, ok := v.Float(); ok && n > 0 {
		return int64(min(n, most)), true
	}
	return v.Int()
}

// Property returns an application property, or nil.
func (m *Message) Property(name string) codec.Value { return m.application.Lookup(name) }

// Annotation returns a message annotation, or nil.
func (m *Message) Annotation(name string) codec.Value { return m.annotations.Lookup(name) }

// Field is a field of the properties section.
type Field int

// The fields, in the order they are encoded.
const (
	MessageID Field = iota
	UserID
	To
	Subject
	ReplyTo
	CorrelationID
	ContentType
	ContentEncoding
	AbsoluteExpiryTime
	CreationTime
	GroupID
	GroupSequence
	ReplyToGroupID
)

var fieldByName = map[string]Field{
	"message-id": MessageID, "user-id": UserID, "to": To, "subject": Subject, "reply-to": ReplyTo,
	"correlation-id": CorrelationID, "content-type": ContentType, "content-encoding": ContentEncoding,
	"absolute-expiry-time": AbsoluteExpiryTime, "creation-time": CreationTime,
	"group-id": GroupID, "group-sequence": GroupSequence, "reply-to-group-id": ReplyToGroupID,
}

// FieldNamed finds a field by the name that the specification gives it, such as "correlation-id".
func FieldNamed(name string) (Field, bool) {
	field, ok := fieldByName[name]
	return field, ok
}

// Field returns a field of the properties section, which is null if the message has none.
func (m *Message) Field(field Field) codec.Value {
	if m.properties == nil {
		return nil
	}
	f := m.properties.Fields()
	f.Skip(int(field))
	return f.Next()
}
