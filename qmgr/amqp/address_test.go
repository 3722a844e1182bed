package amqp

import (
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (r *rig) addressSet(pattern string, values attrs) {
	r.Helper()
	r.check(r.manager.Define(mqsc.Object{Kind: mqsc.KindAddrSet, Name: pattern, Values: values}))
}

// peer is a client's session, whose links are made one to a call.
type peer struct {
	*rig
	session *goamqp.Session
}

func (r *rig) peer() peer { return peer{r, r.session()} }

func (p peer) send(address string, m *goamqp.Message, capabilities ...string) error {
	sender, err := p.session.NewSender(p.ctx, address, &goamqp.SenderOptions{TargetCapabilities: capabilities})
	if err != nil {
		return err
	}
	defer func() { _ = sender.Close(p.ctx) }()
	return sender.Send(p.ctx, m, nil)
}

func (p peer) attach(address string, capabilities ...string) (*goamqp.Receiver, error) {
	return p.session.NewReceiver(p.ctx, address, &goamqp.ReceiverOptions{SourceCapabilities: capabilities, Credit: 10})
}

func (p peer) listen(address string, capabilities ...string) *goamqp.Receiver {
	p.Helper()
	receiver, err := p.attach(address, capabilities...)
	p.check(err)
	return receiver
}

func (p peer) wantRefusedSource(address, capability string, want condition, text string) {
	p.Helper()
	_, err := p.attach(address, capability)
	p.wantError(err, want, text)
}

func (r *rig) wantDiscarded(why string, want uint64) {
	r.Helper()
	for _, count := range r.manager.Discards() {
		if count.Reason.String() == why && count.Messages == want {
			return
		}
	}
	r.Fatalf("discarded %v, want %d as %s", r.manager.Discards(), want, why)
}

func annotated(body, name string, value any) *goamqp.Message {
	m := persistent(body)
	m.Annotations = goamqp.Annotations{name: value}
	return m
}

func TestALinkWithNoCapabilityPublishesAndSubscribesOnATopic(t *testing.T) {
	for name, settings := range map[string]attrs{"declared": {"ROUTING": "MULTICAST"}, "by default": {"DEFROUTE": "MULTICAST"}} {
		t.Run(name, func(t *testing.T) {
			p := start(t).peer()
			p.addressSet("#", attrs{"AUTOCRT": "YES"})
			p.addressSet("news", settings)
			p.check(p.send("news", persistent("unheard")))
			p.wantDiscarded("no_subscriber", 1)

			first, second := p.listen("news"), p.listen("news")
			p.check(p.send("news", persistent("heard")))
			p.receive(first, "heard", 0)
			p.receive(second, "heard", 0)
			p.check(first.Close(p.ctx))
			p.check(second.Close(p.ctx))

			p.define("PICKY", attrs{"ADDRESS": "news", "ROUTING": "MULTICAST", "FILTER": "wanted"})
			p.check(p.send("news", persistent("unwanted")))
			p.wantDiscarded("no_subscriber", 2)
			p.wantQueue("news", false)
		})
	}
}

func TestWithNoAddressSetATopicIsKnownByItsQueuesAndNothingIsDropped(t *testing.T) {
	p := start(t).peer()
	p.define("PICKY", attrs{"ADDRESS": "news", "ROUTING": "MULTICAST", "FILTER": "wanted"})
	p.wantError(p.send("news", persistent("unwanted")), notFound, "FILTER")
	p.wantError(p.send("missing", persistent("x")), notFound, "missing")
	receiver := p.listen("news")
	p.check(p.send("news", persistent("heard")))
	p.receive(receiver, "heard", 0)
	p.wantDiscarded("no_subscriber", 0)

	// A multicast queue that has its address's name is still got from by that name.
	p.define("OWN", attrs{"ROUTING": "MULTICAST"})
	p.check(p.send("OWN", persistent("kept")))
	p.receive(p.listen("OWN"), "kept", 0)
}

func TestATopicByDefaultMustStillBeDeclaredUnderAUTOADDR(t *testing.T) {
	p := start(t).peer()
	p.addressSet("#", attrs{"DEFROUTE": "MULTICAST", "AUTOADDR": "NO"})
	p.wantError(p.send("slip", persistent("x")), notFound, "AUTOADDR(NO)")
	_, err := p.attach("slip")
	p.wantError(err, notFound, "AUTOADDR(NO)")
}

func TestAQualifiedNameCreatesTheKindOfQueueThatIsAskedFor(t *testing.T) {
	p := start(t).peer()
	p.addressSet("#", attrs{"AUTOCRT": "YES"})
	billing := p.listen("prices::billing", "topic")
	p.check(p.listen("prices::audit", "topic").Close(p.ctx))
	p.check(p.listen("prices::unsaid").Close(p.ctx))
	p.check(p.send("prices", persistent("all"), "topic"))
	p.receive(billing, "all", 0)
	p.wantDepth("audit", 1)
	p.wantDepth("unsaid", 1)
	p.check(p.send("prices::late", persistent("one"), "topic"))
	p.wantDepth("late", 1)
	p.wantDepth("audit", 1)

	p.check(p.send("jobs::east", persistent("x"), "queue"))
	p.check(p.send("jobs::west", persistent("x")))
	for name, want := range map[string]string{"late": "MULTICAST", "east": "ANYCAST", "west": "ANYCAST"} {
		if o, _ := p.manager.Object(mqsc.FamilyQueue, name); o.Text("ROUTING") != want {
			t.Errorf("%s is %q, want %s", name, o.Text("ROUTING"), want)
		}
	}
	p.wantRefusedSource("other::east", "queue", notFound, "other::east")
}

func TestAnAddressThatIsDeclaredAsOneKindRefusesTheOther(t *testing.T) {
	p := start(t).peer()
	p.addressSet("#", attrs{"AUTOCRT": "YES", "DEFROUTE": "MULTICAST", "ROUTING": "ANYCAST"})
	p.addressSet("news", attrs{"ROUTING": "MULTICAST"})
	p.wantError(p.send("jobs", persistent("x"), "topic"), notFound, "jobs")
	p.wantError(p.send("news", persistent("x"), "queue"), notFound, "news")
	for address, capability := range map[string]string{"jobs": "topic", "jobs::copy": "topic", "news": "queue", "news::work": "queue"} {
		p.wantRefusedSource(address, capability, notFound, address)
	}
	p.check(p.send("jobs", persistent("x")))
	p.wantDepth("jobs", 1)
	temporary := p.sender("", &goamqp.SenderOptions{DynamicAddress: true, TargetCapabilities: []string{"temporary-topic"}})
	p.listen(temporary.Address(), "temporary-topic")
}

func TestAQueueAndATopicShareAName(t *testing.T) {
	for name, settings := range map[string]attrs{"declared": {"ROUTING": "BOTH"}, "by default": {"DEFROUTE": "MULTICAST"}, "discarding": {"NOROUTE": "DISCARD"}} {
		t.Run(name, func(t *testing.T) {
			p := start(t).peer()
			p.addressSet("#", attrs{"AUTOCRT": "YES"})
			p.addressSet("*", settings)
			p.check(p.send("a", persistent("work"), "queue"))
			p.check(p.send("a", persistent("unheard"), "topic"))
			p.wantDiscarded("no_subscriber", 1)
			p.wantDepth("a", 1)

			for _, address := range []string{"a", "b"} { // one was a queue first, and the other is a topic first
				subscriber := p.listen(address, "topic")
				p.check(p.send(address, persistent("work"), "queue"))
				p.check(p.send(address, persistent("news"), "topic"))
				p.receive(subscriber, "news", 0)
				p.receive(p.listen(address), "work", 0)
			}
			p.wantDepth("a", 2)
			p.wantDepth("b", 1)
		})
	}
}

func TestAUTOCRTAloneLetsANameBeSharedButDropsNothing(t *testing.T) {
	p := start(t).peer()
	p.addressSet("#", attrs{"AUTOCRT": "YES"})
	p.wantError(p.send("Q", persistent("x"), "topic"), notFound, "it is a queue")
	subscriber := p.listen("Q", "topic")
	p.check(p.send("Q", persistent("news"), "topic"))
	p.receive(subscriber, "news", 0)
	p.wantDepth("Q", 0)

	p.listen("news", "topic")
	p.wantRefusedSource("news", "queue", notFound, "news")
	p.check(p.send("news", persistent("x")))
	p.wantQueue("news", false)
	p.check(p.send("news", persistent("x"), "queue"))
	p.wantDepth("news", 1)

	p.define("ELSEWHERE", attrs{"ADDRESS": "other"})
	p.wantRefusedSource("ELSEWHERE", "topic", notFound, "it is a queue")
}

func TestAnAnnotationChoosesOnlyWhereTheLinkAndTheAddressLeaveAChoice(t *testing.T) {
	p := start(t).peer()
	p.define("WORK", attrs{"ADDRESS": "BOTH"})
	p.define("COPY", attrs{"ADDRESS": "BOTH", "ROUTING": "MULTICAST"})
	depths := map[string]int{}
	for _, c := range []struct {
		annotation string
		value      any
		reaches    string
	}{
		{message.JMSDestination, int8(0), "WORK"}, {message.JMSDestination, int8(1), "COPY"},
		{message.RoutingType, int8(1), "WORK"}, {message.RoutingType, uint8(0), "COPY"},
	} {
		m := annotated("x", c.annotation, c.value)
		m.Properties = &goamqp.MessageProperties{To: new("BOTH")}
		p.check(p.send("BOTH", m))
		p.check(p.send("", m))
		p.check(p.send("BOTH", m, "queue"))
		p.check(p.send("Q", m))
		depths[c.reaches] += 2
		depths["WORK"]++
		depths["Q"]++
		for _, queue := range []string{"WORK", "COPY", "Q"} {
			p.wantDepth(queue, depths[queue])
		}
	}
}

func TestAPutThatNoFilterPassesIsAcceptedAndCountedUnderNOROUTE(t *testing.T) {
	p := start(t).peer()
	p.define("RED", attrs{"ADDRESS": "paint", "FILTER": "colour = 'red'"})
	p.wantError(p.send("paint", persistent("x"), "queue"), notFound, "FILTER")
	p.addressSet("#", attrs{"NOROUTE": "DISCARD"})
	p.check(p.send("paint", persistent("x"), "queue"))
	p.check(p.send("paint", persistent("x")))
	p.wantDiscarded("no_route", 2)

	p.define("ALL", attrs{"ADDRESS": "paint", "ROUTING": "MULTICAST"})
	p.check(p.send("paint", persistent("x")))
	p.wantDepth("ALL", 1)
	p.wantDiscarded("no_route", 2)

	p.define("SHUT", attrs{"PUT": "DISABLED"})
	p.wantError(p.send("SHUT", persistent("x")), notAllowed, "2051")
	p.wantError(p.send("missing", persistent("x")), notFound, "missing")
}

func (p peer) browse(queue string, routing qmgr.Routing) error {
	connection, err := p.manager.Connect(p.ctx, qmgr.Login{Door: qmgr.DoorOwner}, nil)
	p.check(err)
	defer connection.Close()
	return browseAs(connection, queue, routing)
}

func browseAs(connection *qmgr.Connection, queue string, routing qmgr.Routing) error {
	browser, err := connection.OpenConsumer(queue, qmgr.ConsumerOptions{Browse: true, Routing: routing})
	if err != nil {
		return err
	}
	return browser.Close()
}

func TestABrowserMakesAQueueOnlyIfItAsksForOneAndTheUserCouldGet(t *testing.T) {
	p := start(t).peer()
	p.addressSet("#", attrs{"AUTOCRT": "YES"})
	p.open(nil)
	p.addLimitedUser()
	p.grant("QUEUE", "**", "BROWSE")
	limited, err := p.manager.Connect(p.ctx, qmgr.Login{Door: qmgr.DoorAMQP, Channel: "APP", Address: "127.0.0.1:1", User: "limited", Password: password}, nil)
	p.check(err)
	defer limited.Close()
	for _, err := range []error{p.browse("new", qmgr.AnyRouting), browseAs(limited, "new", qmgr.Anycast)} {
		if reason.Of(err) != reason.UnknownObject {
			t.Errorf("got %v, want 2085", err)
		}
	}
	p.check(p.browse("new", qmgr.Anycast))
	p.wantQueue("new", true)
}

func TestAMessageIsDelayedByTheScheduleProperty(t *testing.T) {
	p := start(t).peer()
	later := persistent("later")
	later.ApplicationProperties = map[string]any{"_AMQ_SCHED_DELIVERY": time.Now().Add(time.Hour).UnixMilli()}
	p.check(p.send("Q", later))
	overruled := annotated("now", "x-opt-delivery-time", time.Now().Add(-time.Second).UnixMilli())
	overruled.ApplicationProperties = later.ApplicationProperties
	p.check(p.send("Q", overruled))
	p.receive(p.listen("Q"), "now", 0)
	p.wantDepth("Q", 2)
}
