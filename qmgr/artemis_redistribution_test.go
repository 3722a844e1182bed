package qmgr_test

import (
	"testing"
	"time"
)

func backlogFollowsAConsumer(_ *testing.T, c mesh) {
	local := c[0].attach("Q", "")
	sent := c[0].put("Q", 20, plain)
	local.close()
	far := c[1].attach("Q", "")
	c.expect("Q", 0, 20, 0)
	far.receives(sent)
}

func redGoesOnlyWhereItIsWanted(c mesh, leaving *consumer) {
	c.settle()
	c[0].put("Q", 20, red)
	c.expect("Q", 10, 0, 10)
	leaving.close()
	c.expect("Q", 0, 0, 20)
}

func qualifiedBacklogMoves(routing string) func(*testing.T, mesh) {
	return func(_ *testing.T, c mesh) {
		bound := " ADDRESS(T) ROUTING(" + routing + ")"
		c[0].run(queueQ+bound, "DEFINE QLOCAL(SIBLING)"+bound)
		sent := c[0].put("T::Q", 20, plain)
		c[1].run(queueQ + bound)
		far := c[1].attach("T::Q", "")
		c.expect("Q", 0, 20)
		c.expect("SIBLING", 0, 0)
		far.receives(sent)
	}
}

// holdsOneRed leaves N0 with a consumer that does not match, and one that holds a red message.
func holdsOneRed(c mesh) (*consumer, []uint64) {
	c[0].attach("Q", isBlue)
	holder := c[0].attach("Q", isRed)
	sent := c[0].put("Q", 1, red)
	holder.takeUnsettled(1)
	return holder, sent
}

func publishToTwoSubscriptions(c mesh) {
	c[0].run(subscription("Q0"))
	c[1].run(subscription("Q1"))
	c[1].attach("Q1", "")
	c.settle()
	c[0].put("T", 10, plain)
	c.expect("Q0", 10, 0)
	c[1].run(subscription("Q0"))
	c[1].attach("Q0", "")
	c.settle()
}

// These are the situations of Artemis's own cluster tests in which a message may move again.
func TestRedistributionAsInArtemis(t *testing.T) {
	tell(t, []scenario{
		{"18 a closed consumer's share is split", 3, with(onDemand, atOnce, queueQ), func(t *testing.T, c mesh) {
			consumers := c.attach("Q")
			c.settle()
			c[0].put("Q", 20, plain)
			c.expectInAnyOrder("Q", 6, 7, 7)
			before := c.depths("Q")
			consumers[1].takeUnsettled(before[1])
			consumers[1].close()
			eventually(t, func() error { d := c.depths("Q"); return differs("on N0 and N2", d[0]+d[2], 20) })
			if gain := c.depths("Q")[0] - before[0]; gain != before[1]/2 && gain != (before[1]+1)/2 {
				t.Errorf("%v became %v", before, c.depths("Q"))
			}
		}},
		{"19 STRICT does not redistribute", 3, with(strict, atOnce, queueQ), func(_ *testing.T, c mesh) {
			consumers := c.attach("Q")
			c[0].put("Q", 20, plain)
			c.expectInAnyOrder("Q", 6, 7, 7)
			before := c.depths("Q")
			consumers[1].close()
			c.expectToStay("Q", before...)
			c[1].attach("Q", "").take(before[1])
		}},
		{"20 a consumer attaches elsewhere, ON_DEMAND", 3, with(onDemand, atOnce, queueQ), backlogFollowsAConsumer},
		{"20 a consumer attaches elsewhere, OFF_WITH_REDISTRIBUTION", 3, with(offMoves, atOnce, queueQ), backlogFollowsAConsumer},
		{"21 nothing moves until the local consumer closes", 2, with(offMoves, atOnce, queueQ), func(_ *testing.T, c mesh) {
			consumers := c.attach("Q")
			c.settle()
			c[0].put("Q", 2, plain)
			c.expectToStay("Q", 2, 0)
			consumers[0].close()
			c.expect("Q", 0, 2)
		}},
		{"22 nothing moves before the delay", 3, with(onDemand, "ALTER QMGR REDISTDL(200)", queueQ), func(t *testing.T, c mesh) {
			local := c[0].attach("Q", "")
			sent := c[0].put("Q", 20, plain)
			local.close()
			began := time.Now()
			far := c[1].attach("Q", "")
			far.receives(sent[:1])
			notBefore(t, began, 200*time.Millisecond)
			far.receives(sent[1:])
		}},
		{"23 queue filters choose the taker", 3, with(onDemand, atOnce, queueQ+" FILTER('color = ''red''')"), func(_ *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(Q) FILTER('color = ''blue''')")
			redGoesOnlyWhereItIsWanted(c, c.attach("Q")[0])
		}},
		{"24 selectors choose the taker", 3, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			c[1].attach("Q", isBlue)
			c[2].attach("Q", isRed)
			redGoesOnlyWhereItIsWanted(c, c[0].attach("Q", isRed))
		}},
		{"25 grouped messages are stepped over", 2, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			far := c[1].attach("Q", "")
			c.settle()
			grouped := c[0].put("Q", 10, parcel{group: "g"})
			local := c[0].attach("Q", "")
			ungrouped := c[0].put("Q", 10, plain)
			c.expect("Q", 5, 15)
			far.receives(grouped[:5])
			far.close()
			c.expectToStay("Q", 10, 5)
			local.receivesInAnyOrder(ungrouped)
		}},
		{"26 one subscription of two moves", 2, with(onDemand, atOnce, subscription("Q0"), subscription("Q1")), func(_ *testing.T, c mesh) {
			consumers := c.attach("Q0")
			c.settle()
			sent := c[0].put("T", 10, plain)
			c.expect("Q0", 5, 5)
			c.expect("Q1", 10, 0)
			consumers[0].take(5)
			consumers[1].take(5)
			c[1].attach("Q1", "").receives(sent)
			c.expect("Q0", 0, 0)
		}},
		{"27 nothing moves between subscriptions", 3, with(onDemand, atOnce), func(_ *testing.T, c mesh) {
			own := c.ownQueues("OWN", "MULTICAST")
			consumers := c.attachEach(own)
			c.settle()
			sent := c[0].put("T", 100, plain)
			c.expectEach(own, 100)
			consumers[1].close()
			c.probe()
			c.expectEach(own, 100)
			c[1].attach(own[1], "").receives(sent)
		}},
		{"28 address::queue, anycast", 2, with(onDemand, atOnce), qualifiedBacklogMoves("ANYCAST")},
		{"28 address::queue, multicast", 2, with(onDemand, atOnce), qualifiedBacklogMoves("MULTICAST")},
		{"29 a subscription elsewhere gets its copy", 2, with(offMoves, atOnce), func(_ *testing.T, c mesh) {
			c[0].run(subscription("Q"))
			subscriber := c[0].attach("Q", "")
			c.settle()
			subscriber.receives(c[1].put("T", 10, plain))
		}},
		{"31 the matching consumer moves", 2, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			holder, sent := holdsOneRed(c)
			holder.close()
			c[1].attach("Q", isRed).receives(sent)
		}},
		// Artemis waits for one more consumer to attach.
		{"32 the matching consumer leaves for one that already waits", 2, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			holder, sent := holdsOneRed(c)
			far := c[1].attach("Q", isRed)
			c.settle()
			c.expectToStay("Q", 1, 0)
			holder.close()
			far.receives(sent)
		}},
		// Artemis gives Q1 its copies even under OFF.
		{"33 OFF keeps multicast at home", 2, with(off, atOnce), func(_ *testing.T, c mesh) {
			publishToTwoSubscriptions(c)
			c.expectToStay("Q0", 10, 0)
			c.expect("Q1", 0, 0)
		}},
		{"33 OFF_WITH_REDISTRIBUTION copies and moves", 2, with(offMoves, atOnce), func(_ *testing.T, c mesh) {
			publishToTwoSubscriptions(c)
			c.expect("Q0", 0, 10)
			c.expect("Q1", 0, 10)
		}},
	})
}

// notBefore allows for a queue manager that keeps time in whole milliseconds.
func notBefore(t *testing.T, began time.Time, delay time.Duration) {
	t.Helper()
	if waited := time.Since(began); waited < delay-time.Millisecond {
		t.Errorf("a message moved after %v, and the delay is %v", waited, delay)
	}
}
