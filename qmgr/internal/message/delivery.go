package message

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// The message annotations that say who put a message and when, why it is a dead letter, when a delayed one is due, and where one on a transmission queue is going.
const (
	annotationPrefix = "x-opt-siding-"

	PutUser          = annotationPrefix + "put-user"
	PutTime          = annotationPrefix + "put-time"
	DeadReason       = annotationPrefix + "dead-reason"
	DeadReasonName   = annotationPrefix + "dead-reason-name"
	DeadQueue        = annotationPrefix + "dead-queue"
	DeadQueueManager = annotationPrefix + "dead-queue-manager"
	DeadTime         = annotationPrefix + "dead-time"
	DeadCondition    = annotationPrefix + "dead-condition"
	DeadDescription  = annotationPrefix + "dead-description"
	Due              = annotationPrefix + "due"
	Destination      = annotationPrefix + "destination"
)

// Stamp is what the queue manager tells a consumer about a message.
type Stamp struct {
	Durable       bool
	Priority      int
	TTL           time.Duration // what is left; zero means no expiry
	DeliveryCount int
	Dead          *Dead
	// Due is zero unless a browser is shown the message before it is due.
	Due         time.Time
	Destination string
	Origin      Origin
	// ForJMS also gives the origin where JMS can read it: as the user-id, and as the property JMSPutTime.
	ForJMS bool
}

// Restamp returns a stored message as a consumer gets it: head, which is
// appended to buf, followed by tail, which is the end of data itself.
//
// The header is replaced, and delivery annotations, which were for one hop, are left out. Annotations named like Siding's own are replaced
// too, so that a producer cannot forge them. A message that no longer expires
// loses its absolute expiry time, by which a client would drop it.
func Restamp(buf, data []byte, stamp Stamp) (head, tail []byte) {
	_, _, tail = cutSection(data, codec.Header)
	head = appendHeader(buf, stamp)

	_, _, tail = cutSection(tail, codec.DeliveryAnnotations)
	_, annotations, bare := cutSection(tail, codec.MessageAnnotations)
	sentProperties, properties, afterProperties := cutSection(bare, codec.Properties)
	lifted := stamp.TTL == 0 && setsExpiry(properties)
	annotated := stamp.Origin.User != "" || stamp.Dead != nil || stamp.Destination != "" || !stamp.Due.IsZero() || bytes.Contains(annotations, []byte(annotationPrefix))
	if !lifted && !annotated && !stamp.ForJMS {
		return head, tail
	}
	head = appendAnnotations(head, annotations, stamp)
	addsProperties := stamp.ForJMS || stamp.Dead != nil
	switch {
	case lifted || stamp.ForJMS:
		head = appendProperties(head, properties, stamp, lifted)
	case addsProperties:
		head = append(head, sentProperties...)
	default:
		return head, bare
	}
	if !addsProperties {
		return head, afterProperties
	}
	_, application, body := cutSection(afterProperties, codec.ApplicationProperties)
	return appendApplicationProperties(head, application, stamp), body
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

// appendApplicationProperties appends the producer's, less any that would be taken for the stamp's, and then those.
func appendApplicationProperties(buf []byte, sent codec.Value, stamp Stamp) []byte {
	properties := codec.Map(codec.Describe(buf, codec.ApplicationProperties))
	for key, value := range sent.Entries() {
		name, _ := key.Text()
		forgesOrigin := stamp.ForJMS && (string(name) == JMSPutTime || string(name) == jmsUser)
		if !forgesOrigin && !stamp.Dead.replaces(name) {
			properties = properties.Value(key).Value(value)
		}
	}
	if stamp.ForJMS && stamp.Origin.User != "" {
		properties = properties.String(JMSPutTime).Long(stamp.Origin.Time.UnixMilli())
	}
	if stamp.Dead != nil {
		properties = stamp.Dead.appendProperties(properties)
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
		if name, _ := key.Text(); !bytes.HasPrefix(name, []byte(annotationPrefix)) && !stamp.Dead.replaces(name) {
			annotations = annotations.Value(key).Value(value)
		}
	}
	if origin := stamp.Origin; origin.User != "" {
		annotations = annotations.Symbol(PutUser).String(origin.User).Symbol(PutTime).Time(origin.Time)
	}
	if stamp.Destination != "" {
		annotations = annotations.Symbol(Destination).String(stamp.Destination)
	}
	if !stamp.Due.IsZero() {
		annotations = annotations.Symbol(Due).Time(stamp.Due)
	}
	if stamp.Dead != nil {
		annotations = stamp.Dead.appendAnnotations(annotations)
	}
	return annotations.Done()
}
