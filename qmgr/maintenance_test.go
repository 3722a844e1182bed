package qmgr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (n *node) fails(command string, want reason.Code, text string) {
	n.t.Helper()
	if code, reply := n.execute(command); code != int(want) || !strings.Contains(reply, text) {
		n.t.Fatalf("%s gave reason %d, want %d and %q:\n%s", command, code, want, text, reply)
	}
}

// lose stops a member, and waits until n has noticed.
func (n *node) lose(other *node) {
	n.t.Helper()
	other.stop()
	n.awaitSender(other, "RETRYING")
}

func (n *node) awaitSender(to *node, state string) {
	n.t.Helper()
	eventually(n.t, func() error {
		is := slices.ContainsFunc(n.Channels(), func(s qmgr.ChannelStatus) bool { return s.Name == "TO."+to.config.Name && string(s.State) == state })
		return differs("the channel is "+state, is, true)
	})
}

// reject makes dead letters of so many messages of a queue.
func (n *node) reject(queue string, count int) {
	c := n.attach(queue, "")
	for _, d := range c.takeUnsettled(count) {
		c.Settle(d.ID, qmgr.Rejected)
	}
	c.close()
}

func TestRelease(t *testing.T) {
	tell(t, []scenario{
		{"messages, groups and handles go to another instance", 3, with(strict), func(t *testing.T, c mesh) {
			c[2].run("DEFINE QLOCAL(Q) DEFBIND(OPEN)", "DEFINE QLOCAL(G) DEFBIND(GROUP)")
			c.settle()
			producer, err := c[0].OpenProducer("Q")
			must(t, err)
			defer producer.Close()
			send := func(count int) []uint64 {
				sent, err := c[0].send(producer, count, plain)
				must(t, err)
				return sent
			}
			c[0].awaitSender(c[2], "RUNNING")
			c[0].fails("RELEASE CLUSQMGR(N2)", reason.InUse, "its channel is running")
			c[0].lose(c[2])
			sent, grouped := append(send(3000), c[0].put("Q@N2", 5, plain)...), c[0].put("G", 6, parcel{group: "g"})
			c[:2].run("DEFINE QLOCAL(G) DEFBIND(GROUP)")
			c[1].run(queueQ)
			c[:2].settle()
			c[0].awaitDepth(transmitQueue, 3011)

			done, err := c[0].Release("N2")
			must(t, err)
			must(t, differs("released", done, qmgr.Unbound{Messages: 3011, Groups: 1}))
			far := c[1].attach("Q", "")
			far.receives(sent)
			far.receives(send(5))
			c[:2].expectInAnyOrder("G", 0, len(grouped))
			c[0].put("G", 4, parcel{group: "g"})
			c[:2].expectInAnyOrder("G", 0, len(grouped)+4)
		}},
		{"it lasts across a restart, and leaves what is private", 3, with(strict), func(t *testing.T, c mesh) {
			c[2].run(queueQ, "DEFINE QLOCAL(REPLY) CLUSTER(' ')")
			c[0].run("DEFINE QLOCAL(REPLY) CLUSTER(' ')")
			c.settle()
			c[0].lose(c[2])
			sent := c[0].put("Q@N2", 5, plain)
			c[0].put("REPLY@N2", 2, plain)
			done, err := c[0].Release("N2")
			must(t, err)
			must(t, differs("released", done, qmgr.Unbound{Messages: 5, Fenced: 5, Private: 2}))
			c[0].restart()
			c[1].run(queueQ)
			c[1].attach("Q", "").receives(sent)
			c[0].awaitDepth(transmitQueue, 2)
			c[0].fails("RELEASE CLUSQMGR(N9)", reason.UnknownObject, "DISPLAY CLUSQMGR(*)")
			c[0].fails("RELEASE CLUSQMGR(N0)", reason.InUse, "DRAIN QMGR first")
		}},
	})
}

func TestMoveQueue(t *testing.T) {
	queues := with(queueQ, "DEFINE QLOCAL(TO)")
	tell(t, []scenario{
		{"it keeps the order, and lasts", 1, queues, func(_ *testing.T, c mesh) {
			first, sent := c[0].put("TO", 2, plain), c[0].put("Q", 5000, plain)
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL(TO)", reason.NotEmpty, "TYPE(ADD)")
			c[0].run("MOVE QLOCAL(Q) TOQLOCAL(TO) TYPE(ADD)")
			c[0].restart()
			c.expect("Q", 0)
			c[0].attach("TO", "").receives(append(first, sent...))
		}},
		{"a refusal loses nothing", 1, queues, func(_ *testing.T, c mesh) {
			small := c[0].put("Q", 2, plain)
			rest := append(c[0].put("Q", 1, parcel{padding: 1000}), c[0].put("Q", 2, plain)...)
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL(Q)", reason.BadValue, "two different")
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL(NONE)", reason.UnknownObject, "NONE not found")
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL("+transmitQueue+")", reason.WrongType, "transmission queue")
			reader := c[0].attach("Q", "")
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL(TO)", reason.InUse, "has Q open")
			reader.close()
			c[0].run("ALTER QLOCAL(TO) MAXDEPTH(4)")
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL(TO)", reason.QueueFull, "room for 4 of the 5")
			c[0].run("ALTER QLOCAL(TO) MAXDEPTH(5) MAXMSGL(500)")
			c[0].fails("MOVE QLOCAL(Q) TOQLOCAL(TO)", reason.TooBigForQueue, "2 messages were moved, and 3 stay")
			c[0].restart()
			c[0].attach("TO", "").receives(small)
			c[0].attach("Q", "").receives(rest)
		}},
	})
}

func TestReplay(t *testing.T) {
	const replay = "REPLAY QLOCAL(" + deadQueue + ")"
	tell(t, []scenario{
		{"a message returns in order, as new, to its own instance", 2, with(strict, queueQ), func(t *testing.T, c mesh) {
			sent := c[0].put("Q@N0", 3000, plain)
			c[0].reject("Q", len(sent))
			c[0].run(replay)
			c[0].restart()
			c.expect(deadQueue, 0, 0)
			again := c[0].attach("Q", "").take(len(sent))
			must(t, differs("messages", serialsOf(t, again), sent))
			must(t, differs("a note or an attempt", again[0].Dead != nil || again[0].Attempts > 0, false))
		}},
		{"other subscriptions get no second copy", 1, with(subscription("T"), subscription("OTHER")), func(_ *testing.T, c mesh) {
			c[0].put("T", 3, plain)
			c[0].reject("T::T", 3)
			c[0].run(replay)
			c.expect("T", 3)
			c.expect("OTHER", 3)
		}},
		{"what is refused stays, and is not overtaken", 1, with(queueQ, "DEFINE QLOCAL(OTHER)"), func(t *testing.T, c mesh) {
			sent := c[0].put("Q", 5, plain)
			c[0].reject("Q", 5)
			c[0].put("OTHER", 2, plain)
			c[0].reject("OTHER", 2)
			c[0].put(deadQueue, 1, plain) // it has no note, and so is no dead letter
			c[0].run("ALTER QLOCAL(Q) MAXDEPTH(2)")
			c[0].fails(replay, reason.Failed, "replayed: 4; left where they were: 3")
			left, err := c[0].DeadLetters(t.Context(), deadQueue)
			must(t, err)
			must(t, differs("left", []any{len(left), left[0].Count, left[0].Queue, left[0].Reason}, []any{1, 3, "Q", reason.BackedOut}))
			c[0].run("ALTER QLOCAL(Q) MAXDEPTH(5)", replay)
			c[0].attach("Q", "").receives(sent)
			c.expect(deadQueue, 1)
		}},
	})
}
