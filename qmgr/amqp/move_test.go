package amqp

import (
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// channelWire opens a connection through the channel, as a client that calls itself that product.
func (r *rig) channelWire(address, product string) *wire {
	r.Helper()
	w := r.wireOn(r.dialPort(address, nil))
	w.open(performative(codec.Open).String("test").Null().Null().Null().Null().Null().Null().Null().Null().
		Value(codec.Map(nil).Symbol("product").String(product).Done()))
	return w
}

// moveClients returns once a bystander has been sent away.
func (r *rig) moveClients(address, to string) {
	r.Helper()
	idle := r.channelWire(address, "")
	r.check(r.manager.Drain(true))
	r.check(r.manager.MoveClients(qmgr.ClientMove{On: true, To: to}))
	idle.wantFailure(idle.want(codec.Close).fields.Next(), connectionForced, "is draining")
}

// beginWork puts "one" in a new transaction, as deliveries 0 and 1.
func (w *wire) beginWork() []byte {
	w.Helper()
	w.producer(0)
	w.coordinate()
	transaction := w.declare(0)
	w.send(putWithin(1, transaction, false), dataSection("one"))
	w.wantOutcome(1, codec.TransactionalState)
	return transaction
}

func TestAMoveWaitsForTheTransactionAndActsOnNothingAfterIt(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"MCAUSER": "app"})
	w := r.channelWire(address, "")
	transaction := w.beginWork()
	r.moveClients(address, "")

	w.send(putWithin(2, transaction, false), dataSection("two"))
	w.wantOutcome(2, codec.TransactionalState)
	w.control(3, commit(transaction))
	w.wantOutcome(3, codec.Accepted)
	w.wantFailure(w.want(codec.Close).fields.Next(), connectionForced, "is draining")

	// These crossed the close. The client repeats the first elsewhere, and has already forgotten the second.
	w.send(transferOf(4, false), dataSection("unanswered"))
	w.send(performative(codec.Transfer).Uint(0).Uint(5).Binary([]byte("tag")).Uint(0).Bool(true), dataSection("presettled"))
	w.send(performative(codec.Close))
	if f, err := w.frames.next(frameAMQP); err == nil {
		t.Fatalf("performative %#x followed the close", f.performative)
	}
	r.wantDepth("Q", 3)
	owner := r.receiver("Q", &goamqp.ReceiverOptions{Credit: 3})
	for _, body := range []string{"one", "two", "presettled"} {
		r.receive(owner, body, 0)
	}
}

func TestQpidJMSIsRedirectedOnlyOnceItsCommitIsComplete(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"MCAUSER": "app"})
	w := r.channelWire(address, "QpidJMS")
	transaction := w.beginWork()
	r.moveClients(address, "127.0.0.2(5672),127.0.0.3(5672)")
	w.control(2, commit(transaction))
	w.wantOutcome(2, codec.Accepted)
	latecomer := r.channelWire(address, "QpidJMS")
	w.declare(3)

	hosts := map[string]bool{}
	for _, client := range []*wire{w, latecomer} {
		refusal := client.want(codec.Close).fields.Next()
		client.wantFailure(refusal, connectionRedirect, "is draining")
		_, list, _ := refusal.Described()
		fields := list.Fields()
		fields.Skip(2)
		host, _ := fields.Map().Lookup("network-host").Text()
		hosts[string(host)] = true
	}
	if !hosts["127.0.0.2"] || !hosts["127.0.0.3"] {
		t.Errorf("two clients were sent to %v", hosts)
	}
}

func TestAnUnknownClientGetsNoOpenDuringAMove(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"MCAUSER": "app"})
	r.moveClients(address, "")
	w := r.wireOn(r.dialPort(address, nil))
	w.write(headerAMQP)
	w.wantBytes(headerAMQP)
	w.send(performative(codec.Open).String("test"))
	if f, err := w.frames.next(frameAMQP); err == nil {
		t.Fatalf("the client was sent performative %#x", f.performative)
	}
}

func TestAConsumerThatIsToMoveSettlesWhatItHasAndGetsNoMore(t *testing.T) {
	r := start(t)
	address := r.open(attrs{"MCAUSER": "app"})
	r.put("Q", "one")
	w := r.channelWire(address, "")
	w.consumer(100, nil)
	w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 10}))
	w.want(codec.Transfer)
	// The echo would come after any message that the credit released.
	offerCredit := func(delivered uint32) {
		w.Helper()
		w.send(withLink(sessionFlow(delivered, 100), linkFlow{deliveryCount: delivered, credit: 10, echo: true}))
		w.wantFlow()
	}
	r.moveClients(address, "")
	offerCredit(1)
	r.put("Q", "two")
	offerCredit(1)

	// If the drain ends first, it carries on.
	r.check(r.manager.Drain(false))
	w.want(codec.Transfer)
	r.moveClients(address, "")
	w.send(performative(codec.Disposition).Bool(roleReceiver).Uint(0).Uint(1).Bool(true).Value(stateAccepted))
	w.wantFailure(w.want(codec.Close).fields.Next(), connectionForced, "is draining")
	r.wantDepth("Q", 0)
}
