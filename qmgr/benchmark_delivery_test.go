//go:build unix

package qmgr_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// flowing is how many messages each of deliveryCases measures, beside the backlog that it sets up.
const flowing = 30_000

// deliveryCases each have a backlog, or a number of groups or keys, of the size given.
var deliveryCases = []scaledCase{
	{"behind-a-busy-owner", 10_000, func(b *testing.B, depth int) time.Duration {
		n := alone(b)
		n.put("Q", depth, parcel{group: "busy"})
		n.attach("Q", "").takeUnsettled(1)
		return n.cpuOfFlow(n.attach("Q", ""), func(i int) parcel { return parcel{group: fmt.Sprint(i % 100)} })
	}},
	{"many-groups", 10_000, func(b *testing.B, groups int) time.Duration {
		n := alone(b)
		n.putEach(groups, func(i int) parcel { return parcel{group: fmt.Sprint("held", i)} })
		n.attach("Q", "").takeUnsettled(groups)
		return n.cpuOfFlow(n.attach("Q", ""), func(i int) parcel { return parcel{group: fmt.Sprint(i)} })
	}},
	{"redelivery", 10_000, func(b *testing.B, depth int) time.Duration {
		const groups = 1000
		n := alone(b, "DEFINE ADDRSET('Q') RDLVDLY(1)")
		n.putEach(depth, func(i int) parcel { return parcel{group: fmt.Sprint(i % groups), color: "red"} })
		c := n.attach("Q", "")
		return repeatedCPU(b, flowing, func() { c.Settle(c.takeUnsettled(1)[0].ID, qmgr.Failed) })
	}},
	{"last-value", 10_000, func(b *testing.B, keys int) time.Duration {
		n := alone(b, "DEFINE ADDRSET('Q') LASTVAL(YES) LVKEY('color')")
		n.putEach(keys, func(i int) parcel { return parcel{color: fmt.Sprint(i)} })
		return cpuEach(b, 10*flowing, func() { n.putEach(10*flowing, func(i int) parcel { return parcel{color: fmt.Sprint(i % 1000)} }) })
	}},
	{"exclusive-priority-limit", 10_000, func(b *testing.B, depth int) time.Duration {
		n := alone(b, "DEFINE ADDRSET('Q') EXCLCONS(YES) EXPIRYDL(3600000) MAXADDRM(999999) MAXADDRB(999999999) ADDRFULL(FAIL)")
		n.put("Q", depth, plain)
		n.open("Q", qmgr.ConsumerOptions{Priority: 1, Prefetches: true})
		return n.cpuOfFlow(n.attach("Q", ""), func(int) parcel { return plain })
	}},
	{"dead-letter-address", 10_000, func(b *testing.B, depth int) time.Duration {
		n := alone(b, "DEFINE ADDRSET('Q') DEADADDR(DEAD)", "DEFINE QLOCAL(ALL) ADDRESS(DEAD) ROUTING(MULTICAST)",
			"DEFINE QLOCAL(SOME) ADDRESS(DEAD) ROUTING(MULTICAST) FILTER('_AMQ_ORIG_QUEUE = ''Q''')")
		n.put("Q", flowing+depth, plain)
		n.put("DEAD", depth, plain)
		c := n.attach("Q", "")
		return repeatedCPU(b, flowing, func() { c.Settle(c.takeUnsettled(1)[0].ID, qmgr.Rejected) })
	}},
}

func (n *node) putEach(count int, parcelOf func(i int) parcel) {
	producer, err := n.OpenProducer("Q")
	must(n.t, err)
	defer producer.Close()
	for i := range count {
		_, m := parcelOf(i).message(n.t)
		must(n.t, producer.Put(n.t.Context(), m, func(error) {}))
	}
	must(n.t, n.Sync())
}

// cpuOfFlow returns the processor time of a put and a get.
func (n *node) cpuOfFlow(c *consumer, parcelOf func(i int) parcel) time.Duration {
	return cpuEach(n.t.(*testing.B), flowing, func() {
		n.putEach(flowing, parcelOf)
		c.take(flowing)
	})
}
