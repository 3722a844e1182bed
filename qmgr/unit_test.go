package qmgr_test

import (
	"slices"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// tryStage puts in a unit of work through a handle that it closes again.
func (n *node) tryStage(u *qmgr.Unit, address string, count int) (staged []uint64, err error) {
	producer, err := n.OpenProducer(address)
	must(n.t, err)
	defer producer.Close()
	for range count {
		serial, m := plain.message(n.t)
		if err := producer.PutIn(n.t.Context(), u, m); err != nil {
			return staged, err
		}
		staged = append(staged, serial)
	}
	return staged, nil
}

func (n *node) stage(u *qmgr.Unit, address string, count int) []uint64 {
	n.t.Helper()
	staged, err := n.tryStage(u, address, count)
	must(n.t, err)
	return staged
}

func (c *consumer) takeIn(u *qmgr.Unit, count int) {
	c.on.t.Helper()
	for _, d := range c.takeUnsettled(count) {
		must(c.on.t, c.SettleIn(u, d.ID, qmgr.Accepted))
	}
}

func (c *consumer) findsNothing() {
	c.on.t.Helper()
	found, err := c.Take(1)
	must(c.on.t, err)
	must(c.on.t, differs("messages ready", len(found), 0))
}

func (n *node) restart() {
	n.stop()
	n.start()
}

func TestAUnitsPutsAppearAtCommitBehindLaterOnes(t *testing.T) {
	c := start(t, 2, queueQ)
	for i, address := range []string{"Q@N0", "Q@N1"} {
		u, taker := c[0].Begin(), c[i].attach("Q", "")
		staged := c[0].stage(u, address, 10)
		taker.receives(c[0].put(address, 3, plain))
		taker.findsNothing()
		must(t, u.Commit())
		taker.receives(staged)
	}
	c.expect("Q", 0, 0)
}

func TestAUnitMovesMessagesFromAQueueToLocalAndRemoteOnes(t *testing.T) {
	c := start(t, 2, queueQ, "DEFINE QLOCAL(OUT)")
	n := c[0]
	n.put("Q", 5, plain)
	u := n.Begin()
	n.attach("Q", "").takeIn(u, 5)
	local, remote := n.stage(u, "OUT@N0", 2), n.stage(u, "OUT@N1", 3)
	must(t, differs("uncommitted", []int{n.status("Q").Uncommitted, n.status("OUT").Uncommitted}, []int{5, 2}))
	must(t, u.Commit())
	n.restart()
	c.expect("Q", 0, 0)
	c.expect("OUT", 2, 3)
	n.attach("OUT", "").receives(local)
	c[1].attach("OUT", "").receives(remote)
}

func TestAUnitPublishesToEverySubscriptionOrNone(t *testing.T) {
	c := start(t, 2)
	c[0].run("DEFINE QLOCAL(NEAR) ADDRESS(NEWS) ROUTING(MULTICAST)")
	c[1].run("DEFINE QLOCAL(FAR) ADDRESS(NEWS) ROUTING(MULTICAST)")
	c.settle()
	dropped, kept := c[0].Begin(), c[0].Begin()
	c[0].stage(dropped, "NEWS", 4)
	staged := c[0].stage(kept, "NEWS", 3)
	must(t, dropped.Rollback())
	must(t, kept.Commit())
	c.expect("NEAR", 3, 0)
	c.expect("FAR", 0, 3)
	c[0].attach("NEAR", "").receives(staged)
	c[1].attach("FAR", "").receives(staged)
}

func TestARollbackDropsPutsAndCountsAnAttemptOnGets(t *testing.T) {
	c := start(t, 2, "DEFINE QLOCAL(Q) BOTHRESH(2) BOQNAME(BAD)", "DEFINE QLOCAL(BAD)")
	n := c[0]
	sent, taker := n.put("Q", 3, plain), n.attach("Q", "")
	u := n.Begin()
	taker.takeIn(u, 3)
	n.stage(u, "Q@N0", 2)
	n.stage(u, "Q@N1", 2)
	must(t, u.Rollback())
	c.expect("Q", 3, 0)

	u = n.Begin()
	for _, d := range taker.takeUnsettled(3) {
		must(t, differs("attempts", d.Attempts, 1))
		must(t, taker.SettleIn(u, d.ID, qmgr.Accepted))
	}
	must(t, u.Rollback())
	c.expect("Q", 0, 0)
	n.attach("BAD", "").receives(sent)
}

func TestAUnitThatHasEndedTakesNoMoreWork(t *testing.T) {
	n := start(t, 1, queueQ)[0]
	u := n.Begin()
	n.stage(u, "Q", 1)
	must(t, u.Commit())
	if _, err := n.tryStage(u, "Q", 1); err == nil || u.Commit() == nil {
		t.Error("a put or a second commit succeeded after the commit")
	}
	must(t, u.Rollback())
	n.awaitDepth("Q", 1)
}

func TestMAXUMSGSBoundsPutsAndGetsTogether(t *testing.T) {
	n := start(t, 1, queueQ, "ALTER QMGR MAXUMSGS(5)")[0]
	sent, taker := n.put("Q", 3, plain), n.attach("Q", "")
	u := n.Begin()
	taker.takeIn(u, 2)
	staged, err := n.tryStage(u, "Q", 4)
	must(t, differs("refusal of a put", []int{len(staged), int(reason.Of(err))}, []int{3, int(reason.UnitTooLarge)}))
	last := taker.takeUnsettled(1)[0]
	must(t, differs("refusal of a get", reason.Of(taker.SettleIn(u, last.ID, qmgr.Accepted)), reason.UnitTooLarge))
	taker.Settle(last.ID, qmgr.Released)
	must(t, u.Commit())
	taker.receives(slices.Concat(sent[2:], staged))
}

func TestStagedPutsKeepTheirRoomAndTheirQueue(t *testing.T) {
	c := start(t, 2, "DEFINE QLOCAL(Q) MAXDEPTH(3)", "ALTER QLOCAL("+transmitQueue+") MAXDEPTH(2)")
	n, u := c[0], c[0].Begin()
	n.stage(u, "Q@N0", 3)
	n.stage(u, "Q@N1", 2)
	n.refuses("Q@N0", plain, reason.QueueFull)
	n.refuses("Q@N1", plain, reason.QueueFull)
	if code, _ := n.execute("DELETE QLOCAL(Q) PURGE"); code == 0 {
		t.Fatal("a queue was deleted under a unit of work")
	}
	must(t, u.Rollback())
	n.put("Q@N0", 3, plain)
	n.put("Q@N1", 2, plain)
	c.expect("Q", 3, 2)
}

func TestAUnitOutlivesItsConsumer(t *testing.T) {
	n := start(t, 1, queueQ)[0]
	sent := n.put("Q", 4, plain)
	committed, rolledBack, taker := n.Begin(), n.Begin(), n.attach("Q", "")
	taker.takeIn(committed, 2)
	taker.takeIn(rolledBack, 2)
	taker.close()
	next := n.attach("Q", "")
	next.findsNothing()
	must(t, committed.Commit())
	must(t, rolledBack.Rollback())
	next.receives(sent[2:])
	n.awaitDepth("Q", 0)
}

func TestAUnitThatIsOpenAtAStopLeavesNothing(t *testing.T) {
	c := start(t, 2, queueQ)
	n := c[0]
	sent, u := n.put("Q", 3, plain), n.Begin()
	n.attach("Q", "").takeIn(u, 3)
	n.stage(u, "Q@N0", 2)
	n.stage(u, "Q@N1", 2)
	must(t, n.Sync())
	n.restart()
	c.expect("Q", 3, 0)
	n.attach("Q", "").receives(sent)
}

func TestAUnitTooLargeForOneTransactionIsStoredWhole(t *testing.T) {
	const count = 9000
	n := start(t, 1, queueQ, "DEFINE QLOCAL(OUT)")[0]
	n.put("Q", 500, plain)
	u := n.Begin()
	n.attach("Q", "").takeIn(u, 500)
	staged := n.stage(u, "OUT", count)
	must(t, u.Commit())
	n.restart()
	must(t, differs("depths", []int{n.status("Q").Depth, n.status("OUT").Depth}, []int{0, count}))
	n.attach("OUT", "").receives(staged)
}

func TestUnboundPutsAreRoutedAgainAtCommit(t *testing.T) {
	for name, change := range map[string]string{
		"outranked": "ALTER QLOCAL(Q) CLWLRANK(0)",
		"disabled":  "ALTER QLOCAL(Q) PUT(DISABLED)",
		"deleted":   "DELETE QLOCAL(Q)",
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, 3)
			c[1].run("DEFINE QLOCAL(Q) CLWLRANK(2)")
			c[2].run("DEFINE QLOCAL(Q) CLWLRANK(1)")
			c.settle()
			// The lane is left ready to send at once.
			first := c[1].attach("Q", "")
			first.receives(c[0].put("Q", 1, plain))
			first.close()
			u := c[0].Begin()
			staged := c[0].stage(u, "Q", 20)
			c[1].run(change)
			c.settle()
			must(t, u.Commit())
			c.expect("Q", 0, 0, 20)
			c[2].attach("Q", "").receives(staged)
		})
	}
}

func TestHeldPutsFindAConsumerThatCameBeforeTheCommit(t *testing.T) {
	c := start(t, 2, onDemand)
	c[1].run(queueQ)
	c.settle()
	u := c[0].Begin()
	staged := c[0].stage(u, "Q", 5)
	taker := c[1].attach("Q", "")
	c.settle()
	must(t, u.Commit())
	taker.receives(staged)
}

func TestBoundPutsForAMemberThatLeftBeforeTheCommitAreDeadLettered(t *testing.T) {
	c := start(t, 2, queueQ)
	u := c[0].Begin()
	staged := c[0].stage(u, "Q@N1", 5)
	c[1].stop()
	c[0].run("RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(N1)")
	must(t, u.Commit())
	c[0].attach(deadQueue, "").receives(staged)
}
