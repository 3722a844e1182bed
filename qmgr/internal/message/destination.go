package message

import "github.com/siding-mq/siding/qmgr/internal/message/codec"

// The annotations that say whether an address in a message is a queue or a topic.
const (
	// RoutingType is Artemis's, for "to": 0 is a topic and 1 a queue.
	RoutingType = "x-opt-routing-type"
	// JMSDestination is Qpid JMS's for "to", and jmsReplyTo for "reply-to": 0 and 2 are queues, and 1 and 3 topics.
	JMSDestination = "x-opt-jms-dest"
	jmsReplyTo     = "x-opt-jms-reply-to"
)

// ForTopic reports whether the message's annotations say that it is for a topic and not a queue, and whether they say at all.
func (m *Message) ForTopic() (topic, says bool) {
	if m.annotations == nil {
		return false, false
	}
	if kind, given := wholeNumber(m.Annotation(RoutingType)); given && (kind == 0 || kind == 1) {
		return kind == 0, true
	}
	kind, given := wholeNumber(m.Annotation(JMSDestination))
	return kind%2 != 0, given
}

// Retain is the annotation that, if it is true, asks that a publication be kept for later subscriptions.
const Retain = "x-opt-retain"

// AsksToBeRetained reports whether the message has that annotation.
func (m *Message) AsksToBeRetained() bool {
	if m.annotations == nil {
		return false
	}
	asks, _ := m.Annotation(Retain).Bool()
	return asks
}

// ReplyQueue returns a stored message's reply-to. It is empty if there is none, or if it is said to be a topic.
func ReplyQueue(data []byte) []byte {
	var m Message
	// Every message that goes to another member comes here, so each section is looked at only once.
	for kind := codec.Header; kind >= codec.Header && kind < codec.Properties; {
		var section, content codec.Value
		section, data, _ = codec.Split(data) // what is malformed is of no kind, which ends the loop
		kind, content, _ = section.Described()
		switch kind {
		case codec.MessageAnnotations:
			m.annotations = content
		case codec.Properties:
			m.properties = content
		}
	}
	name, _ := m.Field(ReplyTo).Text()
	if len(name) == 0 {
		return nil
	}
	if kind, _ := wholeNumber(m.Annotation(jmsReplyTo)); kind%2 != 0 {
		return nil
	}
	return name
}

// WithReplyTo returns a copy of a stored message that has another reply-to. Every other field and section stays as it is.
func WithReplyTo(data []byte, address string) []byte {
	before, _, bare := cutAnnotated(data)
	_, properties, after := cutSection(bare, codec.Properties)
	const widerHeaders = 64
	buf := append(make([]byte, 0, len(data)+len(address)+widerHeaders), before...)
	section, sent := codec.Composite(buf, codec.Properties), properties.Fields()
	for field := range ReplyToGroupID + 1 {
		if value := sent.Next(); field == ReplyTo {
			section = section.String(address)
		} else {
			section = section.Value(value)
		}
	}
	return append(section.Done(), after...)
}

// cutAnnotated parts a message into the sections before the bare message and the rest, and also returns its message annotations.
func cutAnnotated(data []byte) (before []byte, annotations codec.Value, bare []byte) {
	_, _, bare = cutSection(data, codec.Header)
	_, _, bare = cutSection(bare, codec.DeliveryAnnotations)
	_, annotations, bare = cutSection(bare, codec.MessageAnnotations)
	return data[:len(data)-len(bare)], annotations, bare
}
