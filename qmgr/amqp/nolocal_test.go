package amqp

import (
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

func (r *rig) peerNamed(container string) peer {
	return peer{r, r.sessionOn(r.connect(&goamqp.ConnOptions{ContainerID: container}))}
}

func noLocal(capabilities ...string) *goamqp.ReceiverOptions {
	return &goamqp.ReceiverOptions{
		Name: "s", SourceCapabilities: capabilities,
		Filters: []goamqp.LinkFilter{goamqp.NewLinkFilter("no-local", uint64(codec.NoLocalFilter), "NoLocalFilter{}"), goamqp.NewSelectorFilter("TRUE")},
	}
}

func TestNoLocalLeavesOutAClientsOwnMessagesOnATopicOnly(t *testing.T) {
	r := start(t)
	own, other := r.peerNamed("own"), r.peerNamed("other")
	subscriber, err := own.session.NewReceiver(r.ctx, "news", noLocal("topic"))
	r.check(err)
	if subscriber.LinkSourceFilterValue("no-local") == nil || subscriber.LinkSourceFilterValue("apache.org:selector-filter:string") == nil {
		t.Error("the reply lacks a filter that is in force")
	}
	r.check(own.send("news", persistent("unheard"), "topic"))
	r.wantDiscarded("no_subscriber", 1)
	everything := own.listen("news", "topic")
	r.check(own.send("news", persistent("own")))
	r.check(other.send("news", persistent("other's"), "topic"))
	r.receive(subscriber, "other's", 0)
	r.receive(everything, "own", 0)

	consumer, err := other.session.NewReceiver(r.ctx, "Q", noLocal("queue"))
	r.check(err)
	if consumer.LinkSourceFilterValue("no-local") != nil {
		t.Error("the reply has a filter that is not in force")
	}
	r.check(other.send("Q", persistent("own")))
	r.receive(consumer, "own", 0)

	_, err = r.session().NewReceiver(r.ctx, "news", noLocal("topic", "shared"))
	r.wantError(err, notAllowed, "no-local")
}

func TestNoLocalOnADurableSubscriptionOutlivesTheConnection(t *testing.T) {
	r := start(t)
	const queue = "SUB.D.own.s"
	subscribe := func(options *goamqp.ReceiverOptions) {
		options.SourceDurability = goamqp.DurabilityUnsettledState
		session := r.peerNamed("own").session
		_, err := session.NewReceiver(r.ctx, "news", options)
		r.check(err)
		r.check(session.Close(r.ctx))
	}
	subscribe(noLocal("topic"))
	r.check(r.peerNamed("own").send("news", persistent("own"), "topic"))
	r.check(r.peerNamed("other").send("news", persistent("other's"), "topic"))
	subscribe(noLocal("topic"))
	r.wantDepth(queue, 1)
	if found, _ := r.manager.DurableSubscription("own", "s"); !found.NoLocal {
		t.Errorf("found %+v", found)
	}

	changed := noLocal("topic")
	changed.Filters = changed.Filters[1:]
	subscribe(changed)
	r.wantDiscarded("unsubscribed", 1)
	r.check(r.peerNamed("own").send("news", persistent("own"), "topic"))
	r.wantDepth(queue, 1)
}
