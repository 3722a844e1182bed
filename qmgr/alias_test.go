package qmgr_test

import (
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

func TestTheFirstAliasSuppliesPriorityAndPersistence(t *testing.T) {
	c := start(t, 2, "DEFINE QLOCAL(Q) DEFPRTY(1) DEFPSIST(NO)")
	c[0].run("DEFINE QREMOTE(REMOTE) RNAME(Q) RQMNAME(N1) DEFPRTY(4) DEFPSIST(YES)",
		"DEFINE QALIAS(ALIAS) TARGET(REMOTE) DEFPRTY(7) DEFPSIST(NO)")
	c[1].run("DEFINE QALIAS(ADVERTISED) TARGET(Q) CLUSTER(C) DEFPRTY(8) DEFPSIST(YES)")
	c.settle()
	type defaults struct {
		priority   int
		persistent bool
	}
	taker := c[1].attach("Q", "")
	for name, want := range map[string]defaults{"Q@N1": {1, false}, "REMOTE": {4, true}, "ALIAS": {7, false}, "ADVERTISED": {8, true}} {
		producer, err := c[0].OpenProducer(name)
		must(t, err)
		_, m := plain.message(t)
		m.Persistence = qmgr.AsQueue
		must(t, producer.Put(t.Context(), m, func(error) {}))
		producer.Close()
		got := taker.take(1)[0]
		must(t, differs(name, defaults{got.Priority, got.Persistent}, want))
	}
}

func TestAnOpenHandleFollowsItsAlias(t *testing.T) {
	n := start(t, 1, "DEFINE QLOCAL(OLD)", "DEFINE QLOCAL(NEW)", "DEFINE QALIAS(ALIAS) TARGET(OLD)")[0]
	producer, err := n.OpenProducer("ALIAS")
	must(t, err)
	defer producer.Close()
	for _, target := range []string{"OLD", "NEW"} {
		n.run("ALTER QALIAS(ALIAS) TARGET(" + target + ")")
		sent, err := n.send(producer, 2, plain)
		must(t, err)
		n.attach(target, "").receives(sent)
	}
}

func TestBOQNAMEAndDEADQMayBeAliases(t *testing.T) {
	n := start(t, 1, "DEFINE QLOCAL(BAD)", "DEFINE QALIAS(ALIAS) TARGET(BAD)", "DEFINE QLOCAL(OWN) BOQNAME(ALIAS)", queueQ)[0]
	bad := n.attach("BAD", "")
	reject := func(queue string) {
		sent, taker := n.put(queue, 1, plain), n.attach(queue, "")
		taker.Settle(taker.takeUnsettled(1)[0].ID, qmgr.Rejected)
		bad.receives(sent)
	}
	reject("OWN")
	n.run("ALTER QMGR DEADQ(ALIAS)")
	reject("Q")
}
