package qmgr_test

import (
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

// discards has a count for each reason that is not zero.
type discards map[string]uint64

func (n *node) expectDiscards(want discards) {
	n.t.Helper()
	eventually(n.t, func() error {
		got := discards{}
		for _, count := range n.Discards() {
			if count.Messages > 0 {
				got[count.Reason.String()] = count.Messages
			}
		}
		return differs("discarded on "+n.Name(), got, want)
	})
}

func (n *node) connectAsOwner() *qmgr.Connection {
	n.t.Helper()
	connection, err := n.Connect(n.t.Context(), qmgr.Login{Door: qmgr.DoorOwner}, nil)
	must(n.t, err)
	n.t.Cleanup(connection.Close)
	return connection
}

func (n *node) publish(topic string, count int, p parcel) {
	n.t.Helper()
	producer, err := n.connectAsOwner().OpenProducerTo(topic, qmgr.Multicast)
	must(n.t, err)
	defer producer.Close()
	_, err = n.send(producer, count, p)
	must(n.t, err)
}

func TestEveryDiscardIsCountedByItsReason(t *testing.T) {
	tell(t, []scenario{
		{"what is consumed, moved, replayed or rolled back is not", 2, with(strict), nothingIsDiscarded},
		{"expiry with no EXPIRYQ, or a full one", 1, with(queueQ, "DEFINE QLOCAL(FULL) MAXDEPTH(1)", "ALTER QMGR DEADQ(' ')"), func(_ *testing.T, c mesh) {
			c[0].put("Q", 2, brief)
			c[0].expectDiscards(discards{"expired": 2})
			c[0].run("ALTER QMGR EXPIRYQ(FULL)")
			c[0].put("Q", 4, brief)
			c[0].expectDiscards(discards{"expired": 5})
		}},
		{"CLEAR and PURGE", 2, with(strict, queueQ), func(_ *testing.T, c mesh) {
			c[0].run("STOP CHANNEL(TO.N1)")
			c[0].put("Q@N0", 1, plain)
			c[0].put("Q@N1", 10, plain)
			c[0].run("CLEAR QLOCAL(Q)", "CLEAR QLOCAL("+transmitQueue+")")
			c[0].put("Q@N0", 100, plain)
			c[0].run("DELETE QLOCAL(Q) PURGE")
			c[0].expectDiscards(discards{"cleared": 111})
		}},
		{"a temporary queue ends", 1, nil, temporaryQueueEnds},
		{"subscriptions end", 2, with(strict), subscriptionsEnd},
		{"no subscription takes a publication", 1, with(strict), func(_ *testing.T, c mesh) {
			c[0].run("DEFINE QLOCAL(REDS) ADDRESS(T) ROUTING(MULTICAST) FILTER('color = ''red''')")
			c[0].publish("T", 3, blue)
			c[0].publish("T", 1, red)
			c[0].expectDiscards(discards{"no_subscriber": 3})
		}},
		{"a disabled subscription misses its copy", 1, with(subscription("A"), subscription("B")+" PUT(DISABLED)"), func(_ *testing.T, c mesh) {
			c[0].put("T", 3, plain)
			c[0].expectDiscards(discards{"put_disabled": 3})
		}},
		{"a channel fails", 2, with(strict, "ALTER QMGR PEERTMO(2)"), channelFailsUnderWay},
	})
}

func nothingIsDiscarded(t *testing.T, c mesh) {
	c[1].run(queueQ, "DEFINE QLOCAL(OTHER)")
	c.settle()
	c[0].put("Q", 2, parcel{nonPersistent: true})
	worker := c[1].attach("Q", "")
	worker.take(1)
	worker.Settle(worker.takeUnsettled(1)[0].ID, qmgr.Rejected)
	worker.close()
	c[1].run("REPLAY QLOCAL("+deadQueue+")", "MOVE QLOCAL(Q) TOQLOCAL(OTHER)")
	c.expect("OTHER", 0, 1)
	must(t, c[0].putInUnit("Q").Rollback())
	c[0].run("STOP CHANNEL(TO.N1)")
	c[0].expectDiscards(discards{})
	c[1].expectDiscards(discards{})
}

// putInUnit returns an open unit of work that has put one message.
func (n *node) putInUnit(address string) *qmgr.Unit {
	n.t.Helper()
	producer, err := n.OpenProducer(address)
	must(n.t, err)
	defer producer.Close()
	unit := n.Begin()
	_, message := plain.message(n.t)
	must(n.t, producer.PutIn(n.t.Context(), unit, message))
	return unit
}

// temporaryQueueEnds has one message each that is ready, delivered, got in a unit of work, and put in one.
func temporaryQueueEnds(t *testing.T, c mesh) {
	temporary, err := c[0].CreateDynamic("")
	must(t, err)
	c[0].put(temporary.Name(), 3, plain)
	unit := c[0].putInUnit(temporary.Name())
	worker := c[0].attach(temporary.Name(), "")
	must(t, worker.SettleIn(unit, worker.takeUnsettled(2)[0].ID, qmgr.Accepted))
	must(t, temporary.Close())
	must(t, unit.Commit())
	c[0].expectDiscards(discards{"temporary_ended": 4})
}

func subscriptionsEnd(t *testing.T, c mesh) {
	subscribe := func(s qmgr.Subscription) (end func()) {
		subscriber, err := c[1].connectAsOwner().Subscribe(s)
		must(t, err)
		return func() {
			must(t, subscriber.Close())
			must(t, subscriber.Leave(true))
		}
	}
	endDurable := subscribe(qmgr.Subscription{Address: "T", Name: "durable", Durable: true})
	endTemporary := subscribe(qmgr.Subscription{Address: "T"})
	c.settle()
	c[1].publish("T", 2, plain)
	endDurable()
	c.settle()
	c[0].run("STOP CHANNEL(TO.N1)")
	c[0].publish("T", 5, plain)
	endTemporary()
	c[0].expectDiscards(discards{"temporary_ended": 5})
	c[1].expectDiscards(discards{"unsubscribed": 2, "temporary_ended": 2})
}

// channelFailsUnderWay cuts a link while it carries a non-persistent message and a persistent one.
func channelFailsUnderWay(t *testing.T, c mesh) {
	link := c[1].behindRelay(c[0])
	c[1].stop()
	c[1].start()
	c[1].run(queueQ)
	c.settle()
	inDoubt := func() (count int) {
		for _, channel := range c[0].Channels() {
			count += channel.InDoubt
		}
		return count
	}
	// A message is sent only just after the peer has been heard, so on a busy machine this may take several tries.
	eventually(t, func() error {
		link.cut.Store(false)
		c[0].put("Q", 1, plain)
		c[0].awaitDepth(transmitQueue, 0)
		producer, err := c[0].OpenProducer("Q@N1")
		must(t, err)
		defer producer.Close()
		link.cut.Store(true)
		for _, p := range []parcel{{nonPersistent: true}, plain} {
			_, message := p.message(t)
			must(t, producer.Put(t.Context(), message, func(error) {}))
		}
		return differs("in doubt", inDoubt(), 2)
	})
	c[0].expectDiscards(discards{"channel_broke": 1})
	c[0].run("STOP CHANNEL(TO.N1)", "RESOLVE CHANNEL(TO.N1) ACTION(COMMIT)")
	c[0].expectDiscards(discards{"channel_broke": 1, "resolved": 1})
}
