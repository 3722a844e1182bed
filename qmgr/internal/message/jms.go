package message

// jmsType is an annotation that Qpid JMS gives every message.
const jmsType = "x-opt-jms-msg-type"

// The properties in which a JMS consumer reads a message's origin.
const (
	// JMSPutTime is in Unix milliseconds.
	JMSPutTime = "JMS_SIDING_PutTime"
	// jmsUser is the user-id, unless an application property has that name.
	jmsUser = "JMSXUserID"
)

// FromJMS reports whether a message was sent through JMS. The start of the message is enough, up to its properties.
func FromJMS(start []byte) bool {
	_, annotations, _ := cutAnnotated(start)
	return !annotations.Lookup(jmsType).IsNull()
}
