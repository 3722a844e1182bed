package qmgr_test

import (
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// room is how many redistributed messages a taker keeps ready.
const room = 4096

func TestRedistributionFollowsAState(t *testing.T) {
	// The queues are named differently from their address, and from each other.
	here, there := "DEFINE QLOCAL(HERE) ADDRESS(T)", "DEFINE QLOCAL(THERE) ADDRESS(T)"
	backlog := func(c mesh) (*consumer, []uint64) {
		c[0].run(here)
		sent := c[0].put("T", 10, red)
		c[1].run(there)
		far := c[1].attach("THERE", "")
		c.settle()
		return far, sent
	}
	tell(t, []scenario{
		{"a queue is defined and consumed elsewhere", 2, with(onDemand, atOnce), func(t *testing.T, c mesh) {
			far, sent := backlog(c)
			far.receives(sent)
			eventually(t, func() error {
				return differs("moved out and in", []uint64{c[0].status("HERE").MovedOut, c[1].status("THERE").MovedIn}, []uint64{10, 10})
			})
		}},
		{"the queue manager starts", 2, with(offMoves, atOnce), func(_ *testing.T, c mesh) {
			c[0].run(here)
			sent := c[0].put("T", 10, red)
			c[1].run(there)
			c.settle()
			c[0].stop()
			far := c[1].attach("THERE", isRed)
			c[0].start()
			far.receives(sent)
		}},
		{"the last local consumer closes", 2, with(offMoves, atOnce), func(_ *testing.T, c mesh) {
			c[0].run(here)
			local := c[0].attach("T", "")
			c[1].run(there)
			far := c[1].attach("T", "")
			sent := c[0].put("T", 10, red)
			c.expectToStay("HERE", 10, 0)
			local.close()
			far.receives(sent)
		}},
		{"REDISTDL is set", 2, with(onDemand), func(_ *testing.T, c mesh) {
			far, sent := backlog(c)
			c.expectToStay("HERE", 10, 0)
			c[0].run("DEFINE ADDRSET('#') REDISTDL(0)")
			far.receives(sent)
		}},
		{"the mode changes", 2, with(off, atOnce), func(_ *testing.T, c mesh) {
			far, sent := backlog(c)
			c.expectToStay("HERE", 10, 0)
			c[0].run("ALTER QLOCAL(HERE) CLWLMODE(ON_DEMAND)")
			far.receives(sent)
		}},
		{"the delay is shortened", 2, with(onDemand, "ALTER QMGR REDISTDL(3600000)"), func(_ *testing.T, c mesh) {
			far, sent := backlog(c)
			c.expectToStay("HERE", 10, 0)
			c[0].run(atOnce)
			far.receives(sent)
		}},
	})
}

func TestRedistributionDelay(t *testing.T) {
	const delay = 500 * time.Millisecond
	commands := with(offMoves, "ALTER QMGR REDISTDL(500)", queueQ)
	tell(t, []scenario{
		{"churn does not restart it", 3, commands, func(t *testing.T, c mesh) {
			c[1].attach("Q", isRed)
			c[0].put("Q", 10, red)
			eventually(t, func() error {
				for _, n := range c {
					n.attach("Q", isBlue).close()
				}
				return differs("Q", c.depths("Q"), []int{0, 10, 0})
			})
		}},
		{"a taker that comes and goes does not restart it", 2, commands, func(t *testing.T, c mesh) {
			c[0].put("Q", 10, red)
			eventually(t, func() error {
				far := c[1].attach("Q", isRed)
				c[0].awaitConsumers(c[1], "Q", 1)
				far.close()
				c[0].awaitConsumers(c[1], "Q", 0)
				return differs("Q", c.depths("Q"), []int{0, 10})
			})
		}},
		{"a matching local consumer cancels it", 2, commands, func(t *testing.T, c mesh) {
			// The blue message is a clock: it waits out a whole delay that began no earlier than the red one's.
			far := c[1].attach("Q", "")
			c[0].awaitConsumers(c[1], "Q", 1)
			began := time.Now()
			reds := c[0].put("Q", 1, red)
			local := c[0].attach("Q", isRed)
			if time.Since(began) >= delay {
				t.Skip("the machine is too busy to attach within the delay")
			}
			far.receives(c[0].put("Q", 1, blue))
			c.expect("Q", 1, 0)
			began = time.Now()
			local.close()
			far.receives(reds)
			notBefore(t, began, delay)
		}},
	})
}

func TestRedistributionIsPaced(t *testing.T) {
	tell(t, []scenario{
		{"a later taker gets its share", 3, with(offMoves, atOnce, queueQ), func(t *testing.T, c mesh) {
			const total = 3 * room
			sent := c[0].put("Q", total, plain)
			first := c[1].attach("Q", "")
			eventually(t, func() error { return differs("half full", c[1].status("Q").Depth >= room/2, true) })
			c.probe()
			eventually(t, c.nothingInTransit)
			kept := c[1].status("Q").Depth
			if kept > room*5/4 {
				t.Fatalf("a taker that takes nothing was given %d", kept)
			}
			c[2].attach("Q", "").receivesInAnyOrder(sent[kept:])
			first.receives(sent[:kept])
			c.expect("Q", 0, 0, 0)
		}},
		{"a full taker is given more as it takes", 2, with(offMoves, atOnce, queueQ), func(_ *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(Q) MAXDEPTH(5)")
			sent := c[0].put("Q", 30, plain)
			far := c[1].attach("Q", "")
			c.expectToStay("Q", 25, 5)
			for i := range sent {
				far.receives(sent[i : i+1])
			}
			c.expect(deadQueue, 0, 0)
		}},
		{"a full queue holds up no other", 2, with(offMoves, atOnce, queueQ, "DEFINE QLOCAL(FULL)"), func(_ *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(FULL) MAXDEPTH(1)")
			c[1].attach("FULL", "")
			c[0].put("FULL", 100, plain)
			c[1].attach("Q", "").receives(c[0].put("Q", 100, plain))
			c.expect("FULL", 99, 1)
		}},
		{"a move that is refused returns, and is never dead-lettered", 3, with(offMoves, atOnce, queueQ), func(t *testing.T, c mesh) {
			// Two holders race for the same room, and a receiver that does not retry refuses the loser's.
			c[2].receiverHas("MRRTY(0)")
			c[2].run("ALTER QLOCAL(Q) MAXDEPTH(10)")
			sent := append(c[0].put("Q", 30, plain), c[1].put("Q", 30, plain)...)
			c.settle()
			far := c[2].attach("Q", "")
			eventually(t, func() error {
				d := c.depths("Q")
				return differs("at home and moved", []int{d[0] + d[1], d[2]}, []int{50, 10})
			})
			c[2].run("ALTER QLOCAL(Q) MAXDEPTH(100)")
			far.receivesInAnyOrder(sent)
			c.expect(deadQueue, 0, 0, 0)
		}},
		{"what is too big for the taker stays, and blocks nothing", 2, with(offMoves, atOnce, queueQ), func(_ *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(Q) MAXMSGL(1000)")
			big, small := c[0].put("Q", 1, parcel{padding: 2000}), c[0].put("Q", 5, plain)
			far := c[1].attach("Q", "")
			far.receives(small)
			c.expect("Q", 1, 0)
			c.expect(deadQueue, 0, 0)
			c[1].run("ALTER QLOCAL(Q) MAXMSGL(4000)")
			far.receives(big)
		}},
		{"a move keeps the count of attempts", 2, with(offMoves, atOnce, queueQ), func(t *testing.T, c mesh) {
			local := c[0].attach("Q", "")
			c[0].put("Q", 1, plain)
			local.Settle(local.takeUnsettled(1)[0].ID, qmgr.Failed)
			local.close()
			must(t, differs("attempts", c[1].attach("Q", "").take(1)[0].Attempts, 1))
		}},
	})
}
