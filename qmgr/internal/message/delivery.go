package message

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// The message annotations that say who put a message and when, why it is a dead letter, and where one on a transmission queue is going.
const (
	annotationPrefix = "x-opt-siding-"

	PutUser          = annotationPrefix + "put-user"
	PutTime          = annotationPrefix + "put-time"
	DeadReason       = annotationPrefix + "dead-reason"
	DeadReasonName   = annotationPrefix + "dead-reason-name"
	DeadQueue        = annotationPrefix + "dead-queue"
	DeadQueueManager = annotationPrefix + "dead-queue-manager"
	DeadTime         = annotationPrefix + "dead-time"
	Destination      = annotationPrefix + "destination"
)

// Stamp is what the queue manager tells a consumer about a message.
type Stamp struct {
	Durable       bool
	Priority      int
	TTL           time.Duration // what is left; zero means no expiry
	DeliveryCount int
	Dead          *Dead
	Destination   string
	Origin        Origin
	// ForJMS also gives the origin where JMS can read it: as the user-id, and as the property JMSPutTime.
	ForJMS bool
}

// Dead says why, where and when a message was set aside.
type Dead struct {
	Reason       int
	ReasonName   string
	Queue        string
	QueueManager string
	Time         time.Time
}

// Restamp returns a stored message as a consumer gets it: head, which is
// appended to buf, followed by tail, which is the end of data itself.
//
// The header is replaced. Annotations named like Siding's own are replaced
// too, so that a producer cannot forge them. A message that no longer expires
// loses its absolute expiry time, by which a client would drop it.
func Restamp(buf, data []byte, stamp Stamp) (head, tail []byte) {
	_, _, tail = cutSection(data, codec.Header)
	head = appendHeader(buf, stamp)

	deliveryAnnotations, _, afterDelivery := cutSection(tail, codec.DeliveryAnnotations)
	_, annotations, bare := cutSection(afterDelivery, codec.MessageAnnotations)
	_, properties, afterProperties := cutSection(bare, codec.Properties)
	lifted := stamp.TTL == 0 && setsExpiry(properties)
	annotated := stamp.Origin.User != "" || stamp.Dead != nil || stamp.Destination != "" || bytes.Contains(annotations, []byte(annotationPrefix))
	if !lifted && !annotated && !stamp.ForJMS {
		return head, tail
	}
	head = appendAnnotations(append(head, deliveryAnnotations...), annotations, stamp)
	if !lifted && !stamp.ForJMS {
		return head, bare
	}
	head = appendProperties(head, properties, stamp, lifted)
	if !stamp.ForJMS {
		return head, afterProperties
	}
	_, application, body := cutSection(afterProperties, codec.ApplicationProperties)
	return appendWithPutTime(head, application, stamp.Origin), body
}

// IsOwn reports whether a message annotation is named like Siding's, so that no producer's value for it counts.
func IsOwn(annotation string) bool { return strings.HasPrefix(annotation, annotationPrefix) }

// appendProperties appends a properties section with the producer's fields, but for a lifted expiry and the user that JMS is told.
func appendProperties(buf []byte, properties codec.Value, stamp Stamp, lifted bool) []byte {
	section, sent := codec.Composite(buf, codec.Properties), properties.Fields()
	for field := range ReplyToGroupID + 1 {
		value := sent.Next()
		switch {
		case field == UserID && stamp.ForJMS && stamp.Origin.User != "":
			section = section.Binary([]byte(stamp.Origin.User))
		case field == UserID && stamp.ForJMS, field == AbsoluteExpiryTime && lifted:
			section = section.Null()
		default:
			section = section.Value(value)
		}
	}
	return section.Done()
}

// appendWithPutTime appends the producer's application properties, less any that JMS would take for the origin, and the put time.
func appendWithPutTime(buf []byte, sent codec.Value, origin Origin) []byte {
	properties := codec.Map(codec.Describe(buf, codec.ApplicationProperties))
	for key, value := range sent.Entries() {
		if name, _ := key.Text(); string(name) != JMSPutTime && string(name) != jmsUser {
			properties = properties.Value(key).Value(value)
		}
	}
	if origin.User != "" {
		properties = properties.String(JMSPutTime).Long(origin.Time.UnixMilli())
	}
	return properties.Done()
}

// cutSection takes a section off the front of data, if it is of that kind.
func cutSection(data []byte, want codec.Descriptor) (section, content codec.Value, rest []byte) {
	section, rest, _ = codec.Split(data) // what is malformed is of no kind, and stays as it is
	if kind, content, _ := section.Described(); kind == want {
		return section, content, rest
	}
	return nil, nil, data
}

func appendHeader(buf []byte, stamp Stamp) []byte {
	header := codec.Composite(buf, codec.Header).Bool(stamp.Durable).Ubyte(uint8(stamp.Priority))
	if millis := stamp.TTL.Milliseconds(); stamp.TTL > 0 && millis <= math.MaxUint32 {
		header = header.Uint(uint32(max(millis, 1)))
	} else {
		header = header.Null()
	}
	const firstAcquirer = false // "may have been acquired before", which is always safe to say
	return header.Bool(firstAcquirer).Uint(uint32(stamp.DeliveryCount)).Done()
}

func appendAnnotations(buf []byte, sent codec.Value, stamp Stamp) []byte {
	annotations := codec.Map(codec.Describe(buf, codec.MessageAnnotations))
	for key, value := range sent.Entries() {
		if name, _ := key.Text(); !bytes.HasPrefix(name, []byte(annotationPrefix)) {
			annotations = annotations.Value(key).Value(value)
		}
	}
	if origin := stamp.Origin; origin.User != "" {
		annotations = annotations.Symbol(PutUser).String(origin.User).Symbol(PutTime).Time(origin.Time)
	}
	if stamp.Destination != "" {
		annotations = annotations.Symbol(Destination).String(stamp.Destination)
	}
	if dead := stamp.Dead; dead != nil {
		annotations = annotations.
			Symbol(DeadReason).Int(int32(dead.Reason)).
			Symbol(DeadReasonName).String(dead.ReasonName).
			Symbol(DeadQueue).String(dead.Queue).
			Symbol(DeadQueueManager).String(dead.QueueManager).
			Symbol(DeadTime).Time(dead.Time)
	}
	return annotations.Done()
}
