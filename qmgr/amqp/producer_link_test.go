package amqp

import (
	"fmt"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
)

func TestRefusedAttachesSayWhy(t *testing.T) {
	r := start(t)
	session := r.session()
	_, err := session.NewSender(r.ctx, "MISSING", &goamqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	if info := r.wantError(err, notFound, "MISSING"); info[ReasonInfo] != int32(2085) {
		t.Errorf("info is %v", info)
	}
	_, err = session.NewReceiver(r.ctx, "MISSING", nil)
	r.wantError(err, notFound, "2085")
	_, err = session.NewReceiver(r.ctx, "Q", &goamqp.ReceiverOptions{Filters: []goamqp.LinkFilter{goamqp.NewLinkFilter("com.example:offset", 0, "5")}})
	r.wantError(err, notImplemented, "com.example:offset")
	_, err = session.NewReceiver(r.ctx, "", nil)
	r.wantError(err, invalidField, "names no queue")

	sender, err := session.NewSender(r.ctx, "Q", nil)
	r.check(err)
	r.check(sender.Send(r.ctx, persistent("the session still works"), nil))
}

func TestOnlyStopAtRefusalRefusesWhatFollows(t *testing.T) {
	r := start(t)
	r.define("Q", attrs{"MAXMSGL": "100"})
	plain := r.sender("Q", nil)
	strict := r.sender("Q", &goamqp.SenderOptions{Properties: map[string]any{StopAtRefusal: true}})
	for _, sender := range []*goamqp.Sender{plain, strict} {
		r.wantError(sender.Send(r.ctx, persistent(strings.Repeat("x", 200)), nil), messageSizeExceeded, "2030")
	}
	r.check(plain.Send(r.ctx, persistent("small"), nil))
	r.wantError(strict.Send(r.ctx, persistent("small"), nil), preconditionFailed, "an earlier message")
	r.wantDepth("Q", 1)
}

func TestRefusalOfASettledPutClosesTheLink(t *testing.T) {
	r := start(t)
	r.define("Q", attrs{"MAXDEPTH": "1"})
	sender := r.sender("Q", &goamqp.SenderOptions{SettlementMode: goamqp.SenderSettleModeSettled.Ptr()})
	var err error
	r.await("the link close", func() bool {
		err = sender.Send(r.ctx, persistent("x"), nil)
		return err != nil
	})
	r.wantError(err, resourceLimit, "2053")
	r.wantDepth("Q", 1)
}

func TestOnlyAMissingHeaderTakesTheQueuesDefaults(t *testing.T) {
	r := start(t)
	r.define("Q", attrs{"DEFPSIST": "YES", "DEFPRTY": "7"})
	plain := r.sender("Q", nil)
	byQueue := r.sender("Q", &goamqp.SenderOptions{Properties: map[string]any{QueuePriority: true}})
	receiver := r.receiver("Q", nil)
	for _, c := range []struct {
		sender *goamqp.Sender
		sent   *goamqp.MessageHeader
		want   goamqp.MessageHeader
	}{
		{plain, nil, goamqp.MessageHeader{Durable: true, Priority: 7}},
		{plain, &goamqp.MessageHeader{Priority: 4}, goamqp.MessageHeader{Priority: 4}},
		{plain, &goamqp.MessageHeader{Priority: 200, DeliveryCount: 9}, goamqp.MessageHeader{Priority: 9}},
		{byQueue, &goamqp.MessageHeader{Priority: 2}, goamqp.MessageHeader{Priority: 7}},
	} {
		r.check(c.sender.Send(r.ctx, &goamqp.Message{Header: c.sent, Data: [][]byte{[]byte("x")}}, nil))
		m := r.receive(receiver, "x", 0)
		if *m.Header != c.want {
			t.Errorf("sent %+v, got %+v, want %+v", c.sent, *m.Header, c.want)
		}
		r.check(receiver.AcceptMessage(r.ctx, m))
	}
}

func TestPropertiesNamedLikeOursAffectNothing(t *testing.T) {
	r := start(t)
	sent := persistent("x")
	sent.ApplicationProperties = map[string]any{"priority": "high", "ttl": int64(1), "group-id": 1.5, StopAtRefusal: []byte{1}, DeadReason: true}
	sent.Annotations = goamqp.Annotations{DeadReason: int32(2053), DeadQueue: false}
	r.check(r.sender("Q", nil).Send(r.ctx, sent, nil))
	m := r.receive(r.receiver("Q", nil), "x", 0)
	delete(m.Annotations, PutUser)
	delete(m.Annotations, PutTime)
	if *m.Header != *sent.Header || len(m.Annotations) != 0 || fmt.Sprint(m.ApplicationProperties) != fmt.Sprint(sent.ApplicationProperties) {
		t.Errorf("got %+v, %v, %v", m.Header, m.Annotations, m.ApplicationProperties)
	}
}

func TestExpiredMessagesAreNotDelivered(t *testing.T) {
	r := start(t)
	sender := r.sender("Q", nil)
	stale, fresh := persistent("stale"), persistent("fresh")
	stale.Properties = &goamqp.MessageProperties{AbsoluteExpiryTime: new(time.Now().Add(-time.Second))}
	fresh.Properties = &goamqp.MessageProperties{AbsoluteExpiryTime: new(time.Now().Add(time.Hour))}
	r.check(sender.Send(r.ctx, stale, nil))
	r.check(sender.Send(r.ctx, fresh, nil))
	if ttl := r.receive(r.receiver("Q", nil), "fresh", 0).Header.TTL; ttl > time.Hour || ttl < 50*time.Minute {
		t.Errorf("time to live is %v", ttl)
	}
}

func TestManyMessagesOutlastCreditAndWindows(t *testing.T) {
	r := start(t)
	bodies := make([]string, incomingWindow+1000)
	for i := range bodies {
		bodies[i] = fmt.Sprint(i)
	}
	r.put("Q", bodies...)
	r.wantDepth("Q", len(bodies)) // the detach was answered, so all are there
	receiver := r.receiver("Q", &goamqp.ReceiverOptions{Credit: 20_000})
	for _, body := range bodies {
		r.check(receiver.AcceptMessage(r.ctx, r.receive(receiver, body, 0)))
	}
	r.check(receiver.Close(r.ctx))
	r.wantDepth("Q", 0)
}

func BenchmarkPut(b *testing.B) {
	for _, inFlight := range []int{1, 256} {
		b.Run(fmt.Sprintf("inflight=%d", inFlight), func(b *testing.B) {
			r := start(b)
			r.ctx = b.Context()
			sender, m := r.sender("Q", nil), persistent(strings.Repeat("x", 1024))
			receipts := make(chan goamqp.SendReceipt, inFlight)
			b.SetBytes(1024)
			for b.Loop() {
				receipt, err := sender.SendWithReceipt(r.ctx, m, nil)
				r.check(err)
				receipts <- receipt
				if len(receipts) == inFlight {
					receipt = <-receipts
					_, err = receipt.Wait(r.ctx)
					r.check(err)
				}
			}
			r.check(sender.Close(r.ctx))
			r.wantDepth("Q", b.N)
		})
	}
}
