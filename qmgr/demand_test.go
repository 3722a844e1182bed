package qmgr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (n *node) receiverHas(attributes string) {
	n.t.Helper()
	n.run(fmt.Sprintf("ALTER CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) %s", n.Name(), attributes))
}

func TestRankIsAFence(t *testing.T) {
	// N1 outranks the others and has no consumer; N2 has one. The depths are of four puts on N0.
	var scenarios []scenario
	for name, before := range map[string][]int{
		"STRICT": {0, 4, 0}, "ON_DEMAND": {0, 0, 0}, "OFF": {4, 0, 0}, "OFF_WITH_REDISTRIBUTION": {4, 0, 0},
	} {
		for _, ranked := range []string{"QLOCAL(Q)", "CHANNEL(TO.N1) CHLTYPE(CLUSRCVR)"} {
			scenarios = append(scenarios, scenario{name + " " + ranked[:6], 3, with(modes[name], atOnce, queueQ), func(t *testing.T, c mesh) {
				c[1].run("ALTER " + ranked + " CLWLRANK(5)")
				c[2].attach("Q", "")
				c.settle()
				c[0].put("Q", 4, plain)
				eventually(t, func() error { return differs("Q", c.depths("Q"), before) })
				towardsN1 := c.only(0, 2, 1) // a channel's rank fences a probe too
				towardsN1.probe()
				must(t, differs("Q after a probe", c.depths("Q"), before))
				c[1].attach("Q", "")
				if name == "OFF" {
					towardsN1.expectToStay("Q", 4, 0, 0)
				} else {
					c.expect("Q", 0, 4, 0)
				}
			}})
		}
	}
	tell(t, scenarios)
}

func TestPriorityAndWeightChooseAmongDemand(t *testing.T) {
	// N3 has the highest priority but no consumer.
	var scenarios []scenario
	for name, want := range map[string]struct{ byWeight, thenByPriority []int }{
		"STRICT":                  {[]int{0, 0, 0, 40}, []int{0, 0, 0, 50}},
		"ON_DEMAND":               {[]int{0, 30, 10, 0}, []int{0, 30, 20, 0}},
		"OFF":                     {[]int{40, 0, 0, 0}, []int{50, 0, 0, 0}},
		"OFF_WITH_REDISTRIBUTION": {[]int{0, 30, 10, 0}, []int{0, 30, 20, 0}},
	} {
		scenarios = append(scenarios, scenario{name, 4, with(modes[name], atOnce, queueQ), func(_ *testing.T, c mesh) {
			c[1].receiverHas("CLWLWGHT(3)")
			c[2].receiverHas("CLWLWGHT(1)")
			c[3].receiverHas("CLWLPRTY(9)")
			c[1:3].attach("Q")
			c.settle()
			if name == "OFF_WITH_REDISTRIBUTION" {
				c[0].awaitConsumers(c[1], "Q", 1)
				c[0].awaitConsumers(c[2], "Q", 1)
			}
			c[0].put("Q", 40, plain)
			c.expect("Q", want.byWeight...)
			c[2].run("ALTER QLOCAL(Q) CLWLPRTY(1)")
			c.settle()
			c[0].put("Q", 10, plain)
			c.expect("Q", want.thenByPriority...)
		}})
	}
	tell(t, scenarios)
}

// hostedElsewhere defines Q on every member but N0.
func hostedElsewhere(c mesh) {
	c[1:].run(queueQ)
	c.settle()
}

func TestDemand(t *testing.T) {
	tell(t, []scenario{
		{"held messages go to the first consumer that matches", 3, with(onDemand), func(t *testing.T, c mesh) {
			hostedElsewhere(c)
			greens, reds, blues := c[0].put("Q", 1, green), c[0].put("Q", 5, red), c[0].put("Q", 4, blue)
			c[0].awaitDepth(transmitQueue, 10)
			c[2].attach("Q", isBlue).receives(blues)
			c[1].attach("Q", isRed).receives(reds)
			c[0].awaitDepth(transmitQueue, 1)
			c[0].run(queueQ)
			c[0].attach("Q", "").receives(greens)
			c.expect("Q", 0, 0, 0)
		}},
		{"held messages outlive a restart", 2, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			sent := c[0].put("Q", 10, red)
			c[0].stop()
			c[0].start()
			c[0].awaitDepth(transmitQueue, 10)
			c[1].attach("Q", isRed).receives(sent)
		}},
		{"a change of mode frees held messages", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			c[0].put("Q", 10, plain)
			c[0].run("DEFINE ADDRSET('Q') CLWLMODE(STRICT)")
			c.expect("Q", 0, 5, 5)
		}},
		{"an advertised ON_DEMAND applies where there is no instance", 3, nil, func(_ *testing.T, c mesh) {
			c[1:].run(queueQ + " CLWLMODE(ON_DEMAND)")
			c.settle()
			sent := c[0].put("Q", 10, plain)
			c[2].attach("Q", "").receives(sent)
		}},
		{"an advertised ON_DEMAND reaches consumers on hosts of another mode", 4, nil, func(_ *testing.T, c mesh) {
			c[1].run(queueQ + " CLWLMODE(ON_DEMAND)")
			c[2].run(queueQ)
			c.settle()
			sent := c[3].put("Q", 10, plain)
			c[2].attach("Q", "").receives(sent)
		}},
		{"an advertised ON_DEMAND reaches a queue by name, beside a STRICT one of its address", 3, nil, func(_ *testing.T, c mesh) {
			c[1].run(queueQ + " ADDRESS(A) CLWLMODE(ON_DEMAND)")
			c[2].run("DEFINE QLOCAL(OTHER) CLUSTER(C) ADDRESS(A)")
			c.settle()
			sent := c[2].put("Q", 10, plain)
			c[1].attach("Q", "").receives(sent)
		}},
		{"modes do not govern a named queue manager", 2, with(off, queueQ), func(_ *testing.T, c mesh) {
			c[0].put("Q@N1", 2, plain)
			c[0].run(onDemand)
			c[0].put("Q@N1", 2, plain)
			c.expect("Q", 0, 4)
		}},
		{"OFF refuses what it has no queue for", 2, with(off), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			c[1].attach("Q", "")
			c[0].refuses("Q", plain, reason.UnknownObject)
		}},
		{"CLWLUSEQ(LOCAL) on the queue favours a local consumer that matches", 2, with(onDemand, queueQ+" CLWLUSEQ(LOCAL)"), func(_ *testing.T, c mesh) {
			c[0].attach("Q", isRed)
			c[1].attach("Q", "")
			c.settle()
			c[0].put("Q", 6, red)
			c[0].put("Q", 4, blue)
			c.expect("Q", 6, 4)
		}},
		{"a group stays where it began", 3, with(onDemand, atOnce), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			first := c[1].attach("Q", "")
			c.settle()
			c[0].put("Q", 3, parcel{group: "g"})
			first.close()
			c[2].attach("Q", "")
			c[0].stop()
			c[0].start()
			c.settle()
			c[0].put("Q", 3, parcel{group: "g"})
			c[0].put("Q", 2, parcel{group: "other"})
			c.expectToStay("Q", 0, 6, 2)
		}},
		{"a selector leaves the rest in order", 1, with(queueQ), func(t *testing.T, c mesh) {
			reds := c[0].attach("Q", isRed)
			before, wanted, after := c[0].put("Q", 3, green), c[0].put("Q", 3, red), c[0].put("Q", 3, blue)
			c[0].open("Q", qmgr.ConsumerOptions{Browse: true, Selector: isBlue}).receives(after)
			other := c[0].attach("Q", isRed)
			other.takeUnsettled(2)
			reds.receives(wanted[2:])
			other.close()
			reds.receives(wanted[:2])
			c[0].attach("Q", "").receives(append(before, after...))
		}},
		{"a bad selector or filter is refused with its position", 1, with(queueQ), func(t *testing.T, c mesh) {
			_, err := c[0].OpenConsumer("Q", qmgr.ConsumerOptions{Selector: "color = = 1"})
			if reason.Of(err) != reason.BadSelector || !strings.Contains(err.Error(), "position 9") {
				t.Errorf("attach gave %v", err)
			}
			code, reply := c[0].execute("ALTER QLOCAL(Q) FILTER('color = = 1')")
			if code != int(reason.BadSelector) || !strings.Contains(strings.Join(strings.Fields(reply), " "), "position 9") {
				t.Errorf("ALTER gave %d: %s", code, reply)
			}
			c[0].put("Q", 1, plain)
		}},
	})
}
