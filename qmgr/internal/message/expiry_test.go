package message

import (
	"reflect"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

func TestOnlyAMessageThatNoLongerExpiresLosesItsExpiryTime(t *testing.T) {
	soon, never := time.UnixMilli(time.Now().UnixMilli()), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name   string
		expiry time.Time
		left   time.Duration
		kept   bool
	}{
		{"it still expires", soon, time.Minute, true},
		{"it no longer does", soon, 0, false},
		{"it never did", never, 0, true},
	} {
		group := "g"
		sent := &amqp.Message{
			Properties:            &amqp.MessageProperties{MessageID: "id", AbsoluteExpiryTime: &c.expiry, ReplyToGroupID: &group},
			ApplicationProperties: map[string]any{"n": int64(1)},
			Data:                  [][]byte{{1}},
		}
		head, tail := Restamp(nil, encode(t, sent), Stamp{TTL: c.left})
		var got amqp.Message
		if err := got.UnmarshalBinary(append(head, tail...)); err != nil {
			t.Fatal(err)
		}
		if kept := got.Properties.AbsoluteExpiryTime != nil; kept != c.kept {
			t.Errorf("%s: the expiry time is %v", c.name, got.Properties.AbsoluteExpiryTime)
		}
		got.Header, got.Annotations, got.Properties.AbsoluteExpiryTime, sent.Properties.AbsoluteExpiryTime = nil, nil, nil, nil
		if !reflect.DeepEqual(got.Properties, sent.Properties) || !reflect.DeepEqual(got.ApplicationProperties, sent.ApplicationProperties) || !reflect.DeepEqual(got.Data, sent.Data) {
			t.Errorf("%s: it is delivered as %+v", c.name, got)
		}
	}
}
