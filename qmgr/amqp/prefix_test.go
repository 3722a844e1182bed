package amqp

import (
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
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
	if got := subscriber.Address(); got != "to/all/x" {
		t.Errorf("the source is %q", got)
	}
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
	r.check(r.manager.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "limited", Password: password}))
	r.grant("QMGR", "self", "CONNECT")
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
