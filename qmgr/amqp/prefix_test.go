package amqp

import (
	"net"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func (r *rig) peerAt(address, user string) peer {
	r.Helper()
	conn, err := goamqp.Dial(r.ctx, "amqp://"+address, &goamqp.ConnOptions{SASLType: goamqp.SASLTypePlain(user, password)})
	r.check(err)
	r.Cleanup(func() { _ = conn.Close() })
	return peer{r, r.sessionOn(conn)}
}

func TestAChannelsPrefixesSayQueueOrTopic(t *testing.T) {
	r := start(t)
	r.addressSet("#", attrs{"AUTOCRT": "YES"})
	p := r.peerAt(r.open(attrs{"ANYPFX": "queue://, to/", "MULTIPFX": "to/all/"}), "app")
	subscriber := p.listen("to/all/x")
	relayed := func(to, body string) *goamqp.Message {
		m := persistent(body)
		m.Properties = &goamqp.MessageProperties{To: &to}
		return m
	}
	p.check(p.send("queue://x", persistent("work")))
	p.check(p.send("", relayed("to/x", "work")))
	p.check(p.send("to/all/x", persistent("first")))
	p.check(p.send("", relayed("to/all/x", "second")))
	p.receive(subscriber, "first", 0)
	p.receive(subscriber, "second", 0)
	p.wantDepth("x", 2)
	p.receive(p.listen("to/x"), "work", 0)
	p.wantRefusedSource("to/x", "topic", illegalState, "disagree")

	// Another door has no prefixes.
	r.put("to/x", "plain")
	r.wantDepth("to/x", 1)
}

func TestTheReplyRepeatsAnAddressWithItsPrefixAndOptions(t *testing.T) {
	r := start(t)
	socket, err := net.Dial("tcp", r.open(attrs{"ANYPFX": "any/", "MCAUSER": "app"}))
	r.check(err)
	t.Cleanup(func() { _ = socket.Close() })
	w := r.wireOn(socket)
	w.open(performative(codec.Open).String("id"))
	w.begin(100)
	const asked = "any/Q?consumer-priority=5"
	w.send(performative(codec.Attach).String("r").Uint(0).Bool(roleReceiver).Null().Null().Value(codec.Composite(nil, codec.Source).String(asked).Done()))
	attached := w.want(codec.Attach)
	attached.fields.Skip(5)
	if source, _ := readTerminus(attached.fields.Next(), codec.Source, prefixes{}); source.address != asked {
		t.Errorf("the source is %q", source.address)
	}
}

func (r *rig) addLimitedUser() {
	r.Helper()
	r.check(r.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "limited", Password: password}))
	r.grant("QMGR", "self", "CONNECT")
}

// grant gives the user "limited" rights on a queue or a topic.
func (r *rig) grant(objectType, profile, rights string) {
	r.Helper()
	r.check(r.manager.ReplaceRecords(nil, []mqsc.Object{{Kind: mqsc.KindAuthRec, Name: objectType + " " + profile, Values: attrs{
		"OBJTYPE": objectType, "PROFILE": profile, "ENTTYPE": "PRINCIPAL", "ENTITY": "limited", "AUTHLIST": rights,
	}}}))
}

func TestRightsHoldHoweverAnAddressIsNamed(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"ANYPFX": "any/", "MULTIPFX": "multi/"})
	r.addressSet("#", attrs{"AUTOCRT": "YES", "DEFROUTE": "MULTICAST"})
	r.addLimitedUser()
	r.grant("QUEUE", "any/**", "PUT,GET")
	p := r.peerAt(address, "limited")

	// Rights are on the name without its prefix, and a refusal does not say that a name is a topic.
	p.wantError(p.send("any/Q", persistent("x")), unauthorized, "PUT on Q")
	p.wantError(p.send("news", persistent("x")), unauthorized, "PUT on news")
	_, err := p.attach("news")
	p.wantError(err, unauthorized, "GET on news")

	r.grant("TOPIC", "**", "PUB,SUB")
	p.check(p.send("news", persistent("unheard")))
	subscriber := p.listen("news")
	p.check(p.send("multi/news", persistent("heard")))
	p.receive(subscriber, "heard", 0)

	// Rights on topics make no queue, and show nothing of one.
	p.wantError(p.send("any/news", persistent("x")), notFound, "news")
	p.wantError(p.send("any/fresh", persistent("x")), notFound, "fresh")
	p.wantRefusedSource("news::mine", "topic", unauthorized, "GET on mine")
	for _, name := range []string{"news", "fresh", "mine"} {
		r.wantQueue(name, false)
	}
	p.wantRefusedSource("Q", "topic", unauthorized, "GET on Q")
	p.wantError(p.send("Q", persistent("x")), unauthorized, "PUT on Q")
}
