package amqp

import (
	"bytes"
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

const coordinatorHandle = 1

// coordinate attaches a coordinator beside the wire's link.
func (w *wire) coordinate() {
	w.Helper()
	w.send(performative(codec.Attach).String("control").Uint(coordinatorHandle).Bool(roleSender).Null().Null().
		Null().Value(performative(codec.Coordinator).Symbols("amqp:local-transactions").Done()))
	w.want(codec.Attach)
	w.wantFlow()
}

func (w *wire) control(id uint32, body codec.Builder) {
	w.Helper()
	w.send(performative(codec.Transfer).Uint(coordinatorHandle).Uint(id).Binary([]byte("tag")).Uint(0), codec.Describe(nil, codec.BodyValue), body.Done())
}

func (w *wire) declare(id uint32) []byte {
	w.Helper()
	w.control(id, performative(codec.Declare))
	transaction, _ := w.wantOutcome(id, codec.Declared).Binary()
	return bytes.Clone(transaction)
}

func commit(transaction []byte) codec.Builder {
	return performative(codec.Discharge).Binary(transaction)
}

func within(transaction []byte, outcome codec.Value) codec.Value {
	return performative(codec.TransactionalState).Binary(transaction).Value(outcome).Done()
}

func putWithin(id uint32, transaction []byte, settled bool) codec.Builder {
	return performative(codec.Transfer).Uint(0).Uint(id).Binary([]byte("tag")).Uint(0).Bool(settled).Bool(false).Null().Value(within(transaction, nil))
}

// getWithin has the wire's consumer take a message and accept it in a transaction.
func (w *wire) getWithin(delivery uint32, transaction []byte, settled bool) {
	w.Helper()
	w.send(withLink(sessionFlow(delivery, 100), linkFlow{deliveryCount: delivery, credit: 1}))
	w.want(codec.Transfer)
	w.send(performative(codec.Disposition).Bool(roleReceiver).Uint(delivery).Null().Bool(settled).Value(within(transaction, stateAccepted)))
}

func TestADischargeMayBePipelinedWithTheNextDeclare(t *testing.T) {
	r := start(t)
	w := r.wire(maxFrameBytes)
	w.producer(0)
	w.coordinate()
	first := w.declare(0)
	w.send(putWithin(1, first, false), dataSection("one"))
	w.wantOutcome(1, codec.TransactionalState)
	w.control(2, commit(first))
	w.control(3, performative(codec.Declare))
	outcomes := map[uint32]codec.Descriptor{}
	for range 2 {
		f := w.want(codec.Disposition)
		f.fields.Skip(1)
		id := f.fields.Uint(0)
		f.fields.Skip(2)
		outcomes[id], _, _ = f.fields.Next().Described()
	}
	if outcomes[2] != codec.Accepted || outcomes[3] != codec.Declared {
		t.Errorf("the outcomes are %#x", outcomes)
	}
	r.receive(r.receiver("Q", nil), "one", 0)
}

func TestGetsLeftUnsettledAreSettledByTheDischarge(t *testing.T) {
	r := start(t)
	r.put("Q", "one")
	w := r.wire(maxFrameBytes)
	w.consumer(100, nil)
	w.coordinate()
	transaction := w.declare(0)
	w.getWithin(0, transaction, false)
	w.control(1, commit(transaction).Bool(true))
	w.wantOutcome(0, codec.Modified)
	w.wantOutcome(1, codec.Accepted)
	r.wantDepth("Q", 1)

	transaction = w.declare(2)
	w.getWithin(1, transaction, false)
	w.control(3, commit(transaction))
	w.wantOutcome(1, codec.Accepted)
	w.wantOutcome(3, codec.Accepted)
	r.wantDepth("Q", 0)
}

func TestAGetOutlivesItsLinkButNotItsCoordinator(t *testing.T) {
	r := start(t)
	r.put("Q", "one")
	w := r.wire(maxFrameBytes)
	w.consumer(100, nil)
	w.coordinate()
	w.getWithin(0, w.declare(0), true)
	for handle, want := range []int{1, 0} {
		w.send(performative(codec.Detach).Uint(uint32(handle)).Bool(true))
		w.want(codec.Detach)
		if got := r.status("Q").Uncommitted; got != want {
			t.Fatalf("%d are uncommitted after handle %d has closed, want %d", got, handle, want)
		}
	}
	r.receive(r.receiver("Q", nil), "one", 1)
}

func TestWorkThatFailedUnheardRollsItsTransactionBack(t *testing.T) {
	r := start(t)
	r.check(r.manager.Define(mqsc.Object{Kind: mqsc.KindQMgr, Values: attrs{"MAXUMSGS": "1"}}))
	w := r.wire(maxFrameBytes)
	w.producer(0)
	w.coordinate()
	transaction := w.declare(0)
	w.send(putWithin(1, transaction, true), dataSection("one"))
	w.send(putWithin(2, transaction, true), dataSection("two"))
	w.wantDetach(resourceLimit, "MAXUMSGS")
	w.control(3, commit(transaction))
	w.wantFailure(w.wantOutcome(3, codec.Rejected), rolledBack, "MAXUMSGS")
	r.wantDepth("Q", 0)

	r.put("Q", "one", "two")
	w = r.wire(maxFrameBytes)
	w.consumer(100, nil)
	w.coordinate()
	transaction = w.declare(0)
	w.getWithin(0, transaction, true)
	w.getWithin(1, transaction, true)
	w.control(1, commit(transaction))
	w.wantFailure(w.wantOutcome(1, codec.Rejected), rolledBack, "MAXUMSGS")
	r.wantDepth("Q", 2)
}

func TestTheCoordinatorRefusesWhatItCannotDo(t *testing.T) {
	r := start(t, func(l *limits) { l.transactions = 1 })
	w := r.wire(maxFrameBytes)
	w.producer(0)
	w.coordinate()
	w.declare(0)
	for i, c := range []struct {
		body codec.Builder
		want condition
		text string
	}{
		{performative(codec.Declare), resourceLimit, "limit of 1 open transactions"},
		{performative(codec.Declare).Binary([]byte("xid")), notImplemented, "distributed"},
		{commit([]byte("other")), unknownTransaction, "not open"},
		{commit(nil).String("yes"), decodeError, "malformed discharge"},
		{codec.List(nil), decodeError, "only declare and discharge"},
	} {
		w.control(uint32(1+i), c.body)
		w.wantFailure(w.wantOutcome(uint32(1+i), codec.Rejected), c.want, c.text)
	}
	w.send(putWithin(6, []byte("other"), false), dataSection("one"))
	w.wantFailure(w.wantOutcome(6, codec.Rejected), unknownTransaction, "not open")
	r.wantDepth("Q", 0)
}
