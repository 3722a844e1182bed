package selector

import (
	"bytes"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// header is a name that reads something other than an application property.
type header uint8

const (
	headerPriority header = iota
	headerDeliveryMode
	headerDurable
	headerTimestamp
	headerExpiration
	headerMessageID
	headerCorrelationID
	headerType
	headerGroupID
	headerGroupSequence
	headerUserID
	headerSize
	headerAddress
)

var headers = map[string]header{
	"JMSPriority": headerPriority, "AMQPriority": headerPriority,
	"JMSDeliveryMode": headerDeliveryMode, "AMQDurable": headerDurable,
	"JMSTimestamp": headerTimestamp, "AMQTimestamp": headerTimestamp,
	"JMSExpiration": headerExpiration, "AMQExpiration": headerExpiration,
	"JMSMessageID": headerMessageID, "AMQUserID": headerMessageID,
	"JMSXGroupID": headerGroupID, "AMQGroupID": headerGroupID,
	"JMSCorrelationID": headerCorrelationID,
	"JMSType":          headerType,
	"JMSXGroupSeq":     headerGroupSequence,
	"JMSXUserID":       headerUserID,
	"AMQSize":          headerSize,
	"AMQAddress":       headerAddress,
}

var (
	deliveryModes = map[bool]value{true: text([]byte("PERSISTENT")), false: text([]byte("NON_PERSISTENT"))}
	durabilities  = map[bool]value{true: text([]byte("DURABLE")), false: text([]byte("NON_DURABLE"))}
)

func (h header) read(m *Subject) value {
	switch h {
	case headerPriority:
		return integer(int64(m.Priority))
	case headerDeliveryMode:
		return deliveryModes[m.Persistent]
	case headerDurable:
		return durabilities[m.Persistent]
	case headerTimestamp:
		return integer(decode(m.Message.Field(message.CreationTime)).bits) // JMS says 0 if there is none
	case headerExpiration:
		return integer(m.Expiry)
	case headerMessageID:
		id := identifier(m.Message.Field(message.MessageID))
		if id.kind == kindText && !bytes.HasPrefix(id.text, []byte("ID:")) {
			return text(append([]byte("ID:AMQP_NO_PREFIX:"), id.text...))
		}
		return id
	case headerCorrelationID:
		return identifier(m.Message.Field(message.CorrelationID))
	case headerType:
		return decode(m.Message.Field(message.Subject))
	case headerGroupID:
		return decode(m.Message.Field(message.GroupID))
	case headerGroupSequence:
		return decode(m.Message.Field(message.GroupSequence))
	case headerUserID:
		if user, ok := m.Message.Field(message.UserID).Binary(); ok {
			return text(user)
		}
	case headerSize:
		return integer(int64(m.Size))
	case headerAddress:
		return text([]byte(m.Address))
	}
	return value{}
}

// annotation reads a message annotation. Those that are named like Siding's own are never the producer's.
func (m *Subject) annotation(name string) value {
	switch known := m.Origin.User != ""; {
	case !message.IsOwn(name):
		return decode(m.Message.Annotation(name))
	case known && name == message.PutUser:
		return text([]byte(m.Origin.User))
	case known && name == message.PutTime:
		return integer(m.Origin.Time.UnixMilli())
	}
	return value{}
}

// identifier spells a message or correlation id as a JMS client shows it.
func identifier(id codec.Value) value {
	if n, ok := id.Uint(); ok {
		return text(fmt.Appendf(nil, "ID:AMQP_ULONG:%d", n))
	}
	if b, ok := id.Binary(); ok {
		return text(fmt.Appendf(nil, "ID:AMQP_BINARY:%X", b))
	}
	if _, ok := id.UUID(); ok {
		return text([]byte("ID:AMQP_UUID:" + Spelling(id)))
	}
	return decode(id)
}
