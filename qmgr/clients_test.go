package qmgr_test

import (
	"bytes"
	"fmt"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
)

// request puts a message that has a reply-to, and returns its size.
func (n *node) request(address string, m *goamqp.Message) int {
	n.t.Helper()
	data, err := m.MarshalBinary()
	must(n.t, err)
	producer, err := n.connectAsOwner().OpenProducer(address)
	must(n.t, err)
	defer producer.Close()
	safe := make(chan error, 1)
	must(n.t, producer.Put(n.t.Context(), qmgr.Message{Data: data}, func(err error) { safe <- err }))
	must(n.t, <-safe)
	return len(data)
}

func replyingTo(address string) *goamqp.Message {
	return &goamqp.Message{
		Header: &goamqp.MessageHeader{Durable: true}, Properties: &goamqp.MessageProperties{ReplyTo: &address, CorrelationID: "c"},
		ApplicationProperties: map[string]any{"p": "v"}, Data: [][]byte{[]byte("body")},
	}
}

func (c *consumer) wantReplyTo(t *testing.T, want string) {
	t.Helper()
	d := c.take(1)[0]
	var m goamqp.Message
	must(t, m.UnmarshalBinary(d.Data))
	if *m.Properties.ReplyTo != want {
		t.Errorf("the reply-to is %q, want %q", *m.Properties.ReplyTo, want)
	}
	if !m.Header.Durable || m.Properties.CorrelationID != "c" || m.ApplicationProperties["p"] != "v" || !bytes.Equal(m.GetData(), []byte("body")) || d.Origin.User != qmgr.Owner {
		t.Errorf("the rest of the message has changed: %+v from %q", m, d.Origin.User)
	}
}

func TestAReplyToThatOnlyOneMemberKnowsGainsItsNameOnTheWayToAnother(t *testing.T) {
	c := start(t, 2)
	asker, server := c[0], c[1]
	server.run("DEFINE QLOCAL(WORK)", "DEFINE QLOCAL(SHARED)", "DEFINE QALIAS(GATE) TARGET(WORK) CLUSTER(C)")
	asker.run("DEFINE QLOCAL(OWN)", "DEFINE QLOCAL('my replies') CLUSTER(' ')", "DEFINE QLOCAL(SHARED) CLUSTER(' ')", "DEFINE QLOCAL(PART) ADDRESS(WHOLE) CLUSTER(' ')")
	asker.run("DEFINE CHANNEL(APP) CHLTYPE(AMQP) ANYPFX('jms., jms.queue.')")
	c.settle()
	work := server.attach("WORK", "")
	for sent, want := range map[string]string{
		"my replies": "my replies@N0", "WHOLE::PART": "WHOLE::PART@N0", "jms.queue.my replies": "jms.queue.my replies@N0", "jms.queue.OWN": "jms.queue.OWN",
		"SHARED": "SHARED", "OWN": "OWN", "unknown": "unknown", "my replies@N1": "my replies@N1",
	} {
		asker.request("WORK", replyingTo(sent))
		work.wantReplyTo(t, want)
	}
	server.put("my replies@N0", 1, plain)
	asker.awaitDepth("my replies", 1)

	topic := replyingTo("my replies")
	topic.Annotations = goamqp.Annotations{"x-opt-jms-reply-to": int8(1)}
	asker.request("WORK", topic)
	work.wantReplyTo(t, "my replies")
	asker.request("GATE", replyingTo("my replies"))
	work.wantReplyTo(t, "my replies")
	size := asker.request("OWN", replyingTo("my replies"))
	asker.attach("OWN", "").wantReplyTo(t, "my replies")

	server.run(fmt.Sprintf("DEFINE QLOCAL(TIGHT) MAXMSGL(%d)", size))
	c.settle()
	asker.request("TIGHT", replyingTo("my replies"))
	server.attach("TIGHT", "").wantReplyTo(t, "my replies")
}

func TestNoLocalHoldsForTheSameClientOnAnotherMember(t *testing.T) {
	c := start(t, 2)
	connect := func(n *node, id string) *qmgr.Connection {
		connection := n.connectAsOwner()
		connection.SetClientID(id)
		return connection
	}
	subscriber, err := connect(c[0], "own").Subscribe(qmgr.Subscription{Address: "eu: news", Client: "own", Name: "s", Durable: true, NoLocal: true})
	must(t, err)
	must(t, subscriber.Close())
	must(t, subscriber.Leave(false))
	c.settle()
	var last []uint64
	for _, id := range []string{"own", "other"} {
		producer, err := connect(c[1], id).OpenProducerTo("eu: news", qmgr.Multicast)
		must(t, err)
		last, err = c[1].send(producer, 2, plain)
		must(t, err)
		producer.Close()
	}
	c[0].attach("SUB.D.own.s", "").receives(last)
	c[1].expectDiscards(discards{"no_subscriber": 2})
}
