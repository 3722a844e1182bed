package web

import (
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
)

// putData and take stand for AMQP clients, whose messages the queue manager holds as they are.
func (f *fixture) putData(data []byte) {
	producer := must(f.manager.OpenProducer("Q"))
	defer producer.Close()
	safe := make(chan error, 1)
	f.check(producer.Put(f.Context(), qmgr.Message{Data: data}, func(err error) { safe <- err }))
	f.check(<-safe)
}

func (f *fixture) putAMQP(m *goamqp.Message) { f.putData(must(m.MarshalBinary())) }

func (f *fixture) take() qmgr.Delivery {
	consumer := must(f.manager.OpenConsumer("Q", qmgr.ConsumerOptions{}))
	d := must(consumer.Take(1))[0]
	consumer.Settle(d.ID, qmgr.Accepted)
	f.check(consumer.Close())
	return d
}

func (f *fixture) takeAMQP() (m goamqp.Message, d qmgr.Delivery) {
	d = f.take()
	f.check(m.UnmarshalBinary(d.Data))
	return m, d
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestPutIsAnAMQPMessage(t *testing.T) {
	f := start(t)
	const properties = `s;"a,b;\"\u00e9";string,t;true;boolean,b;-1;byte,h;-300;short,i;7;integer,l;-9000000000;long,f;0.1;float,d;2.5;double,"a b";"";string`
	f.expect(201, "POST", queueURL, `{"a":1}`, "Content-Type: application/json", correlationIDHeader+": order-1", replyToHeader+": R@QM2",
		expiryHeader+": 3600000", persistenceHeader+": persistent", priorityHeader+": 8", propertiesHeader+": "+properties+", bare ; two words ")
	a := f.expect(200, "GET", queueURL, "")
	equal(t, a.Header.Get(propertiesHeader), properties+`,bare;"two words";string`)
	equal(t, a.Header.Get(persistenceHeader)+a.Header.Get(priorityHeader)+a.Header.Get(replyToHeader), "persistent8R@QM2")
	if left := must(strconv.Atoi(a.Header.Get(expiryHeader))); left > 3600000 || left < 3000000 {
		t.Errorf("%d ms are left of an hour", left)
	}

	m, d := f.takeAMQP()
	equal(t, string(m.GetData()), `{"a":1}`)
	p := m.Properties
	same(t, []any{p.CorrelationID, *p.ReplyTo, *p.ContentType, string(p.UserID), len(p.MessageID.([]byte)), p.AbsoluteExpiryTime.Sub(*p.CreationTime), d.Persistent, d.Priority},
		[]any{"order-1", "R@QM2", "application/json;charset=utf-8", "root", 24, time.Hour, true, 8})
	same(t, m.ApplicationProperties, map[string]any{
		"s": `a,b;"é`, "t": true, "b": int8(-1), "h": int16(-300), "i": int32(7), "l": int64(-9000000000),
		"f": float32(0.1), "d": 2.5, "a b": "", "bare": "two words",
	})
}

// A service on HTTP finds a request by its id and copies that to the reply, where the AMQP client must find it unchanged.
func TestEveryKindOfIDComesBackAsItWas(t *testing.T) {
	f := start(t)
	f.putAMQP(goamqp.NewMessage([]byte("passed over")))
	for _, path := range []string{queueURL, strings.Replace(queueURL, "v3", "v1", 1)} {
		for _, id := range []any{
			"plain", "ID:host:1:1-1", "it's", " é\r\n%", strings.Repeat("ab", 24), "ID:AMQP_ULONG:1",
			uint64(1 << 63), goamqp.UUID{1, 2, 0xff}, []byte{0, 0xab}, []byte("twenty-four bytes of id."),
		} {
			f.putAMQP(&goamqp.Message{Properties: &goamqp.MessageProperties{MessageID: id}, Header: &goamqp.MessageHeader{}, Value: "request"})
			equal(t, f.expect(200, "DELETE", path, "").body, "passed over")
			spelt := f.expect(200, "GET", path, "").Header.Get(messageIDHeader)
			f.expect(201, "POST", path, "reply", correlationIDHeader+": "+spelt)
			equal(t, f.expect(200, "GET", path+"?correlationId="+url.QueryEscape(spelt), "").body, "reply")
			equal(t, f.expect(200, "DELETE", path+"?messageId="+url.QueryEscape(spelt), "").body, "request")
			reply, _ := f.takeAMQP()
			same(t, reply.Properties.CorrelationID, id)
			f.putAMQP(goamqp.NewMessage([]byte("passed over")))
		}
	}
}

func TestEveryAMQPBodyCanBeGot(t *testing.T) {
	f := start(t)
	list := &goamqp.Message{Value: []any{int64(1), "two"}}
	for _, c := range []struct {
		message           *goamqp.Message
		contentType, body string
	}{
		{&goamqp.Message{Value: "text"}, plainType, "text"},
		{&goamqp.Message{Value: []byte{0xff}}, binaryType, "\xff"},
		{&goamqp.Message{Data: [][]byte{[]byte("a"), []byte("b")}}, plainType, "ab"},
		{&goamqp.Message{Data: [][]byte{{1}}, Properties: &goamqp.MessageProperties{ContentType: new("image/png")}}, "image/png", "\x01"},
		{&goamqp.Message{Properties: &goamqp.MessageProperties{ContentType: new("a/b\r\nX: y")}}, plainType, ""},
		{list, sectionsType, string(must(list.MarshalBinary()))},
	} {
		f.putAMQP(c.message)
		a := f.expect(200, "DELETE", queueURL, "")
		equal(t, a.Header.Get("Content-Type"), c.contentType)
		equal(t, a.body, c.body)
	}
}

func TestOtherPropertyTypesTakeTheNearest(t *testing.T) {
	f := start(t)
	for want, value := range map[string]any{
		"p;5;long": uint8(5), `p;"18446744073709551615";string`: uint64(1<<64 - 1), "p;1000;long": time.UnixMilli(1000), "": nil,
		`p;"00ff";string`: []byte{0, 0xff}, `p;"\r\n\x7f";string`: "\r\n\x7f", `p;"01000000-0000-0000-0000-000000000000";string`: goamqp.UUID{1},
	} {
		f.putAMQP(&goamqp.Message{Value: "x", ApplicationProperties: map[string]any{"p": value}})
		equal(t, f.expect(200, "DELETE", queueURL, "").Header.Get(propertiesHeader), want)
	}
}

func TestMessageTooWideForHeadersStays(t *testing.T) {
	f := start(t)
	f.putAMQP(&goamqp.Message{Value: "x", ApplicationProperties: map[string]any{"p": strings.Repeat("x", maxMessageHeaderBytes)}})
	contains(t, f.expect(500, "DELETE", queueURL, "").body, "over AMQP")
	equal(t, f.take().Attempts, 1)
}
