package qmgr_test

import (
	"fmt"
	"testing"
	"time"
)

// Each consumer matches only a part of a group, which must still arrive whole and in order.
func TestHeldGroups(t *testing.T) {
	redOfG, blueOfG := parcel{group: "g", color: "red"}, parcel{group: "g", color: "blue"}
	putThreeOfEach := func(n *node, parcels ...parcel) (sent []uint64) {
		for _, p := range parcels {
			sent = append(sent, n.put("Q", 3, p)...)
		}
		return sent
	}
	wantRed := func(c mesh) {
		c[1].attach("Q", isRed)
		c[0].awaitConsumers(c[1], "Q", 1)
	}
	// arrive checks that N1 gets just these messages, in order.
	arrive := func(c mesh, sent []uint64) {
		c[1].awaitDepth("Q", len(sent))
		c[1].attach("Q", "").receives(sent)
	}
	tell(t, []scenario{
		{"a unit of work keeps its order when the group is bound midway", 2, with(onDemand, queueQ), func(t *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(Q) CLWLRANK(1)")
			c.settle()
			producer, err := c[0].OpenProducer("Q")
			must(t, err)
			defer producer.Close()
			u := c[0].Begin()
			stage := func(p parcel) uint64 {
				serial, m := p.message(t)
				must(t, producer.PutIn(t.Context(), u, m))
				return serial
			}
			// The first is held, since the local instance is outranked and the other has no consumer.
			held := stage(redOfG)
			c[0].run("ALTER QLOCAL(Q) CLWLRANK(2)")
			bound := stage(redOfG)
			must(t, u.Commit())
			c[0].awaitDepth("Q", 2)
			c[0].attach("Q", "").receives([]uint64{held, bound})
		}},
		{"the rest follow the message that is wanted", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			sent := putThreeOfEach(c[0], redOfG, blueOfG)
			wantRed(c)
			arrive(c, sent)
		}},
		{"earlier ones go before the message that is wanted", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			sent := putThreeOfEach(c[0], blueOfG, redOfG, blueOfG)
			wantRed(c)
			arrive(c, sent)
		}},
		{"another consumer takes no part of it", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			sent := putThreeOfEach(c[0], redOfG, blueOfG)
			wantRed(c)
			c[2].attach("Q", isBlue)
			c.settle()
			arrive(c, append(sent, putThreeOfEach(c[0], blueOfG)...))
		}},
		{"a new put that is wanted does not overtake it, or take another group along", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			wantRed(c)
			putThreeOfEach(c[0], parcel{group: "other", color: "blue"})
			arrive(c, putThreeOfEach(c[0], blueOfG, redOfG))
		}},
		{"nor does one after a restart", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			wantRed(c)
			sent := putThreeOfEach(c[0], blueOfG)
			c[0].stop()
			c[0].start()
			arrive(c, append(sent, putThreeOfEach(c[0], redOfG)...))
		}},
		{"expired ones hold up nothing", 3, with(onDemand), func(_ *testing.T, c mesh) {
			hostedElsewhere(c)
			wantRed(c)
			putThreeOfEach(c[0], parcel{group: "g", color: "blue", ttl: time.Millisecond})
			c[0].awaitDepth(transmitQueue, 0)
			arrive(c, putThreeOfEach(c[0], redOfG, blueOfG))
		}},
		{"many keep their order while puts go on", 3, with(onDemand), func(t *testing.T, c mesh) {
			hostedElsewhere(c)
			const groups = 8
			sent, total := map[string][]uint64{}, 0
			round := func(color string, count int) {
				for i := range groups {
					group := fmt.Sprint("g", i)
					sent[group] = append(sent[group], c[0].put("Q", count, parcel{group: group, color: color})...)
					total += count
				}
			}
			round("blue", 300)
			c[1].attach("Q", isRed)
			for range 4 {
				round("red", 5)
				round("blue", 5)
			}
			c[1].awaitDepth("Q", total)
			for group, serials := range sent {
				c[1].attach("Q", "JMSXGroupID = '"+group+"'").receives(serials)
			}
			eventually(t, c.nothingInTransit)
		}},
	})
}
