package amqp

import (
	"fmt"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
)

func (r *rig) setAddresses(values attrs) {
	r.Helper()
	r.check(r.manager.Define(mqsc.Object{Kind: mqsc.KindAddrSet, Name: "#", Values: values}))
}

// withCredit returns a receiver whose credit, which is never renewed, has reached the server.
func (r *rig) withCredit(address string, credit uint32, properties map[string]any) *goamqp.Receiver {
	r.Helper()
	empty := make(chan struct{}, 1)
	properties[ReportEmpty] = true
	receiver := r.receiver(address, &goamqp.ReceiverOptions{Credit: -1, Properties: properties, OnLinkStateProperties: func(map[string]any) {
		select {
		case empty <- struct{}{}:
		default:
		}
	}})
	r.check(receiver.IssueCredit(credit))
	select {
	case <-empty:
	case <-r.ctx.Done():
		r.Fatal("the credit was not answered")
	}
	return receiver
}

func TestAConsumerGivesItsPriorityByPropertyOrByOption(t *testing.T) {
	r := start(t)
	low := r.withCredit("Q", 10, map[string]any{})
	middle := r.withCredit("Q?consumer-priority=3", 1, map[string]any{})
	high := r.withCredit("Q", 2, map[string]any{"priority": int32(7)})
	r.put("Q", "1", "2", "3", "4")
	r.receive(high, "1", 0)
	r.receive(high, "2", 0)
	r.receive(middle, "3", 0)
	r.receive(low, "4", 0)

	_, err := r.session().NewReceiver(r.ctx, "Q?consumer-priority=high", nil)
	r.wantError(err, invalidField, "whole number")
	_, err = r.session().NewReceiver(r.ctx, "Q?exclusive=true", nil)
	r.wantError(err, notImplemented, `"exclusive"`)
}

func TestADeadLetterHasItsConsumersReason(t *testing.T) {
	r := start(t)
	r.define("DEAD", nil)
	r.setDeadQueue("DEAD")
	r.put("Q", "x")
	receiver := r.receiver("Q", nil)
	r.check(receiver.RejectMessage(r.ctx, r.receive(receiver, "x", 0), &goamqp.Error{Condition: "shop:no-stock", Description: "sold out"}))
	filter := goamqp.NewSelectorFilter("JMS_SIDING_DeadCondition = 'shop:no-stock'")
	m := r.receive(r.receiver("DEAD", &goamqp.ReceiverOptions{Filters: []goamqp.LinkFilter{filter}}), "x", 0)
	if m.ApplicationProperties["_AMQ_ORIG_ADDRESS"] != "Q" || m.Annotations["x-opt-ORIG-QUEUE"] != "Q" || m.Annotations[DeadDescription] != "sold out" {
		t.Errorf("properties %v, annotations %v", m.ApplicationProperties, m.Annotations)
	}
}

func TestAFullAddressThatBlocksWithholdsCreditUntilThereIsRoom(t *testing.T) {
	const total = 3 * producerCredit
	r := start(t)
	r.setAddresses(attrs{"MAXADDRM": "10", "ADDRFULL": "BLOCK"})
	sender, sent := r.sender("Q", nil), make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < total && err == nil; i++ {
			_, err = sender.SendWithReceipt(r.ctx, persistent(fmt.Sprint(i)), nil)
		}
		sent <- err
	}()
	r.await("the first credit is used", func() bool { return r.status("Q").Depth >= producerCredit })
	r.check(r.sender("Q", nil).Close(r.ctx)) // a link that is blocked from the start can leave
	r.wantDepth("Q", producerCredit)

	receiver := r.receiver("Q", &goamqp.ReceiverOptions{Credit: 100})
	for i := range total {
		r.check(receiver.AcceptMessage(r.ctx, r.receive(receiver, fmt.Sprint(i), 0)))
	}
	r.check(<-sent)
}
