package rebalance_test

import (
	"testing"

	"github.com/siding-mq/siding/cluster"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// preferringB returns an offline cluster in which B and C have an instance of Q, and B's has the higher priority.
func preferringB(w *World, attributes string) (a, b, c *Member) {
	a, b, c = w.Offline()
	b.Do("DEFINE QLOCAL(Q) CLUSTER(C) CLWLPRTY(9) " + attributes)
	c.Do("DEFINE QLOCAL(Q) CLUSTER(C) " + attributes)
	return a, b, c
}

func TestOnlyUnboundMessagesLeaveALaneWhoseChannelFails(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "DEFBIND(NOTFIXED)")
		a.Put("Q", "1 2")
		a.Put("Q@B", "bound")
		a.Put("Q", "3")
		w.SetTier(b, cluster.Retrying)
		w.Settle()
		Equal(w, "for B", a.WaitingFor(b), "bound")
		Equal(w, "for C", a.WaitingFor(c), "1 2 3")
		a.Restart()
		Equal(w, "for C after a restart", a.WaitingFor(c), "1 2 3")
	})
}

func TestMessagesStayForTheTopRankAndWhenNothingIsEligible(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "DEFBIND(NOTFIXED)")
		b.Do("ALTER QLOCAL(Q) CLWLRANK(9)")
		a.Put("Q", "1 2")
		w.SetTier(b, cluster.Retrying)
		w.Settle()
		Equal(w, "with the top rank down", a.WaitingFor(b), "1 2")
		c.Do("DELETE QLOCAL(Q)")
		b.Do("DELETE QLOCAL(Q)")
		w.Settle()
		Equal(w, "with no instance", a.WaitingFor(b), "1 2")
	})
}

func TestANewMessageDoesNotOvertakeThoseThatAreYetToBeMoved(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "DEFBIND(NOTFIXED)")
		a.Put("Q", "1 2")
		w.SetTier(b, cluster.Retrying)
		a.Put("Q", "3")
		Equal(w, "free to be sent to C before reallocation has run", a.WaitingFor(c), "")
		w.Settle()
		Equal(w, "for C", a.WaitingFor(c), "1 2 3")
	})
}

func TestACommittedPutFollowsAChangeSinceItWasStaged(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "DEFBIND(NOTFIXED)")
		end := a.Stage("Q", w.Message("1"))
		w.SetTier(b, cluster.Retrying)
		w.Settle()
		end(true)
		w.Settle()
		Equal(w, "for C", a.WaitingFor(c), "1")
	})
}

func TestMessagesWaitForRoomOnTheLocalInstanceThatTheyNowBelongOn(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := preferringB(w, "DEFBIND(NOTFIXED)")
		a.Put("Q", "1 2 3")
		a.Do("DEFINE QLOCAL(Q) CLUSTER(C) MAXDEPTH(2)")
		a.Await("Q", "1 2")
		w.Contains(a.Reallocator.Stuck(a.Lane(b)), "2053")
		a.Clear("Q")
		a.Await("Q", "3")
	})
}

func TestAHeldMessageLeavesWhenAConsumerWantsIt(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
		a.Put("Q", "red1 blue red2")
		detach := c.Consume("Q", "kind = 'r'")
		w.Settle()
		Equal(w, "for C", a.WaitingFor(c), "red1 red2")
		Equal(w, "held", a.Held(), "blue")
		detach()
		w.Settle()
		Equal(w, "held once the consumer has gone", a.Held(), "red1 blue red2")
		Equal(w, "for B", a.WaitingFor(b), "")
	})
}

func TestAHeldGroupLeavesWholeWithItsFirstWantedMessageAlsoAfterARestart(t *testing.T) {
	Run(t, func(w *World) {
		a, _, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
		a.Put("Q", "blue1/x blue2/y red/x blue3/x")
		a.Restart()
		group := a.Routes.RoutesOf("Q")[0].GroupKey("x")
		for lane := range a.Lanes.All() {
			Equal(w, "a new message of the group would queue behind those not yet read", a.Reallocator.HoldsGroup(lane.To(), group), true)
		}
		c.Consume("Q", "kind = 'r'")
		w.Settle()
		Equal(w, "for C", a.WaitingFor(c), "blue1/x red/x blue3/x")
		Equal(w, "held", a.Held(), "blue2/y")
	})
}

func TestAConsumerThatComesWhileBodiesAreReadIsNotMissed(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "CLWLMODE(ON_DEMAND)")
		blue := w.Message("blue")
		blue.Priority = 9
		w.Must(a.Send(a.Open("Q"), blue))
		a.Put("Q", "red")
		// Each priority is read in a step of its own, so by the second read the pass has left blue behind.
		a.OnNextRead = func() {
			a.OnNextRead = func() { b.Consume("Q", "kind = 'b'") }
		}
		c.Consume("Q", "kind = 'r'")
		w.Settle()
		Equal(w, "for B", a.WaitingFor(b), "blue")
		Equal(w, "for C", a.WaitingFor(c), "red")
	})
}

func TestWhatIsBoundToARemovedMemberBecomesADeadLetter(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "DEFBIND(NOTFIXED)")
		a.Do("ALTER QMGR REPOS(C)")
		a.Put("Q@B", "bound")
		a.Put("Q", "free")
		w.Must(a.Directory.Evict("C", "B", b.Self))
		w.Settle()
		w.Contains(a.Reallocator.Stuck(a.Lane(b)), "DEADQ")
		a.Do("DEFINE QLOCAL(DEAD)", "ALTER QMGR DEADQ(DEAD)")
		a.Await("DEAD", "bound")
		Equal(w, "the reason", a.Letters("DEAD")[0].Reason, reason.UnknownManager)
		Equal(w, "for C", a.WaitingFor(c), "free")
	})
}
