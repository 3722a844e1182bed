package qmgr_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func TestAddresses(t *testing.T) {
	tell(t, []scenario{
		{"a full subscription refuses the whole put", 2, with(strict), func(_ *testing.T, c mesh) {
			c[0].run(subscription("A"), subscription("FULL")+" MAXDEPTH(1)", subscription("Z"))
			c[1].run(subscription("FAR"))
			c.settle()
			c[0].put("T", 1, plain)
			c[0].refuses("T", plain, reason.QueueFull)
			c[0].stop()
			c[0].start()
			for _, name := range []string{"A", "FULL", "Z"} {
				c.expect(name, 1, 0)
			}
			c.expect("FAR", 0, 1)
		}},
		{"copies are independent, also across a restart", 1, with(subscription("A"), subscription("B")), func(_ *testing.T, c mesh) {
			sent := c[0].put("T", 3, parcel{padding: 100 << 10})
			first := c[0].attach("A", "")
			first.receives(sent)
			first.close()
			c[0].stop()
			c[0].start()
			c.expect("A", 0)
			c[0].attach("B", "").receives(sent)
		}},
		{"anycast and multicast share an address", 1, with(strict, subscription("COPY"), "DEFINE QLOCAL(A) ADDRESS(T)", "DEFINE QLOCAL(B) ADDRESS(T)"), func(_ *testing.T, c mesh) {
			c[0].put("T", 4, plain)
			c[0].put("T::A", 10, plain)
			c[0].put("COPY", 100, plain)
			c.expect("A", 12)
			c.expect("B", 2)
			c.expect("COPY", 104)
			c[0].refuses("OTHER::A", plain, reason.UnknownObject)
		}},
		{"an anycast put that no filter fits is refused", 1, with(queueQ + " FILTER('color = ''red''')"), func(_ *testing.T, c mesh) {
			c[0].put("Q", 1, red)
			c[0].refuses("Q", blue, reason.UnknownObject)
			c.expect("Q", 1)
		}},
		{"an expired message goes to EXPIRYQ, or nowhere", 1, with(queueQ, "DEFINE QLOCAL(OTHER)", "DEFINE QLOCAL(LATE)", "DEFINE ADDRSET('Q') EXPIRYQ(LATE)"), func(t *testing.T, c mesh) {
			brief := parcel{ttl: time.Millisecond}
			c[0].put("OTHER", 1, brief)
			sent := c[0].put("Q", 1, brief)
			late := c[0].attach("LATE", "").take(1)
			must(t, differs("messages", serialsOf(t, late), sent))
			if dead := late[0].Dead; dead == nil || dead.Reason != reason.Expired || dead.Queue != "Q" || !late[0].Expiry.IsZero() {
				t.Errorf("it expires at %v, and is dead as %+v", late[0].Expiry, dead)
			}
			for _, name := range []string{"Q", "OTHER", "LATE", deadQueue} {
				c.expect(name, 0)
			}
		}},
		{"the most specific pattern wins", 1, with("DEFINE QLOCAL(Q) ADDRESS(A.B.C)"), mostSpecificPatternWins},
		{"each field has its own most specific pattern", 1, with("DEFINE QLOCAL(A.B)", "DEFINE QLOCAL(POISON)"), func(_ *testing.T, c mesh) {
			c[0].run("DEFINE ADDRSET('#') BOTHRESH(2) DEADQ("+deadQueue+")", "DEFINE ADDRSET('A.*') DEADQ(POISON)")
			c[0].put("A.B", 1, plain)
			failing := c[0].attach("A.B", "")
			for range 2 {
				failing.Settle(failing.takeUnsettled(1)[0].ID, qmgr.Failed)
			}
			c.expect("POISON", 1)
		}},
		{"AUTOCRT defines a clustered queue on first use", 2, with(onDemand, atOnce, "DEFINE ADDRSET('AUTO.#') AUTOCRT(YES)", "DEFINE ADDRSET('AUTO.NOT') AUTOCRT(NO)"), func(_ *testing.T, c mesh) {
			c[0].refuses("OTHER", plain, reason.UnknownObject)
			c[0].refuses("AUTO.NOT", plain, reason.UnknownObject)
			sent := c[0].put("AUTO.Q", 5, plain)
			c[0].stop()
			c[0].start()
			c[1].attach("AUTO.Q", "").receives(sent)
		}},
		{"AUTOCRT leaves a multicast address alone", 2, with(strict, "DEFINE ADDRSET('#') AUTOCRT(YES)"), func(t *testing.T, c mesh) {
			c[1].run(subscription("Q"))
			c.settle()
			c[0].put("T", 1, plain)
			c.expect("Q", 0, 1)
			if _, defined := c[0].QueueStatus("T"); defined {
				t.Error("a queue named T was defined")
			}
		}},
	})
}

// mostSpecificPatternWins gives each pattern a dead-letter queue of its own, and deletes the winner each time.
func mostSpecificPatternWins(_ *testing.T, c mesh) {
	patterns := []string{"A.B.C", "A.B.*", "A.*.C", "*.B.C", "A.B.C.#", "A.B.#", "A.#", "#"}
	for i, pattern := range append(patterns, "A.*", "A.B.C.*", "A.B") {
		c[0].run(fmt.Sprintf("DEFINE QLOCAL(DEAD%d)", i), fmt.Sprintf("DEFINE ADDRSET('%s') DEADQ(DEAD%d)", pattern, i))
	}
	rejecting := c[0].attach("Q", "")
	reject := func(landsOn string) {
		c[0].put("Q", 1, plain)
		rejecting.Settle(rejecting.takeUnsettled(1)[0].ID, qmgr.Rejected)
		c.expect(landsOn, 1)
	}
	for i, pattern := range patterns {
		reject(fmt.Sprint("DEAD", i))
		c[0].run("DELETE ADDRSET('" + pattern + "')")
	}
	reject(deadQueue)
}
