package qmgr_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// scenario is a story told on a cluster of so many members, each of which has run the commands.
type scenario struct {
	name     string
	members  int
	commands []string
	story    func(t *testing.T, c mesh)
}

func tell(t *testing.T, scenarios []scenario) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.story(t, start(t, s.members, s.commands...))
		})
	}
}

func with(commands ...string) []string { return commands }

// subscription defines a multicast queue of the address T.
func subscription(name string) string {
	return "DEFINE QLOCAL(" + name + ") ADDRESS(T) ROUTING(MULTICAST)"
}

// ownQueues gives each member a queue of the address T that no other has, and returns their names.
func (c mesh) ownQueues(prefix, routing string) (names []string) {
	for i, n := range c {
		names = append(names, fmt.Sprint(prefix, i))
		n.run(fmt.Sprintf("DEFINE QLOCAL(%s) ADDRESS(T) ROUTING(%s)", names[i], routing))
	}
	return names
}

func (c mesh) attachEach(queues []string) (all []*consumer) {
	for i, n := range c {
		all = append(all, n.attach(queues[i], ""))
	}
	return all
}

func (c mesh) expectEach(queues []string, depth int) {
	c[0].t.Helper()
	for i, name := range queues {
		c.only(i).expect(name, depth)
	}
}

// bothEnds is Artemis's chain of five with a queue at each end. Siding is a full mesh, so there are no hops to count.
func bothEnds(c mesh) {
	c.only(0, 4).run(queueQ)
	c.only(0, 4).attach("Q")
	c.settle()
	c[0].put("Q", 10, plain)
	c.expect("Q", 5, 0, 0, 0, 5)
}

// These are the situations of Artemis's own cluster tests in which a message is routed once.
func TestRoutingAsInArtemis(t *testing.T) {
	tell(t, []scenario{
		{"01 consumers everywhere are served in rotation", 5, with(onDemand, queueQ), func(t *testing.T, c mesh) {
			consumers := c.attach("Q")
			c.settle()
			sent := c[0].put("Q", 10, plain)
			c.expect("Q", 2, 2, 2, 2, 2)
			for _, consumer := range consumers {
				first := serialsOf(t, consumer.take(1))[0]
				for i := range 5 {
					if sent[i] == first {
						consumer.receives(sent[i+5 : i+6])
					}
				}
			}
			c.expect("Q", 0, 0, 0, 0, 0)
		}},
		{"02 a thousand split exactly", 5, with(onDemand, queueQ), func(_ *testing.T, c mesh) {
			c.attach("Q")
			c.settle()
			c[0].put("Q", 1000, plain)
			c.expect("Q", 200, 200, 200, 200, 200)
		}},
		{"03 each shared subscription rotates", 5, with(onDemand, subscription("A"), subscription("B"), subscription("D")), func(_ *testing.T, c mesh) {
			for name := range strings.SplitSeq("ABD", "") {
				c.attach(name)
			}
			c.settle()
			c[0].put("T", 10, plain)
			for name := range strings.SplitSeq("ABD", "") {
				c.expect(name, 2, 2, 2, 2, 2)
			}
		}},
		{"04 fifteen subscriptions each get all", 5, with(onDemand), func(_ *testing.T, c mesh) {
			sets := [][]string{c.ownQueues("A", "MULTICAST"), c.ownQueues("B", "MULTICAST"), c.ownQueues("D", "MULTICAST")}
			for _, queues := range sets {
				c.attachEach(queues)
			}
			c.settle()
			c[0].put("T", 10, plain)
			for _, queues := range sets {
				c.expectEach(queues, 10)
			}
		}},
		{"05 own and shared subscriptions mix", 5, with(onDemand, subscription("ALL")), func(_ *testing.T, c mesh) {
			own := c.ownQueues("OWN", "MULTICAST")
			c[2:].run(subscription("SOME"))
			c.attachEach(own)
			c.attach("ALL")
			c[2:].attach("SOME")
			c.settle()
			c[0].put("T", 10, plain)
			c.expectEach(own, 10)
			c.expect("ALL", 2, 2, 2, 2, 2)
			c[2:].expectInAnyOrder("SOME", 3, 3, 4)
		}},
		{"06 STRICT rotates with no consumers", 5, with(strict, queueQ), func(_ *testing.T, c mesh) {
			c[0].put("Q", 10, plain)
			c.attach("Q")
			c.expect("Q", 2, 2, 2, 2, 2)
		}},
		{"07 with no consumers messages stay local", 5, with(onDemand, queueQ), func(_ *testing.T, c mesh) {
			c[0].put("Q", 10, plain)
			c[1:].attach("Q")
			c.settle()
			c.expectToStay("Q", 10, 0, 0, 0, 0)
		}},
		{"08 the only consumer is local", 5, with(onDemand, queueQ), func(_ *testing.T, c mesh) {
			c[0].attach("Q", "")
			c[0].put("Q", 10, plain)
			c[1:].attach("Q")
			c.settle()
			c.expectToStay("Q", 10, 0, 0, 0, 0)
		}},
		{"09 STRICT with no local queue", 5, with(strict), func(_ *testing.T, c mesh) {
			c[1:].run(queueQ)
			c[1:].attach("Q")
			c.settle()
			c[0].put("Q", 10, plain)
			c[1:].expectInAnyOrder("Q", 2, 2, 3, 3)
		}},
		// Artemis forwards these copies at once.
		{"10 copies for idle subscriptions are held until consumers come", 5, with(onDemand), func(_ *testing.T, c mesh) {
			own := c.ownQueues("OWN", "MULTICAST")
			c.settle()
			c[0].put("T", 10, plain)
			c[0].awaitDepth(transmitQueue, 40)
			c.attachEach(own)
			c.expectEach(own, 10)
		}},
		{"11 OFF never forwards", 2, with(off, queueQ), func(_ *testing.T, c mesh) {
			c.attach("Q")
			c.settle()
			c[0].put("Q", 10, plain)
			c.expect("Q", 10, 0)
		}},
		{"12 anycast queues share whatever their names", 3, with(strict), func(_ *testing.T, c mesh) {
			own := c.ownQueues("OWN", "ANYCAST")
			c.settle()
			c[0].put("T", 30, plain)
			c.expectEach(own, 10)
		}},
		{"13 multicast queues each get a copy", 3, with(strict), func(_ *testing.T, c mesh) {
			own := c.ownQueues("OWN", "MULTICAST")
			c.settle()
			c[0].put("T", 30, plain)
			c.expectEach(own, 30)
		}},
		{"14 members in between need no queue", 5, with(onDemand), func(_ *testing.T, c mesh) { bothEnds(c) }},
		// In Artemis, max-hops would hide N4 from N0.
		{"15 no member is too far away", 5, with(onDemand), func(_ *testing.T, c mesh) {
			bothEnds(c)
			for _, n := range c[1:4] {
				n.stop()
			}
			c[0].put("Q", 10, plain)
			c.only(0, 4).expect("Q", 10, 10)
		}},
		{"16 the only queue is far away", 5, with(onDemand), func(_ *testing.T, c mesh) {
			c[4].run(queueQ)
			far := c[4].attach("Q", "")
			c.settle()
			far.receives(c[0].put("Q", 10, plain))
		}},
		{"17 a member in between restarts", 5, with(onDemand), func(_ *testing.T, c mesh) {
			bothEnds(c)
			c[2].stop()
			c[2].start()
			c[0].put("Q", 10, plain)
			c.expect("Q", 10, 0, 0, 0, 10)
		}},
		{"34 what expires behind stopped channels is kept", 3, with(strict, queueQ, "DEFINE QLOCAL(EXPIRED) CLUSTER(' ')", "ALTER QMGR EXPIRYQ(EXPIRED)"), func(_ *testing.T, c mesh) {
			// A stopped channel loses to the local instance, so the messages name their destinations.
			c[0].run("STOP CHANNEL(TO.N1)", "STOP CHANNEL(TO.N2)")
			var sent []uint64
			for address, count := range map[string]int{"Q": 334, "Q@N1": 333, "Q@N2": 333} {
				sent = append(sent, c[0].put(address, count, parcel{ttl: time.Nanosecond})...)
			}
			c[0].attach("EXPIRED", "").receivesInAnyOrder(sent)
			c.expect("Q", 0, 0, 0)
		}},
		// Artemis's test has the group on the producer's node; here any one may have it.
		{"35 a group goes to one instance", 3, with(onDemand, queueQ), func(_ *testing.T, c mesh) {
			c.attach("Q")
			c.settle()
			c[0].put("Q", 10, parcel{group: "g"})
			c.expectInAnyOrder("Q", 0, 0, 10)
		}},
		{"37 a forwarded message is unchanged", 2, with(onDemand, queueQ), func(t *testing.T, c mesh) {
			far := c[1].attach("Q", "")
			c.settle()
			producer, err := c[0].OpenProducer("Q")
			must(t, err)
			defer producer.Close()
			for range 10 {
				_, m := red.message(t)
				sent := string(m.Data)
				must(t, producer.Put(t.Context(), m, func(error) {}))
				must(t, differs("bytes", string(far.take(1)[0].Data), sent))
			}
		}},
	})
}
