package qmgr_test

import (
	"slices"
	"testing"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (n *node) dynamic(model string) *qmgr.Dynamic {
	n.t.Helper()
	d, err := n.CreateDynamic(model)
	must(n.t, err)
	return d
}

func (n *node) has(queue string) bool {
	_, defined := n.Object(mqsc.FamilyQueue, queue)
	return defined
}

func TestATemporaryQueueTakesRepliesFromAnyMember(t *testing.T) {
	c := start(t, 2)
	d := c[0].dynamic("")
	taker := c[0].attach(d.Address(), "")
	for _, n := range c {
		taker.receives(n.put(d.Address(), 3, plain))
	}
	taker.close()
	must(t, d.Close())
	c[0].refuses(d.Address(), plain, reason.UnknownObject)
	late := c[1].put(d.Address(), 1, plain)
	c[0].attach(deadQueue, "").receives(late)
}

func (c mesh) awaitNoLanes() {
	eventually(c[0].t, func() error { return differs("lanes", c[0].Status().Lanes+c[1].Status().Lanes, 0) })
}

func TestTheLaneToATemporaryQueueIsForgottenAndCanStartAgain(t *testing.T) {
	c := start(t, 2)
	d := c[0].dynamic("")
	taker := c[0].attach(d.Address(), "")
	for range 2 {
		taker.receives(c[1].put(d.Address(), 3, plain))
		c.awaitNoLanes()
	}
}

func TestCopiesForAnEndedTemporarySubscriptionAreDiscarded(t *testing.T) {
	for _, mode := range []string{"STRICT", "ON_DEMAND"} {
		c := start(t, 2, "ALTER QMGR DEADQ(' ') CLWLMODE("+mode+")")
		d, err := c[0].DefineTemporary(mqsc.Object{Kind: mqsc.KindQLocal, Name: "SUB", Values: map[mqsc.Attr]string{
			"ADDRESS": "NEWS", "ROUTING": "MULTICAST", "CLUSTER": c[0].setting("REPOS"),
		}})
		must(t, err)
		c.settle()
		c[1].run("STOP CHANNEL(" + c[1].receiversOf(c[0])[0].Name + ")")
		c[1].put("NEWS", 5, plain)
		must(t, d.Close())
		eventually(t, c.nothingInTransit)
		c.awaitNoLanes()
	}
}

func TestClosingATemporaryQueueEndsAllThatUseIt(t *testing.T) {
	n := start(t, 1, queueQ)[0]
	d := n.dynamic("")
	n.put(d.Name(), 3000, plain)
	n.putDue(d.Name(), time.Now().Add(time.Hour))
	busy, waiting, u := n.attach(d.Name(), ""), n.attach(d.Name(), isRed), n.Begin()
	unsettled := busy.takeUnsettled(1)[0]
	busy.takeIn(u, 2)
	waiting.findsNothing()
	n.stage(u, d.Name(), 2)
	others := n.stage(u, "Q", 2)
	producer, err := n.OpenProducer(d.Name())
	must(t, err)
	defer producer.Close()

	must(t, d.Close())
	must(t, d.Close())
	must(t, differs("defined", n.has(d.Name()), false))
	select {
	case <-waiting.Ready():
	default:
		t.Error("a waiting consumer was not woken")
	}
	_, err = waiting.Take(1)
	must(t, differs("refusal of a get", reason.Of(err), reason.QueueDeleted))
	if _, err = n.send(producer, 1, plain); reason.Of(err) == 0 {
		t.Errorf("a put gave %v, want a refusal", err)
	}
	busy.Settle(unsettled.ID, qmgr.Failed)
	must(t, u.Commit())
	n.restart()
	n.attach("Q", "").receives(others)
}

func TestOnlyAPermanentDynamicQueueOutlivesARestart(t *testing.T) {
	n := start(t, 1, "DEFINE QMODEL(LASTING) DEFTYPE(PERMDYN) MAXDEPTH(2)")[0]
	temporary, lasting := n.dynamic(""), n.dynamic("LASTING")
	n.put(temporary.Name(), 2, plain)
	sent := n.put(lasting.Name(), 2, plain)
	n.refuses(lasting.Name(), plain, reason.QueueFull)
	must(t, lasting.Close())
	n.restart()
	must(t, differs("defined", n.has(temporary.Name()), false))
	n.attach(lasting.Name(), "").receives(sent)
}

func TestADynamicQueueNeedsAModel(t *testing.T) {
	n := start(t, 1, queueQ)[0]
	for _, model := range []string{"Q", "MISSING"} {
		_, err := n.CreateDynamic(model)
		must(t, differs(model, reason.Of(err), reason.UnknownObject))
	}
}

func TestAConsumerOfAModelOwnsItsQueue(t *testing.T) {
	n := start(t, 1, "DEFINE QMODEL(MODEL)")[0]
	one, other := n.attach("MODEL", ""), n.attach("MODEL", "")
	sent := n.put(one.Address(), 2, plain)
	other.findsNothing()
	one.receives(sent)
	one.close()
	n.refuses(one.Address(), plain, reason.UnknownObject)
	other.receives(n.put(other.Address(), 1, plain))
}

func TestATemporarySubscriptionIsAdvertisedWhileItLasts(t *testing.T) {
	c := start(t, 2)
	subscription := mqsc.Object{Kind: mqsc.KindQLocal, Name: "SUB", Values: map[mqsc.Attr]string{
		"CLUSTER": "C", "ADDRESS": "NEWS", "ROUTING": "MULTICAST", "FILTER": isRed,
	}}
	for _, end := range []func(*qmgr.Dynamic){
		func(d *qmgr.Dynamic) { must(t, d.Close()) },
		func(*qmgr.Dynamic) { c[1].restart() },
	} {
		d, err := c[1].DefineTemporary(subscription)
		must(t, err)
		_, err = c[1].DefineTemporary(subscription)
		must(t, differs("a second of that name", reason.Of(err), reason.InUse))
		c.settle()
		c[1].attach("SUB", "").receives(c[0].put("NEWS", 2, red))
		end(d)
		c.settle()
		c[0].refuses("NEWS", red, reason.UnknownObject)
	}
}

// A queue of the same name, made after the first was deleted by hand, is someone else's.
func TestClosingATemporaryQueueSparesItsSuccessor(t *testing.T) {
	n := start(t, 1)[0]
	subscription := mqsc.Object{Kind: mqsc.KindQLocal, Name: "SUB"}
	first, err := n.DefineTemporary(subscription)
	must(t, err)
	n.run("DELETE QLOCAL(SUB)")
	_, err = n.DefineTemporary(subscription)
	must(t, err)
	sent := n.put("SUB", 1, plain)
	must(t, first.Close())
	n.attach("SUB", "").receives(sent)
}

// A queue defined LIKE a temporary one is the operator's, and must not go at the next start.
func TestAQueueLikeATemporaryOneIsPermanent(t *testing.T) {
	n := start(t, 1)[0]
	n.run("DEFINE QLOCAL(COPY) LIKE(" + n.dynamic("").Name() + ")")
	sent := n.put("COPY", 1, plain)
	n.restart()
	n.attach("COPY", "").receives(sent)
}

func (n *node) putDue(address string, due time.Time) []uint64 {
	n.t.Helper()
	producer, err := n.OpenProducer(address)
	must(n.t, err)
	defer producer.Close()
	serial, m := plain.message(n.t)
	m.Due = due
	stored := make(chan error, 1)
	must(n.t, producer.Put(n.t.Context(), m, func(err error) { stored <- err }))
	must(n.t, <-stored)
	return []uint64{serial}
}

func TestAMessageWaitsUntilItIsDueAndHoldsUpNoOther(t *testing.T) {
	c := start(t, 2, queueQ)
	for i, address := range []string{"Q@N0", "Q@N1"} {
		taker, due := c[i].attach("Q", ""), time.Now().Add(400*time.Millisecond).Truncate(time.Millisecond)
		c[0].putDue(address, due.Add(time.Hour))
		soon := c[0].putDue(address, due)
		past := c[0].putDue(address, due.Add(-time.Hour))
		// On a slow machine the first may be due by the time that the second arrives.
		taker.receivesInAnyOrder(slices.Concat(soon, past))
		if early := time.Until(due); early > 0 {
			t.Errorf("a message for %s came %v early", address, early)
		}
		taker.findsNothing()
	}
	c.expect("Q", 1, 1)
}

func TestADelaySurvivesARestartOnAQueueAndInTransit(t *testing.T) {
	c := start(t, 2, queueQ)
	c[0].run("STOP CHANNEL(TO.N1)")
	for _, address := range []string{"Q@N0", "Q@N1"} {
		c[0].putDue(address, time.Now().Add(time.Hour))
	}
	c[0].restart()
	c[0].run("START CHANNEL(TO.N1)")
	c.expect("Q", 1, 1)
	for _, n := range c {
		taker := n.attach("Q", "")
		taker.receives(n.put("Q", 1, plain))
		taker.findsNothing()
		taker.close()
		n.run("CLEAR QLOCAL(Q)")
	}
	c.expect("Q", 0, 0)
}

func TestADelayedMessageIsRedistributedOnceItIsDue(t *testing.T) {
	c := start(t, 2, offMoves, atOnce, queueQ)
	taker := c[1].attach("Q", "")
	taker.receives(c[0].putDue("Q", time.Now().Add(100*time.Millisecond)))
}
