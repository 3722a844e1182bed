package qmgr_test

import (
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

var brief = parcel{ttl: time.Millisecond}

// hostWithExpiryQueue gives a member the queue Q, whose expired messages go to LATE.
func (c mesh) hostWithExpiryQueue(member int) {
	c[member].run(queueQ, "DEFINE QLOCAL(LATE) CLUSTER(' ')", "DEFINE ADDRSET('Q') EXPIRYQ(LATE)")
	c.settle()
}

// awaitSweep returns once n has looked for expired messages on its lanes, later than the puts so far ran out.
func (n *node) awaitSweep() {
	n.t.Helper()
	n.run("DEFINE QLOCAL(SWEPT) CLUSTER(' ') REPLACE", "DEFINE QLOCAL(NOWHERE) CLUSTER(' ') USAGE(XMITQ) REPLACE", "DEFINE ADDRSET('MARK') EXPIRYQ(SWEPT) REPLACE")
	mark := n.put("MARK@NOWHERE", 1, brief)
	swept := n.attach("SWEPT", "")
	swept.receives(mark)
	swept.close()
}

// receivesExpired takes these messages from LATE, and checks that their notes name Q.
func (n *node) receivesExpired(sent []uint64) {
	n.t.Helper()
	late := n.attach("LATE", "").take(len(sent))
	must(n.t, differs("messages", serialsOf(n.t, late), sent))
	for _, d := range late {
		if d.Dead == nil || d.Dead.Reason != reason.Expired || d.Dead.Queue != "Q" || d.Dead.QueueManager != n.Name() || !d.Expiry.IsZero() {
			n.t.Fatalf("it expires at %v, and is dead as %+v", d.Expiry, d.Dead)
		}
	}
}

func TestWhatExpiresOnItsWayReachesItsDestinationsExpiryQueue(t *testing.T) {
	tell(t, []scenario{
		{"parked, also across a restart, and no consumer sees it", 2, with(strict), func(t *testing.T, c mesh) {
			c.hostWithExpiryQueue(1)
			c[0].run("STOP CHANNEL(TO.N1)")
			sent := c[0].put("Q", 10, brief)
			c[0].awaitSweep()
			c[0].stop()
			c[0].start()
			live := c[0].put("Q", 1, plain)
			worker := c[1].attach("Q", "")
			c[0].run("START CHANNEL(TO.N1)")
			worker.receives(live)
			c[1].receivesExpired(sent)
			c.expect("Q", 0, 0)
			must(t, differs("expired on Q", c[1].status("Q").Expired, 10))
		}},
		{"held for a consumer", 2, with(onDemand), func(_ *testing.T, c mesh) {
			c.hostWithExpiryQueue(1)
			c[1].receivesExpired(c[0].put("Q", 10, brief))
			c.expect("Q", 0, 0)
		}},
		{"held, where only one of the hosts has an EXPIRYQ", 3, with(onDemand), func(_ *testing.T, c mesh) {
			c[1].run(queueQ)
			c.hostWithExpiryQueue(2)
			c[2].receivesExpired(c[0].put("Q", 10, brief))
		}},
		{"for a queue that is not in the cluster", 2, with(strict), func(_ *testing.T, c mesh) {
			c.hostWithExpiryQueue(1)
			c[1].run("ALTER QLOCAL(Q) CLUSTER(' ')")
			c.settle()
			c[0].run("STOP CHANNEL(TO.N1)")
			sent := c[0].put("Q@N1", 10, brief)
			c[0].awaitSweep()
			c[0].run("START CHANNEL(TO.N1)")
			c[1].receivesExpired(sent)
		}},
		{"for a queue that has gone meanwhile", 2, with(strict, "ALTER QMGR DEADQ(' ')"), func(_ *testing.T, c mesh) {
			c.hostWithExpiryQueue(1)
			c[0].run("STOP CHANNEL(TO.N1)")
			sent := c[0].put("Q", 10, brief)
			c[0].awaitSweep()
			c[1].run("DELETE QLOCAL(Q)")
			c[0].run("START CHANNEL(TO.N1)")
			c[1].receivesExpired(sent)
		}},
	})
}

func TestWhatExpiresOnItsWayDoesNotWaitInVain(t *testing.T) {
	tell(t, []scenario{
		{"its destination has no EXPIRYQ", 2, with(strict), func(_ *testing.T, c mesh) {
			c[1].run(queueQ)
			c.settle()
			c[1].stop()
			c[0].put("Q", 10, brief)
			c[0].awaitDepth(transmitQueue, 0)
			c[0].expectDiscards(discards{"expired": 10})
		}},
		{"its destination refuses it", 2, with(strict, "ALTER QMGR DEADQ(' ')"), func(_ *testing.T, c mesh) {
			c[0].run("STOP CHANNEL(TO.N1)")
			c[0].put("SYSTEM.DEFAULT.LOCAL.QUEUE@N1", 3, brief)
			c[0].awaitSweep()
			c[0].run("START CHANNEL(TO.N1)")
			c[0].awaitDepth(transmitQueue, 0)
			c[0].expectDiscards(discards{"expired": 3})
		}},
		{"its destination is removed", 2, with(strict, "ALTER QMGR DEADQ(' ')"), func(_ *testing.T, c mesh) {
			c.hostWithExpiryQueue(1)
			c[1].stop()
			c[0].put("Q", 10, brief)
			c[0].awaitSweep()
			c[0].run("RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(N1) QUEUES(YES)")
			c[0].awaitDepth(transmitQueue, 0)
			c[0].expectDiscards(discards{"expired": 10})
		}},
	})
}

func TestADeadLetterDoesNotExpire(t *testing.T) {
	mortal := parcel{ttl: time.Hour}
	expectImmortal := func(n *node, queue string) {
		n.t.Helper()
		if d := n.attach(queue, "").take(1)[0]; !d.Expiry.IsZero() {
			n.t.Errorf("the message on %s expires at %v", queue, d.Expiry)
		}
	}
	settle := func(n *node, outcome qmgr.Outcome) {
		n.put("Q", 1, mortal)
		worker := n.attach("Q", "")
		worker.Settle(worker.takeUnsettled(1)[0].ID, outcome)
		worker.close()
	}
	tell(t, []scenario{
		{"rejected", 1, with(queueQ), func(_ *testing.T, c mesh) {
			settle(c[0], qmgr.Rejected)
			expectImmortal(c[0], deadQueue)
		}},
		{"backed out", 1, with(queueQ+" BOTHRESH(1) BOQNAME(POISON)", "DEFINE QLOCAL(POISON)"), func(_ *testing.T, c mesh) {
			settle(c[0], qmgr.Failed)
			expectImmortal(c[0], "POISON")
		}},
		{"refused on arrival", 2, with(strict), func(_ *testing.T, c mesh) {
			c[0].put("MISSING@N1", 1, mortal)
			expectImmortal(c[1], deadQueue)
		}},
		{"bound to a member that is removed", 2, with(strict), func(_ *testing.T, c mesh) {
			c[1].stop()
			c[0].put("Q@N1", 1, mortal)
			c[0].run("RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(N1) QUEUES(YES)")
			expectImmortal(c[0], deadQueue)
		}},
		{"nor once it is replayed", 1, with(queueQ), func(_ *testing.T, c mesh) {
			settle(c[0], qmgr.Rejected)
			c[0].run("REPLAY QLOCAL(" + deadQueue + ")")
			expectImmortal(c[0], "Q")
		}},
	})
}
