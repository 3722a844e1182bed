package amqp

import (
	"fmt"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/message"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func (r *rig) subscribe(name, address, selector string, capabilities ...string) (*goamqp.Receiver, *goamqp.Session, error) {
	r.Helper()
	options := &goamqp.ReceiverOptions{Name: name, SourceCapabilities: append(capabilities, "topic"), SourceDurability: goamqp.DurabilityUnsettledState}
	if selector != "" {
		options.Filters = []goamqp.LinkFilter{goamqp.NewSelectorFilter(selector)}
	}
	session := r.sessionOn(r.connect(&goamqp.ConnOptions{ContainerID: "my.app"}))
	receiver, err := session.NewReceiver(r.ctx, address, options)
	return receiver, session, err
}

func (r *rig) wantQueue(name string, want bool) {
	r.Helper()
	if _, exists := r.manager.Object(mqsc.FamilyQueue, name); exists != want {
		r.Fatalf("that %s exists is %t", name, exists)
	}
}

func TestCapabilitiesChooseAmongAnAddressesQueues(t *testing.T) {
	r := start(t)
	r.define("WORK", attrs{"ADDRESS": "BOTH"})
	r.define("COPY", attrs{"ADDRESS": "BOTH", "ROUTING": "MULTICAST"})
	r.define("NEWS", attrs{"ROUTING": "MULTICAST", "FILTER": "wanted"})
	send := func(address string, capabilities ...string) error {
		sender, err := r.session().NewSender(r.ctx, address, &goamqp.SenderOptions{TargetCapabilities: capabilities})
		if err != nil {
			return err
		}
		return sender.Send(r.ctx, persistent("x"), nil)
	}
	r.check(send("BOTH", "queue"))
	r.wantDepth("WORK", 1)
	r.check(send("BOTH", "topic"))
	r.wantDepth("COPY", 1)
	r.check(send("BOTH"))
	r.wantDepth("WORK", 2)
	r.wantDepth("COPY", 2)
	r.check(send("NEWS", "topic"))
	r.wantDepth("NEWS", 0)
	r.wantError(send("NEWS", "queue"), notFound, "NEWS")
	r.wantError(send("MISSING", "queue"), notFound, "MISSING")
	r.wantError(send("Q", "topic"), notFound, "it is a queue")
	_, _, err := r.subscribe("s", "Q", "")
	r.wantError(err, notFound, "it is a queue")

	r.check(r.manager.Define(mqsc.Object{Kind: mqsc.KindAddrSet, Name: "#", Values: attrs{"AUTOCRT": "YES"}}))
	r.check(send("UNHEARD", "topic"))
	r.wantQueue("UNHEARD", false)
}

func TestADurableSubscriptionHasOneConsumerAndIsReplacedWhenItChanges(t *testing.T) {
	r := start(t)
	const queue = "SUB.D.my%2Eapp.s"
	_, session, err := r.subscribe("s", "NEWS", "")
	r.check(err)
	for _, selector := range []string{"", "a = 1"} {
		_, _, err = r.subscribe("s", "NEWS", selector)
		r.wantError(err, resourceLocked, queue)
	}
	r.check(session.Close(r.ctx))
	r.put("NEWS", "kept")
	_, _, err = r.subscribe("s", "NEWS", "a = = 1")
	r.wantError(err, invalidField, "2459")
	r.wantDepth(queue, 1)
	_, _, err = r.subscribe("s", "NEWS", "a =\n1")
	r.check(err)
	r.wantDepth(queue, 0)

	long := strings.Repeat("ü", 200)
	for _, name := range []string{long + "1", long + "2"} {
		_, _, err = r.subscribe(name, "NEWS", "")
		r.check(err)
	}
}

func TestALinkWithNoSourceEndsASharedSubscriptionOnceItIsUnused(t *testing.T) {
	r := start(t)
	_, first, err := r.subscribe("s|global", "NEWS", "", "shared", "global")
	r.check(err)
	second, _, err := r.subscribe("s|global2", "NEWS", "", "shared", "global")
	r.check(err)
	r.check(second.Close(r.ctx)) // which is refused, though go-amqp does not say so
	r.check(first.Close(r.ctx))
	r.wantQueue("SUB.D..s", true)

	w := r.wire(maxFrameBytes)
	w.begin(100)
	lookUp := func() codec.Value {
		w.send(performative(codec.Attach).String("s|global").Uint(0).Bool(roleReceiver).Null().Null().Null().Null().
			Null().Null().Null().Null().Null().Symbols("shared", "global"))
		f := w.want(codec.Attach)
		f.fields.Skip(5)
		return f.fields.Next()
	}
	if source, _ := readTerminus(lookUp(), codec.Source, prefixes{}); source.address != "NEWS" || !source.subscribes() {
		t.Fatalf("found %+v", source)
	}
	w.send(performative(codec.Detach).Uint(0).Bool(true))
	w.want(codec.Detach)
	r.wantQueue("SUB.D..s", false)
	lookUp()
	w.wantDetach(notFound, "no durable subscription")
}

func TestATemporaryQueueEndsItsConsumersAndATemporaryTopicIsAName(t *testing.T) {
	r := start(t)
	owner := r.sender("", &goamqp.SenderOptions{DynamicAddress: true})
	receiver := r.receiver(owner.Address(), nil)
	r.check(owner.Send(r.ctx, persistent("unsettled"), nil))
	unsettled := r.receive(receiver, "unsettled", 0)
	r.check(owner.Close(r.ctx))
	// The detach may come before the release or after it.
	err := receiver.ReleaseMessage(r.ctx, unsettled)
	if err == nil {
		_, err = receiver.Receive(r.ctx, nil)
	}
	r.wantError(err, resourceDeleted, "temporary")

	topic := []string{"temporary-topic"}
	owner = r.sender("", &goamqp.SenderOptions{DynamicAddress: true, TargetCapabilities: topic})
	receivers := []*goamqp.Receiver{
		r.receiver(owner.Address(), &goamqp.ReceiverOptions{SourceCapabilities: topic}),
		r.receiver(owner.Address(), &goamqp.ReceiverOptions{SourceCapabilities: topic}),
	}
	r.check(owner.Send(r.ctx, persistent("both"), nil))
	for _, receiver := range receivers {
		r.receive(receiver, "both", 0)
	}
}

func TestTheRelayKeepsFewQueuesOpenAndReadsTheKindOfDestination(t *testing.T) {
	r := start(t)
	relay := r.sender("", nil)
	send := func(to string, annotations goamqp.Annotations) error {
		m := persistent("x")
		m.Properties, m.Annotations = &goamqp.MessageProperties{To: &to}, annotations
		return relay.Send(r.ctx, m, nil)
	}
	const queues = relayHandles + 2
	for i := range queues {
		r.define(fmt.Sprint("Q", i), nil)
		r.check(send(fmt.Sprint("Q", i), nil))
		r.check(send("Q", nil))
		r.wantDepth(fmt.Sprint("Q", i), 1)
	}
	r.wantDepth("Q", queues)
	if open := r.manager.Status().Handles; open != relayHandles {
		t.Errorf("%d handles are open", open)
	}
	r.check(send("UNHEARD", goamqp.Annotations{message.JMSDestination: int8(1)}))
	r.wantError(send("UNHEARD", goamqp.Annotations{message.JMSDestination: int8(0)}), notFound, "UNHEARD")
	r.check(relay.Close(r.ctx))
	if open := r.manager.Status().Handles; open != 0 {
		t.Errorf("%d handles outlive the link", open)
	}
}

func TestAClientIDIsUniqueAndJMSIsOfferedWhatItAsksFor(t *testing.T) {
	r := start(t)
	alone := performative(codec.Open).String("id").Null().Null().Null().Null().Null().Null().Null().Symbols(soleConnection)
	first := r.rawWire()
	opened := first.open(alone)
	opened.fields.Skip(7)
	offered := opened.fields.Next()
	for _, name := range []string{soleConnection, "ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS"} {
		if !offered.HasSymbol(name) {
			t.Errorf("%s is not offered", name)
		}
	}
	second := r.rawWire()
	second.open(performative(codec.Open).String("id"))
	second.wantClose(invalidField, "is in use")
	first.send(performative(codec.Close))
	first.want(codec.Close)
	third := r.rawWire()
	third.open(performative(codec.Open).String("id"))
	third.begin(1)
}
