package message

import (
	"bytes"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

// A message that is taken reaches its consumer well formed. One that is not, which
// only another queue manager could have sent, still does no harm.
func FuzzMessage(f *testing.F) {
	now := time.UnixMilli(1_700_000_000_000)
	f.Add(encode(f, amqp.NewMessage([]byte("body"))))
	f.Add(encode(f, &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Second},
		DeliveryAnnotations:   amqp.Annotations{"x-hop": 1},
		Annotations:           amqp.Annotations{DeadReason: "forged", "x-opt-delivery-delay": 5},
		Properties:            &amqp.MessageProperties{MessageID: amqp.UUID{1}, GroupID: new("g"), AbsoluteExpiryTime: &now},
		ApplicationProperties: map[string]any{"n": int16(-3), "price": 1.5},
		Value:                 []any{"x", map[string]any{"k": []int32{1, 2}}},
		Footer:                amqp.Annotations{"sum": []byte{1}},
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Read(data); err == nil {
			m.Property("n")
			m.Annotation(DeadReason)
			m.Lifetime(now)
			m.Due(now)
		}
		head, tail := Restamp(nil, data, Stamp{Durable: true, Priority: 3, Dead: &Dead{Reason: 2053, Time: now}})
		sent, err := Parse(data)
		if err != nil {
			return
		}
		if _, err := Read(data); err != nil {
			t.Fatalf("it was taken, and then cannot be read: %v", err)
		}
		got, err := Parse(append(head, tail...))
		if reason, _ := got.Annotation(DeadReason).Int(); err != nil || reason != 2053 || got.Priority != 3 || !bytes.Equal(got.Property("n"), sent.Property("n")) {
			t.Fatalf("it is delivered as %x%x: %v", head, tail, err)
		}
	})
}
