package message

import (
	"bytes"
	"math"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// The message annotations that say why a message is a dead letter, and where one on a transmission queue is going.
const (
	annotationPrefix = "x-opt-siding-"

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
	if !lifted && stamp.Dead == nil && stamp.Destination == "" && !bytes.Contains(annotations, []byte(annotationPrefix)) {
		return head, tail
	}
	head = appendAnnotations(append(head, deliveryAnnotations...), annotations, stamp)
	if lifted {
		return appendWithoutExpiry(head, properties), afterProperties
	}
	return head, bare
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
