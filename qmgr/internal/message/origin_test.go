package message

import (
	"testing"

	"github.com/Azure/go-amqp"
)

func TestJMSIsToldNoUserForAMessageThatHasNoOrigin(t *testing.T) {
	sent := &amqp.Message{
		Properties:            &amqp.MessageProperties{UserID: []byte("treasury")},
		ApplicationProperties: map[string]any{JMSPutTime: int64(1)},
		Data:                  [][]byte{{1}},
	}
	head, tail := Restamp(nil, encode(t, sent), Stamp{ForJMS: true})
	var got amqp.Message
	if err := got.UnmarshalBinary(append(head, tail...)); err != nil {
		t.Fatal(err)
	}
	if len(got.Properties.UserID)+len(got.ApplicationProperties)+len(got.Annotations) > 0 || len(got.Data) != 1 {
		t.Errorf("it is delivered as %+v, with %+v", got, got.Properties)
	}
}
