package amqp

import (
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
)

var failed = &goamqp.ModifyMessageOptions{DeliveryFailed: true}

func (r *rig) setDeadQueue(name string) {
	r.Helper()
	manager, _ := r.manager.Object(mqsc.FamilyQMgr, "")
	r.check(r.manager.Define(manager.With(attrs{"DEADQ": name})))
}

func TestOnlyFailuresCountAsAttempts(t *testing.T) {
	r := start(t)
	r.put("Q", "x")
	receiver := r.receiver("Q", nil)
	r.check(receiver.ReleaseMessage(r.ctx, r.receive(receiver, "x", 0)))
	r.check(receiver.ModifyMessage(r.ctx, r.receive(receiver, "x", 0), nil))
	r.check(receiver.ModifyMessage(r.ctx, r.receive(receiver, "x", 0), failed))
	r.check(receiver.ModifyMessage(r.ctx, r.receive(receiver, "x", 1), &goamqp.ModifyMessageOptions{UndeliverableHere: true}))
	r.put("Q", "y")
	r.receive(receiver, "y", 0) // and not x, which it has turned down
	other := r.receiver("Q", nil)
	r.receive(other, "x", 1)
	r.check(other.Close(r.ctx))
	r.receive(r.receiver("Q", nil), "x", 1)
}

func TestBackoutThresholdMovesToBackoutQueueElseDeadQueue(t *testing.T) {
	for backoutQueue, want := range map[string]string{"BACKOUT": "BACKOUT", "": "DEAD", "MISSING": "DEAD"} {
		t.Run("BOQNAME="+backoutQueue, func(t *testing.T) {
			r := start(t)
			r.define("BACKOUT", nil)
			r.define("DEAD", nil)
			r.setDeadQueue("DEAD")
			r.define("Q", attrs{"BOTHRESH": "2", "BOQNAME": backoutQueue})
			r.put("Q", "poison", "good")
			receiver := r.receiver("Q", nil)
			r.check(receiver.ModifyMessage(r.ctx, r.receive(receiver, "poison", 0), failed))
			r.check(receiver.ModifyMessage(r.ctx, r.receive(receiver, "poison", 1), failed))
			r.receive(receiver, "good", 0)

			m, err := r.receiver(want, nil).Receive(r.ctx, nil)
			r.check(err)
			if a := m.Annotations; string(m.GetData()) != "poison" || a[DeadReason] != int32(2362) || a[DeadQueue] != "Q" || a[DeadQueueManager] != "QM1" {
				t.Errorf("%s has %q with %v", want, m.GetData(), a)
			}
		})
	}
}

func TestRejectedMessageIsSetAsideOrKept(t *testing.T) {
	r := start(t)
	r.setDeadQueue("")
	r.put("Q", "x")
	receiver := r.receiver("Q", nil)
	r.check(receiver.RejectMessage(r.ctx, r.receive(receiver, "x", 0), nil))
	again := r.receive(receiver, "x", 1) // there was nowhere to set it aside

	r.define("DEAD", nil)
	r.setDeadQueue("DEAD")
	r.check(receiver.RejectMessage(r.ctx, again, nil))
	r.check(receiver.Close(r.ctx))
	r.wantDepth("Q", 0)
	r.wantDepth("DEAD", 1)
}

func TestSettleModes(t *testing.T) {
	r := start(t)
	r.put("Q", "second", "presettled")
	second := r.receiver("Q", &goamqp.ReceiverOptions{Credit: -1, SettlementMode: goamqp.ReceiverSettleModeSecond.Ptr()})
	r.check(second.IssueCredit(1))
	r.check(second.AcceptMessage(r.ctx, r.receive(second, "second", 0)))
	r.wantDepth("Q", 1)

	presettled := r.receiver("Q", &goamqp.ReceiverOptions{RequestedSenderSettleMode: goamqp.SenderSettleModeSettled.Ptr()})
	r.receive(presettled, "presettled", 0)
	r.check(presettled.Close(r.ctx))
	r.wantDepth("Q", 0)
}

func TestBrowsingLeavesMessagesWhateverTheOutcome(t *testing.T) {
	r := start(t)
	r.put("Q", "a", "b")
	for _, mode := range []goamqp.SenderSettleMode{goamqp.SenderSettleModeMixed, goamqp.SenderSettleModeUnsettled} {
		browser := r.receiver("Q", &goamqp.ReceiverOptions{SourceDistributionMode: "copy", RequestedSenderSettleMode: &mode})
		r.check(browser.AcceptMessage(r.ctx, r.receive(browser, "a", 0)))
		r.receive(browser, "b", 0)
		r.check(browser.Close(r.ctx))
		r.wantDepth("Q", 2)
	}
}

func TestBigMessageCrossesInSmallFrames(t *testing.T) {
	r := start(t)
	big := strings.Repeat("0123456789", 300_000)
	r.put("Q", big, "after")

	_, err := r.receiver("Q", &goamqp.ReceiverOptions{MaxMessageSize: 1000}).Receive(r.ctx, nil)
	r.wantError(err, messageSizeExceeded, "stays on the queue")

	receiver, err := r.sessionOn(r.connect(&goamqp.ConnOptions{MaxFrameSize: 513})).NewReceiver(r.ctx, "Q", &goamqp.ReceiverOptions{Credit: 2})
	r.check(err)
	r.receive(receiver, big, 0)
	r.receive(receiver, "after", 0)
}

func TestDisablingGetsLetsAConsumerFinishFirst(t *testing.T) {
	r := start(t)
	r.put("Q", "unsettled")
	receiver := r.receiver("Q", &goamqp.ReceiverOptions{Credit: 10})
	unsettled := r.receive(receiver, "unsettled", 0)
	r.define("Q", attrs{"GET": "DISABLED"})
	r.put("Q", "not delivered")
	r.check(receiver.AcceptMessage(r.ctx, unsettled))
	_, err := receiver.Receive(r.ctx, nil)
	r.wantError(err, notAllowed, "2016")
	r.wantDepth("Q", 1)
}

func TestConsumerWithoutCreditHoldsUpNoOther(t *testing.T) {
	r := start(t)
	for range 3 {
		idle := r.receiver("Q", &goamqp.ReceiverOptions{Credit: -1})
		r.check(idle.IssueCredit(1))
		r.check(idle.DrainCredit(r.ctx, nil))
	}
	active := r.receiver("Q", nil)
	for range 5 {
		r.put("Q", "x")
		r.check(active.AcceptMessage(r.ctx, r.receive(active, "x", 0)))
	}
}
