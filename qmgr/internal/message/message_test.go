package message

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

func encode(t testing.TB, m *amqp.Message) []byte {
	t.Helper()
	data, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse(t testing.TB, m *amqp.Message) Message {
	t.Helper()
	parsed, err := Parse(encode(t, m))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestHeader(t *testing.T) {
	if m := parse(t, amqp.NewMessage(nil)); m.ChoseDelivery {
		t.Error("a header appeared")
	}
	for sent, want := range map[uint8]int{0: 0, 4: 4, 9: 9, 10: 9, 255: 9} {
		m := parse(t, &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: sent}, Value: "x"})
		if !m.ChoseDelivery || !m.Durable || m.Priority != want {
			t.Errorf("priority %d read as %+v", sent, m)
		}
	}
}

func TestLifetime(t *testing.T) {
	now := time.UnixMilli(1_700_000_000_000)
	for name, c := range map[string]struct {
		ttl      time.Duration
		absolute time.Time
		want     time.Duration
	}{
		"the epoch is no expiry": {0, time.UnixMilli(0), 0},
		"ttl is earlier":         {time.Second, now.Add(time.Hour), time.Second},
		"absolute is earlier":    {time.Hour, now.Add(time.Second), time.Second},
		"already past":           {0, now.Add(-time.Hour), time.Nanosecond},
		"centuries away":         {0, now.AddDate(200, 0, 0), 0},
	} {
		m := parse(t, &amqp.Message{
			Header:     &amqp.MessageHeader{TTL: c.ttl},
			Properties: &amqp.MessageProperties{AbsoluteExpiryTime: &c.absolute},
		})
		if got := m.Lifetime(now); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestLookUpByName(t *testing.T) {
	m, err := Read(encode(t, &amqp.Message{
		Properties:            &amqp.MessageProperties{CorrelationID: "c1", GroupID: new("g")},
		ApplicationProperties: map[string]any{"n": int16(-3), "price": 1.5},
		Value:                 "x",
	}))
	if err != nil {
		t.Fatal(err)
	}
	field, _ := FieldNamed("correlation-id")
	id, _ := m.Field(field).Text()
	n, _ := m.Property("n").Int()
	price, _ := m.Property("price").Float()
	if string(id) != "c1" || n != -3 || price != 1.5 || m.Group != "g" {
		t.Errorf("got %q, %d, %v, %q", id, n, price, m.Group)
	}
	if !m.Property("missing").IsNull() || !m.Field(ReplyToGroupID).IsNull() {
		t.Error("found what was never sent")
	}
	if allocations := testing.AllocsPerRun(10, func() { m.Property("price") }); allocations != 0 {
		t.Errorf("a look-up made %v allocations", allocations)
	}
}

func TestMalformedMessagesSayWhy(t *testing.T) {
	const header, data, value = "\x00\x53\x70\x45", "\x00\x53\x75\xa0\x00", "\x00\x53\x77\x40"
	for input, want := range map[string]string{
		"":                             "no sections",
		"\xa1\x02hi":                   "not a message section",
		data + header:                  "header section is repeated or out of order",
		value + value:                  "amqp-value section is repeated",
		data + value:                   "amqp-value section is repeated or out of order",
		"\x00\x53\x70\xc0\x02\x01\x43": "header section, field 1 must be a boolean",
		"\x00\x53\x74\x45":             "must be a map",
		"\x00\x53\x75\xa0\x09x":        "runs past the end",
	} {
		if _, err := Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%x: got %v, want %q", input, err, want)
		}
	}
}

func TestRestampLeavesTheBareMessageInPlace(t *testing.T) {
	sent := &amqp.Message{ApplicationProperties: map[string]any{DeadReason: true}, Data: [][]byte{{1}, {2}}}
	bare := encode(t, sent)
	sent.Header = &amqp.MessageHeader{Priority: 200, DeliveryCount: 77}
	sent.DeliveryAnnotations = amqp.Annotations{"x-hop": "1"}
	sent.Annotations = amqp.Annotations{"x-opt-jms-msg-type": int8(5), DeadQueue: 3.5}
	data := encode(t, sent)

	for _, dead := range []*Dead{nil, {Reason: 2053, Queue: "Q", Time: time.Now()}} {
		head, tail := Restamp(nil, data, Stamp{Durable: true, Priority: 9, TTL: time.Minute, DeliveryCount: 2, Dead: dead})
		// A dead letter gains application properties.
		if dead == nil && !bytes.Equal(tail, bare) || &tail[0] != &data[len(data)-len(tail)] {
			t.Fatal("the bare message was changed or copied")
		}
		var got amqp.Message
		if err := got.UnmarshalBinary(append(head, tail...)); err != nil {
			t.Fatal(err)
		}
		if want := (amqp.MessageHeader{Durable: true, Priority: 9, TTL: time.Minute, DeliveryCount: 2}); *got.Header != want {
			t.Errorf("header %+v", got.Header)
		}
		if got.Annotations["x-opt-jms-msg-type"] != int8(5) || got.DeliveryAnnotations != nil {
			t.Errorf("only the message annotations should go on: %v, %v", got.Annotations, got.DeliveryAnnotations)
		}
		if dead == nil && len(got.Annotations) != 1 {
			t.Errorf("a forged annotation got through: %v", got.Annotations)
		}
		if dead != nil && (got.Annotations[DeadReason] != int32(2053) || got.Annotations[DeadQueue] != "Q") {
			t.Errorf("dead letter annotations: %v", got.Annotations)
		}
		if p := got.ApplicationProperties; p[DeadReason] == nil || (p["_AMQ_ORIG_QUEUE"] == "Q") != (dead != nil) {
			t.Errorf("application properties: %v", p)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	data := encode(b, &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: true},
		ApplicationProperties: map[string]any{"region": "eu", "n": 7},
		Data:                  [][]byte{make([]byte, 1024)},
	})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(data); err != nil {
			b.Fatal(err)
		}
	}
}
