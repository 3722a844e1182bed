package selector

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

func TestAComposedSelectorFindsItsValueAndNoOther(t *testing.T) {
	values := []any{
		"it's  so", "it's so", "", "7", "two\nlines", strings.Repeat("%_!é", 400) + "a", strings.Repeat("x_!é", 400), 7, -7, int64(math.MinInt64),
		uint64(math.MaxUint64), 0.1, float32(0.1), 1e300, -2.5e-9, true, false, time.UnixMilli(42),
		[]byte{0x12, 0x34}, []byte{0x00, 0x12, 0x34}, []byte{}, amqp.UUID{0: 0xab, 15: 1}, amqp.UUID{15: 1},
	}
	for _, name := range []string{"plain", "order-id", "and", `a "b"`, "größe"} {
		var subjects []*Subject
		for _, v := range values {
			subjects = append(subjects, subjectOf(t, &amqp.Message{ApplicationProperties: map[string]any{name: v}, Annotations: amqp.Annotations{name: v}}))
		}
		for i, own := range subjects {
			for _, text := range []string{ForProperty(name, own.Message.Property(name)), ForAnnotation(name, own.Message.Annotation(name))} {
				s := mustCompile(t, text)
				for j, other := range subjects {
					if s.Matches(other) != (i == j) {
						t.Errorf("%.80s, made from %.40v, gives %t for %.40v", text, values[i], i != j, values[j])
					}
				}
			}
		}
	}
}

func TestNoSelectorIsComposedForWhatNoneCanFind(t *testing.T) {
	m := subjectOf(t, &amqp.Message{ApplicationProperties: map[string]any{"JMSType": "x", "m.x": "x", "nan": math.NaN(), "blob": make([]byte, 2*longestLiteral)}})
	for _, name := range []string{"JMSType", "m.x", "nan", "blob", "absent"} {
		if text := ForProperty(name, m.Message.Property(name)); text != "" {
			t.Errorf("%s gave %.80s", name, text)
		}
	}
}

func TestAnIDIsSpeltAsItsSelectorNeedsIt(t *testing.T) {
	for want, id := range map[string]any{"ID:AMQP_NO_PREFIX:order-1": "order-1", "ID:AMQP_BINARY:0AFF": []byte{10, 255}, "ID:AMQP_ULONG:5": uint64(5)} {
		m := subjectOf(t, &amqp.Message{Properties: &amqp.MessageProperties{MessageID: id}})
		if spelt, text := ForHeader("JMSMessageID", m); spelt != want || !mustCompile(t, text).Matches(m) {
			t.Errorf("%v is spelt %s, with the selector %s", id, spelt, text)
		}
	}
}
