package qmgr_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (n *node) withID(id string, p parcel) qmgr.Message {
	_, m := p.message(n.t)
	m.DuplicateID = []byte(id)
	return m
}

// startPut returns the put's refusal, or else where its outcome will come.
func (n *node) startPut(address string, m qmgr.Message) (<-chan error, error) {
	producer, err := n.OpenProducer(address)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	outcome := make(chan error, 1)
	return outcome, producer.Put(n.t.Context(), m, func(err error) { outcome <- err })
}

func (n *node) putMessage(address string, m qmgr.Message) error {
	outcome, err := n.startPut(address, m)
	if err != nil {
		return err
	}
	return <-outcome
}

func (n *node) putIDs(address string, ids ...string) {
	n.t.Helper()
	for _, id := range ids {
		must(n.t, n.putMessage(address, n.withID(id, plain)))
	}
}

// unitWith returns an open unit of work that has put a message with each id.
func (n *node) unitWith(address string, ids ...string) *qmgr.Unit {
	n.t.Helper()
	producer, err := n.OpenProducer(address)
	must(n.t, err)
	defer producer.Close()
	u := n.Begin()
	for _, id := range ids {
		must(n.t, producer.PutIn(n.t.Context(), u, n.withID(id, plain)))
	}
	return u
}

func TestAnIDOutlivesItsMessageAndARestart(t *testing.T) {
	c := start(t, 1, queueQ, "DEFINE QLOCAL(OTHER)")
	n, long := c[0], strings.Repeat("x", 1<<20)
	n.putIDs("Q", "a", "b", "a", long+"1", long+"2", long+"1", "", "")
	n.putIDs("OTHER", "a")
	c.expect("Q", 6)
	c.expect("OTHER", 1)
	n.expectDiscards(discards{"duplicate": 2})
	n.attach("Q", "").take(6)
	n.restart()
	n.putIDs("Q", "a", "b", long+"2", "c")
	c.expect("Q", 1)
	must(t, differs("ids", n.Status().DuplicateIDs, 6))
}

func TestTheWindowIsThatOfTheAddressWithinThatOfAll(t *testing.T) {
	c := start(t, 1, queueQ, "DEFINE QLOCAL(SHORT)", "DEFINE QLOCAL(OFF)", "DEFINE ADDRSET(SHORT) DUPWIN(2)", "DEFINE ADDRSET(OFF) DUPWIN(0)", "ALTER QMGR MAXDUPID(4)")
	n := c[0]
	n.putIDs("Q", "a")
	n.putIDs("OFF", "a", "a")
	n.putIDs("SHORT", "a", "b", "c", "d", "e", "d", "c")
	c.expect("OFF", 2)
	c.expect("SHORT", 6)
	n.putIDs("Q", "b", "a")
	c.expect("Q", 2)
	n.putIDs("Q", "c", "a")
	c.expect("Q", 4)
}

func TestARefusedPutLeavesNoIDAndADuplicateNeedsNoRoom(t *testing.T) {
	c := start(t, 1, "DEFINE QLOCAL(Q) MAXDEPTH(1)")
	n := c[0]
	n.putIDs("Q", "a", "a")
	must(t, differs("reason", reason.Of(n.putMessage("Q", n.withID("b", plain))), reason.QueueFull))
	n.run("ALTER QLOCAL(Q) MAXDEPTH(9) PUT(DISABLED)")
	n.putIDs("Q", "a")
	n.run("ALTER QLOCAL(Q) PUT(ENABLED)")
	n.putIDs("Q", "b")
	c.expect("Q", 2)
}

func TestMessageIDsCountWhereTheyAreAskedFor(t *testing.T) {
	c := start(t, 2)
	near, far := c[0], c[1]
	near.run("DEFINE QLOCAL(PLAIN)", "DEFINE QLOCAL(OWN) DUPMSGID(YES)", "DEFINE ADDRSET('SET.#') DUPMSGID(YES)",
		"DEFINE QLOCAL(SET.INHERITS)", "DEFINE QLOCAL(SET.DECLINES) DUPMSGID(NO)",
		"DEFINE QALIAS(TO.OWN) TARGET(OWN)", "DEFINE QALIAS(SET.ALIAS) TARGET(PLAIN)", "DEFINE QALIAS(TO.PLAIN) TARGET(PLAIN)",
		"DEFINE QREMOTE(SET.REMOTE) RNAME(FAR.PLAIN) RQMNAME(N1)", "DEFINE QREMOTE(TO.FAR) RNAME(FAR.OWN) RQMNAME(N1)",
		"DEFINE QLOCAL(NEAR.COPY) ADDRESS(NEWS) ROUTING(MULTICAST)", "DEFINE QLOCAL(SET.COPY) ADDRESS(SET.NEWS) ROUTING(MULTICAST)")
	far.run("DEFINE QLOCAL(FAR.PLAIN)", "DEFINE QLOCAL(FAR.OWN) DUPMSGID(YES)", "DEFINE QLOCAL(SET.FAR)",
		"DEFINE QLOCAL(FAR.LATER)", "DEFINE QLOCAL(FAR.COPY) ADDRESS(NEWS) ROUTING(MULTICAST) DUPMSGID(YES)")
	c.settle()
	far.run("DEFINE ADDRSET(FAR.LATER) DUPMSGID(YES)")
	c.settle()
	for address, asks := range map[string]bool{
		"PLAIN": false, "OWN": true, "OWN@N0": true, "OWN::OWN": true, "SET.INHERITS": true, "SET.DECLINES": false,
		"TO.OWN": true, "SET.ALIAS": true, "TO.PLAIN": false, "SET.REMOTE": true, "TO.FAR": true, "NEWS": true, "SET.NEWS": true,
		"FAR.PLAIN": false, "FAR.PLAIN@N1": false, "FAR.OWN": true, "FAR.OWN@N1": true, "SET.FAR": true, "SET.FAR@N1": true, "FAR.LATER": true,
	} {
		before := near.Status().DuplicateIDs
		for range 2 {
			_, m := plain.message(t)
			m.MessageID = []byte("ID:1")
			must(t, near.putMessage(address, m))
		}
		if added := near.Status().DuplicateIDs - before; (added == 1) != asks {
			t.Errorf("%s: two puts left %d ids", address, added)
		}
	}
	c.only(0).expect("OWN", 4)
	c.only(0).expect("NEAR.COPY", 1)
	// What comes over a channel is not checked again: these were put under three names.
	c.only(1).expect("FAR.OWN", 3)
	c.only(1).expect("FAR.COPY", 1)
	must(t, differs("ids on the receiver", far.Status().DuplicateIDs, 0))
}

func TestADuplicateIsCaughtWhereverItWouldBeRouted(t *testing.T) {
	c := start(t, 2, strict, queueQ)
	c[0].putIDs("Q", "a", "a", "b", "b", "a")
	c.expect("Q", 1, 1)
}

func TestAUnitWithADuplicateRollsBackWhole(t *testing.T) {
	c := start(t, 1, queueQ, "DEFINE QLOCAL(IN)")
	n := c[0]
	rollsBack := func(u *qmgr.Unit) {
		t.Helper()
		must(t, differs("reason", reason.Of(u.Commit()), reason.UnitRolledBack))
	}
	must(t, n.unitWith("Q", "a", "b").Rollback())
	must(t, n.unitWith("Q", "a", "b").Commit())
	n.restart()

	n.put("IN", 1, plain)
	repeated := n.unitWith("Q", "c", "b")
	n.attach("IN", "").takeIn(repeated, 1)
	rollsBack(repeated)
	rollsBack(n.unitWith("Q", "c", "c"))
	c.expect("Q", 2)
	c.expect("IN", 1)

	// An open unit keeps nobody out, and the first to commit wins.
	first, second, third := n.unitWith("Q", "c"), n.unitWith("Q", "c", "d"), n.unitWith("Q", "e")
	must(t, second.Commit())
	n.putIDs("Q", "d", "e")
	rollsBack(first)
	rollsBack(third)
	c.expect("Q", 5)
	must(t, differs("uncommitted", n.status("Q").Uncommitted, 0))
	n.expectDiscards(discards{"duplicate": 5})
}

func TestADuplicateIsAnsweredAsTheOriginalIs(t *testing.T) {
	for _, written := range []bool{false, true} {
		c := start(t, 1, queueQ)
		n, release := c[0], make(chan struct{})
		must(t, n.Sync())
		n.InterceptCommits(func(commit func() error) error {
			<-release
			if written {
				return errors.Join(commit(), errDiskBroke)
			}
			return errDiskBroke
		})
		original, err := n.startPut("Q", n.withID("a", plain))
		must(t, err)
		duplicate, err := n.startPut("Q", n.withID("a", plain))
		must(t, err)
		u := n.unitWith("Q", "a")
		close(release)
		for _, err := range []error{<-original, <-duplicate, u.Commit(), n.Close()} {
			if !errors.Is(err, errDiskBroke) {
				t.Fatalf("the commit failed, and the answer is %v", err)
			}
		}
		n.start()
		n.putIDs("Q", "a")
		c.expect("Q", 1)
	}
}

// A large body is stored in several commits, and the lock is released between them.
func TestPutsThatOverlapStoreOneMessage(t *testing.T) {
	c := start(t, 1, "ALTER QMGR MAXMSGL(9000000)", "DEFINE QLOCAL(Q) MAXMSGL(9000000)")
	n := c[0]
	var putting sync.WaitGroup
	for range 3 {
		m := n.withID("a", parcel{padding: 6 << 20})
		putting.Go(func() {
			if err := n.putMessage("Q", m); err != nil {
				t.Error(err)
			}
		})
	}
	putting.Wait()
	c.expect("Q", 1)
	must(t, differs("uncommitted", n.status("Q").Uncommitted, 0))
	n.expectDiscards(discards{"duplicate": 2})
}

func TestSendingAgainAfterAnyFailedCommitStoresEachOnce(t *testing.T) {
	c := start(t, 1, queueQ, "ALTER QMGR MAXMSGL(9000000)", "ALTER QLOCAL(Q) MAXMSGL(9000000)")
	n := c[0]
	for round, failed := 0, true; failed; round++ {
		work := func() error {
			id := fmt.Sprint(round, ".")
			return errors.Join(n.putMessage("Q", n.withID(id+"small", plain)), n.putMessage("Q", n.withID(id+"large", parcel{padding: 5<<20 + 1})),
				n.unitWith("Q", id+"first", id+"second").Commit())
		}
		must(t, n.Sync())
		left := round/2 + 1
		n.InterceptCommits(func(commit func() error) error {
			left--
			switch {
			case left != 0:
				return commit()
			case round%2 == 1:
				return errors.Join(commit(), errDiskBroke)
			}
			return errDiskBroke
		})
		failed = work() != nil
		n.InterceptCommits(nil)
		_ = n.Close() // it repeats the failure
		n.start()
		if err := work(); reason.Of(err) != reason.UnitRolledBack {
			must(t, err)
		}
		c.expect("Q", 4)
		n.run("CLEAR QLOCAL(Q)")
	}
}
