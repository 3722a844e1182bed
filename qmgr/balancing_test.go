package qmgr_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// These are ways in which other brokers have stranded, lost or doubled messages.
func TestKnownBalancingFailures(t *testing.T) {
	tell(t, []scenario{
		{"a selector does not starve", 2, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			c[0].attach("Q", isRed)
			leaving := c[0].attach("Q", isBlue)
			c[0].put("Q", 1, green)
			sent := c[0].put("Q", 10, blue)
			leaving.takeUnsettled(10)
			far := c[1].attach("Q", isBlue)
			c.settle()
			leaving.close()
			far.receives(sent)
			c.expect("Q", 1, 0)
		}},
		{"what nobody wants blocks nothing behind it", 2, with(offMoves, atOnce, queueQ), func(_ *testing.T, c mesh) {
			far := c[1].attach("Q", isBlue)
			unwanted := c[0].put("Q", 5000, green)
			far.receives(c[0].put("Q", 10, blue))
			c.expect("Q", 5000, 0)
			c[1].attach("Q", "").receives(unwanted)
		}},
		{"a catch-all consumer counts beside a selective one", 2, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			backlog := c[0].put("Q", 5, green)
			selective, catchAll := c[1].attach("Q", isRed), c[1].attach("Q", "")
			c[0].awaitConsumers(c[1], "Q", 2)
			catchAll.receives(backlog)
			c[0].run("ALTER QMGR REDISTDL(NEVER)")
			selective.receives(c[0].put("Q", 5, red))
			catchAll.receives(c[0].put("Q", 5, green))
		}},
		{"a move does not leak into a sibling subscription", 3, with(onDemand, atOnce, subscription("MOVES")), func(_ *testing.T, c mesh) {
			c[1].run(subscription("SIBLING"))
			c[1].attach("SIBLING", "")
			c.settle()
			sent := c[0].put("T", 10, plain)
			c[1].attach("MOVES", "").receives(sent)
			c.expectToStay("SIBLING", 0, 10, 0)
		}},
		{"an edited filter reaches the others", 2, with(onDemand), func(_ *testing.T, c mesh) {
			c[0].run(subscription("ALL"))
			c[1].run(subscription("Q") + " FILTER('color = ''red''')")
			far := c[1].attach("Q", "")
			c.settle()
			far.receives(c[0].put("T", 1, red))
			c[1].run("ALTER QLOCAL(Q) FILTER('color = ''blue''')")
			c.settle()
			c[0].put("T", 3, red)
			far.receives(c[0].put("T", 2, blue))
			c.expect("Q", 0, 0)
		}},
		{"what expires while parked follows its destination's settings", 2, with(strict), func(t *testing.T, c mesh) {
			c[1].run(queueQ+" ADDRESS(ORDERS.EU)", "DEFINE QLOCAL(OTHER)")
			c[0].run("DEFINE QLOCAL(LATE)", "DEFINE QLOCAL(LATE.ORDERS)", "ALTER QMGR EXPIRYQ(LATE)", "DEFINE ADDRSET('ORDERS.#') EXPIRYQ(LATE.ORDERS)")
			c.settle()
			c[1].stop()
			brief := parcel{ttl: 50 * time.Millisecond}
			orders, others := c[0].put("ORDERS.EU", 3, brief), c[0].put("OTHER", 2, brief)
			c[0].attach("LATE.ORDERS", "").receivesInAnyOrder(orders)
			c[0].attach("LATE", "").receivesInAnyOrder(others)
			must(t, c[:1].nothingInTransit())
		}},
		{"a stopped peer is not fed", 2, with(onDemand, atOnce, queueQ), func(_ *testing.T, c mesh) {
			c[1].attach("Q", "")
			c.settle()
			c[1].stop()
			c[0].awaitConsumers(c[1], "Q", -1)
			sent := c[0].put("Q", 10, plain)
			c[:1].expect("Q", 10)
			c[0].attach("Q", "").receives(sent)
		}},
		{"a silent peer is not fed", 2, with(offMoves, atOnce, "ALTER QMGR PEERTMO(2)"), silentPeerIsNotFed},
		{"consumer counts do not drift", 3, with(onDemand, queueQ), consumerCountsDoNotDrift},
	})
}

func silentPeerIsNotFed(t *testing.T, c mesh) {
	holder, taker := c[0], c[1]
	link := taker.behindRelay(holder)
	// Only a new connection goes through the relay.
	taker.stop()
	taker.start()
	c.run(queueQ)
	far := taker.attach("Q", "")
	holder.awaitConsumers(taker, "Q", 1)

	link.cut.Store(true)
	early := holder.put("Q", 3000, parcel{padding: 1024})
	holder.awaitConsumers(taker, "Q", -1)
	late := holder.put("Q", 10, red)
	eventually(t, func() error {
		inDoubt := 0
		for _, channel := range holder.Channels() {
			inDoubt += channel.InDoubt
		}
		return differs("on the queue or in doubt", holder.status("Q").Depth+inDoubt, len(early)+len(late))
	})
	holder.attach("Q", isRed).receives(late)

	link.cut.Store(false)
	far.receivesInAnyOrder(early)
	c.expect("Q", 0, 0)
	c.expect(deadQueue, 0, 0)
}

func consumerCountsDoNotDrift(t *testing.T, c mesh) {
	for i := range 1000 {
		n := c[i%3]
		n.attach("Q", fmt.Sprint("n = ", i%7))
		if len(n.consumers) > 1+i%3 {
			n.consumers[i%2].close()
		}
		if i%50 == 0 {
			channel := "CHANNEL(TO." + c[(i+1)%3].Name() + ")"
			n.run("STOP "+channel+" MODE(FORCE)", "START "+channel)
		}
	}
	c.settle()
	for _, viewer := range c {
		for i, host := range c {
			must(t, differs("consumers", viewer.instancesOn(host)["Q"].consumers, 1+i))
		}
	}
}

func TestPutsAreDeliveredOrRefusedWhenTheQueueIsDeleted(t *testing.T) {
	var scenarios []scenario
	for name, mode := range modes {
		scenarios = append(scenarios, scenario{name, 2, with(mode, atOnce, queueQ+" ADDRESS(T)"), func(t *testing.T, c mesh) {
			far := c[1].attach("Q", "")
			c.settle()
			producer, err := c[0].OpenProducer("T")
			must(t, err)
			defer producer.Close()
			// A queue manager may also keep its word by refusing to delete what is open.
			code, reply := c[0].execute("DELETE QLOCAL(Q)")
			if code != 0 && code != int(reason.InUse) {
				t.Fatal(reply)
			}
			sent, refusal := c[0].send(producer, 10, plain)
			if code == 0 && (mode == off || mode == offMoves) {
				must(t, differs("reason", reason.Of(refusal), reason.UnknownObject))
			} else {
				must(t, refusal)
			}
			eventually(t, func() error {
				depths := c.depths("Q")
				return differs("delivered", depths[0]+depths[1], len(sent))
			})
			if code == 0 {
				far.receives(sent)
			}
		}})
	}
	tell(t, scenarios)
}

func TestSubscriptionsWorkForEachStartOrder(t *testing.T) {
	var scenarios []scenario
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		scenarios = append(scenarios, scenario{fmt.Sprint(order), 3, with(onDemand), func(t *testing.T, c mesh) {
			for _, n := range c {
				n.stop()
			}
			var subscribers []*consumer
			for _, n := range c.only(order...) {
				n.start()
				n.run(subscription("FOR." + n.Name()))
				subscribers = append(subscribers, n.attach("FOR."+n.Name(), ""))
			}
			c.settle()
			var sent []uint64
			for _, n := range c {
				sent = slices.Concat(sent, n.put("T", 2, plain))
			}
			for _, subscriber := range subscribers {
				subscriber.receivesInAnyOrder(sent)
			}
			eventually(t, c.nothingInTransit)
		}})
	}
	tell(t, scenarios)
}

func TestBrowsersAreNotDemand(t *testing.T) {
	t.Parallel()
	c := start(t, 2, onDemand, atOnce, queueQ)
	c[0].open("Q", qmgr.ConsumerOptions{Browse: true})
	c[1].open("Q", qmgr.ConsumerOptions{Browse: true})
	c.settle()
	sent := c[0].put("Q", 4, plain)
	c.expectToStay("Q", 4, 0)
	c[1].attach("Q", "").receives(sent)
}
