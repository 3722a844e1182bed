package qmgr_test

import (
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const queueCopy = "DEFINE QLOCAL(COPY) CLUSTER(' ')"

func TestStreamingQueues(t *testing.T) {
	streaming := queueQ + " STREAMQ(COPY)"
	tell(t, []scenario{
		{"the copy is made in the commit of the put, and does not expire with it", 1, with(queueCopy, streaming), func(t *testing.T, c mesh) {
			n := c[0]
			unit := n.Begin()
			n.stage(unit, "Q", 2)
			must(t, unit.Rollback())
			sent := n.put("Q", 2, brief)
			n.expectDiscards(discards{"expired": 2})
			n.holds("COPY", sent)
			n.shows("DISPLAY ROUTE(Q)", "It is the STREAMQ of Q.")
		}},
		{"BESTEF counts a copy that fails, and MUSTDUP fails the put", 1, with(queueCopy+" MAXDEPTH(1)", streaming), func(_ *testing.T, c mesh) {
			n := c[0]
			sent := n.put("Q", 3, plain)
			n.expectDiscards(discards{"stream_missed": 2})
			n.run("ALTER QLOCAL(Q) STRMQOS(MUSTDUP)")
			n.refuses("Q", plain, reason.QueueFull)
			n.shows("DISPLAY HEALTH SCOPE(QMGR)", "refuses puts, since its STREAMQ")
			n.holds("Q", sent)
			n.holds("COPY", sent[:1])
			n.run("ALTER QLOCAL(Q) STREAMQ(NOSUCH)")
			n.refuses("Q", plain, reason.UnknownObject)
			n.holds("Q")
		}},
		{"what comes over a channel is copied, and waits for room for its copy", 2, nil, func(_ *testing.T, c mesh) {
			c[1].run(queueCopy+" MAXDEPTH(5)", streaming+" STRMQOS(MUSTDUP)")
			c.settle()
			sent := c[0].put("Q", 8, plain)
			c[1].holds("COPY", sent[:5])
			c[1].holds("COPY", sent[5:])
			c[1].holds("Q", sent)
		}},
		{"what is routed again is copied, and what is redistributed is not", 2, with(onDemand, atOnce), func(_ *testing.T, c mesh) {
			c[1].run(queueCopy, streaming)
			c.settle()
			sent := c[0].put("Q", 3, plain)
			c[0].run(queueCopy, streaming)
			c[0].holds("COPY", sent)
			c[1].attach("Q", "").receives(sent)
			c[1].holds("COPY")
		}},
		{"the alias of a topic fans the copy out", 1, with(priceTopic, "DEFINE QALIAS(COPY) TARGTYPE(TOPIC) TARGET(PRICE)", streaming), func(_ *testing.T, c mesh) {
			c[0].subs("A", "price", "B", "#")
			sent := c[0].put("Q", 2, plain)
			for _, name := range []string{"Q", "A", "B"} {
				c[0].holds(name, sent)
			}
		}},
		{"an event queue may have a copy, which a topic fans out", 1, with(priceTopic, "DEFINE QALIAS(COPY) TARGTYPE(TOPIC) TARGET(PRICE)"), func(_ *testing.T, c mesh) {
			c[0].subs("A", "price", "B", "price")
			c[0].run("ALTER QLOCAL(SYSTEM.ADMIN.COMMAND.EVENT) STREAMQ(COPY)", "ALTER QMGR CMDEV(NODISPLAY)", "DEFINE QLOCAL(Q)")
			for _, name := range []string{"SYSTEM.ADMIN.COMMAND.EVENT", "A", "B"} {
				c[0].awaitDepth(name, 2)
			}
		}},
		{"a loop is refused, or ends in a dead letter", 1, with(streaming), func(_ *testing.T, c mesh) {
			n := c[0]
			n.fails(queueCopy+" STREAMQ(Q)", reason.BadValue, "copied for ever")
			n.run("DEFINE QALIAS(COPY) TARGET(Q)")
			n.shows("DISPLAY ROUTE(Q)", "would be a dead letter (282)")
			sent := n.put("Q", 1, plain)
			n.holds(deadQueue, sent)
			n.holds("Q", sent, sent)
		}},
		{"a loop between members ends too", 2, nil, func(_ *testing.T, c mesh) {
			c[0].run("DEFINE QLOCAL(A) STREAMQ(B)")
			c[1].run("DEFINE QLOCAL(B) STREAMQ(A)")
			c.settle()
			c[0].put("A", 1, plain)
			c.expect(deadQueue, 1, 0)
			c.expect("A", 9, 0)
			c.expect("B", 0, 8)
		}},
	})
}

func TestTheLowestCapOnExpiryCounts(t *testing.T) {
	n := start(t, 1, queueQ+" CAPEXPRY(36000)", "DEFINE QALIAS(SHORT) TARGET(Q) CAPEXPRY(6000)", "DEFINE QALIAS(LONG) TARGET(Q) CAPEXPRY(72000)")[0]
	getter := n.attach("Q", "")
	for _, c := range []struct {
		address   string
		own, want time.Duration
	}{{"Q", 0, time.Hour}, {"Q", 5 * time.Minute, 5 * time.Minute}, {"SHORT", time.Hour, 10 * time.Minute}, {"LONG", 3 * time.Hour, time.Hour}} {
		n.put(c.address, 1, parcel{ttl: c.own})
		must(t, differs("the life through "+c.address, time.Until(getter.take(1)[0].Expiry).Round(5*time.Minute), c.want))
	}
}

func TestDiverts(t *testing.T) {
	queues := with(queueQ, queueCopy, "DEFINE QLOCAL(REDS)", "DEFINE DIVERT(AUDIT) ADDRESS(Q) FWDADDR(COPY)")
	tell(t, []scenario{
		{"an exclusive one takes the message from the address and the others", 1, queues, func(_ *testing.T, c mesh) {
			n := c[0]
			n.run("DEFINE DIVERT(RED) ADDRESS(Q) FWDADDR(REDS) FILTER('color = ''red''') EXCLUSIV(YES)")
			reds, blues := n.put("Q", 2, red), n.put("Q", 2, blue)
			n.holds("REDS", reds)
			n.holds("Q", blues)
			n.holds("COPY", blues)
			n.routes(qmgr.RouteQuery{Address: "Q", Properties: []string{"color=red"}}, "AUDIT SKIPPED; REDS DELIVERED; N0 100%; Q SKIPPED")
			// Only it sees a put that names the queue too.
			n.holds("REDS", n.put("Q::Q", 1, red))
			n.holds("Q", n.put("Q::Q", 1, blue))
			n.holds("COPY")
		}},
		{"its address needs no queue, and may have wildcards", 1, queues, func(_ *testing.T, c mesh) {
			n := c[0]
			n.run("DEFINE DIVERT(IN) ADDRESS('in.#') FWDADDR(Q,REDS) FILTER('color = ''red''')")
			sent := n.put("in.eu", 1, red)
			for _, name := range []string{"Q", "COPY", "REDS"} {
				n.holds(name, sent)
			}
			n.refuses("in.eu", blue, reason.UnknownObject)
		}},
		{"a copy that fails refuses the whole put", 1, queues, func(_ *testing.T, c mesh) {
			c[0].run("ALTER QLOCAL(COPY) MAXDEPTH(0)")
			c[0].refuses("Q", plain, reason.QueueFull)
			c[0].holds("Q")
		}},
		{"AUTOCRT gives its FWDADDR a queue, also after that is deleted", 1, queues, func(t *testing.T, c mesh) {
			n := c[0]
			n.run("DEFINE DIVERT(AUDIT) ADDRESS(Q) FWDADDR(NEW,NEWER) REPLACE")
			n.refuses("Q", plain, reason.UnknownObject)
			n.run("DEFINE ADDRSET('#') AUTOCRT(YES)")
			n.shows("DISPLAY ROUTE(Q)", "a queue would first be created")
			producer, err := n.OpenProducer("Q")
			must(t, err)
			defer producer.Close()
			_, err = n.send(producer, 1, plain)
			must(t, err)
			n.run("DELETE QLOCAL(NEW) PURGE", "DELETE QLOCAL(NEWER) PURGE")
			sent, err := n.send(producer, 2, plain)
			must(t, err)
			n.holds("NEW", sent)
			n.holds("NEWER", sent)
		}},
		{"NOROUTE(DISCARD) spares a put whose copy has no queue, but never loses the only one", 1, queues, func(_ *testing.T, c mesh) {
			n := c[0]
			n.run("DEFINE ADDRSET(EMPTY) NOROUTE(DISCARD)", "ALTER DIVERT(AUDIT) FWDADDR(EMPTY)")
			n.holds("Q", n.put("Q", 1, plain))
			n.expectDiscards(discards{"no_route": 1})
			n.shows("DISPLAY ROUTE(Q)", "would only be counted")
			for _, change := range []string{"EXCLUSIV(YES)", "EXCLUSIV(NO) FWDADDR(MISTYPED)"} {
				n.run("ALTER DIVERT(AUDIT) " + change)
				n.refuses("Q", plain, reason.UnknownObject)
			}
			n.run("ALTER DIVERT(AUDIT) ADDRESS(NOQUEUE) FWDADDR(EMPTY)")
			n.refuses("NOQUEUE", plain, reason.UnknownObject)
		}},
		{"AUTOADDR(NO) refuses a topic that it forwards to, and no wildcard", 1, queues, func(_ *testing.T, c mesh) {
			n := c[0]
			n.run("DEFINE ADDRSET('news.#') AUTOADDR(NO)", "ALTER DIVERT(AUDIT) FWDADDR('news.eu') ROUTING(MULTICAST) EXCLUSIV(YES)")
			all := n.durable("all", "news.#")
			n.refuses("Q", plain, reason.UnknownObject)
			n.run("DEFINE ADDRSET('news.eu') AUTOADDR(YES)")
			n.put("Q", 1, plain)
			all.take(1)
		}},
		{"a loop is refused, or ends in a dead letter", 1, queues, func(_ *testing.T, c mesh) {
			n := c[0]
			n.fails("DEFINE DIVERT(BACK) ADDRESS(COPY) FWDADDR(Q)", reason.BadValue, "copied for ever")
			n.run("DEFINE DIVERT(BACK) ADDRESS(COPY) FWDADDR(Q) FILTER('color = ''red''')")
			sent := n.put("Q", 1, red)
			for _, name := range []string{"Q", "COPY", deadQueue} {
				n.holds(name, sent)
			}
		}},
	})
}
