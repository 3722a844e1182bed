package rebalance_test

import (
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/message"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// backlogOnA returns two members on the network, each with an instance of Q that redistributes. A's has the messages.
func backlogOnA(w *World, attributes, labels string) (a, b *Member) {
	a, b = w.Pair()
	for _, m := range []*Member{a, b} {
		m.Do("DEFINE QLOCAL(Q) CLUSTER(C) CLWLMODE(ON_DEMAND) REDISTDL(0)", "ALTER QLOCAL(Q) CLUSTER(C) "+attributes)
	}
	a.Put("Q", labels)
	a.Await("Q", labels)
	w.Settle()
	return a, b
}

func TestOnlyUnboundMessagesThatAreWantedThereAndNotHereMove(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "", "blue red1 green red/x red2")
		a.Routes.GroupBegun("Q", message.GroupNumber("x"))
		a.Consume("Q", "kind = 'g'")
		b.Consume("Q", "kind IN ('r', 'g')")
		w.Pass(time.Second)
		Equal(w, "on B", b.On("Q"), "red1 red2")
		Equal(w, "on A", a.On("Q"), "blue green red/x")
	})
}

func TestNothingMovesWithoutARedistributionDelayOrInStrictMode(t *testing.T) {
	for _, attributes := range []string{"REDISTDL(NEVER)", "CLWLMODE(STRICT)"} {
		Run(t, func(w *World) {
			a, b := backlogOnA(w, attributes, "1")
			b.Consume("Q", "")
			w.Pass(time.Second)
			Equal(w, "on A with "+attributes, a.On("Q"), "1")
		})
	}
}

func TestTheDelayRunsFromTheFirstTakerWhateverComesAndGoesElsewhere(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "REDISTDL(3000)", "1")
		w.Pass(5 * time.Second)
		detach := b.Consume("Q", "")
		w.Pass(2 * time.Second)
		detach()
		w.Settle()
		b.Consume("Q", "")
		w.Settle()
		Equal(w, "on A within the delay", a.On("Q"), "1")
		w.Pass(time.Second)
		Equal(w, "on B after it", b.On("Q"), "1")
	})
}

func TestAMatchingLocalConsumerCancelsTheDelay(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "REDISTDL(3000)", "red blue")
		b.Consume("Q", "")
		w.Pass(2 * time.Second)
		detach := a.Consume("Q", "kind = 'r'")
		w.Settle()
		detach()
		w.Pass(2 * time.Second)
		Equal(w, "on B when the first delay is over", b.On("Q"), "blue")
		w.Pass(2 * time.Second)
		Equal(w, "on B when the second is", b.On("Q"), "blue red")
	})
}

func TestWhatATakerHasNoRoomForStaysOnItsQueue(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "", "1 2 3 4")
		b.Do("ALTER QLOCAL(Q) MAXDEPTH(2)")
		b.Consume("Q", "")
		w.Pass(5 * time.Second)
		Equal(w, "on A", a.On("Q"), "3 4")
		b.Clear("Q")
		b.Await("Q", "3 4")
	})
}

func TestARefusedMessageReturnsToItsQueueAndIsNoDeadLetter(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "", "1")
		b.Do("DEFINE QLOCAL(DEAD)", "ALTER QMGR DEADQ(DEAD)", "ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) MCAUSER('guest')")
		b.Consume("Q", "")
		w.Until("B has refused it", func() bool { return a.Logged("the receiver refused a message") > 0 })
		w.Settle()
		Equal(w, "on A", a.On("Q"), "1")
		Equal(w, "dead", b.On("DEAD"), "")
	})
}

func TestADrainMovesUnboundMessagesInAnyModeWhoeverConsumes(t *testing.T) {
	Run(t, func(w *World) {
		a, b := backlogOnA(w, "CLWLMODE(STRICT) DEFBIND(GROUP) REDISTDL(60000)", "1 2/x 3")
		a.Consume("Q", "")
		_, err := a.Reallocator.Release("A")
		w.Refused(err, reason.InUse)
		a.Redistributor.Drain(true)
		w.Pass(time.Second)
		Equal(w, "on B", b.On("Q"), "1 3")

		_, err = a.Reallocator.Release("A")
		w.Must(err)
		b.Await("Q", "1 3 2/x")
	})
}
