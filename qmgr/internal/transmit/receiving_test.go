package transmit_test

import (
	"testing"
	"time"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func giveDeadQueue(m *Member) { m.Do("DEFINE QLOCAL(DEAD)", "ALTER QMGR DEADQ(DEAD)") }

func TestAFullQueueKeepsItsBacklogAtTheSenderAndDelaysNoOtherLane(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "MAXDEPTH(2)")
		b.Do("DEFINE QLOCAL(OTHER)")
		giveDeadQueue(b)
		a.Put("Q", "1 2 3 4")
		a.Put("OTHER@B", "5")
		w.Pass(20 * time.Second)
		Equal(w, "on the other queue", b.On("OTHER"), "5")
		Equal(w, "waiting", a.WaitingFor(b), "3 4")
		Equal(w, "the cause", a.Lane(b).Refusal().Code, reason.QueueFull)
		b.Clear("Q")
		b.Await("Q", "3 4")
	})
}

func TestAMessageForAFullQueueIsADeadLetterOnceItsRetriesAreSpent(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "MAXDEPTH(1)")
		giveDeadQueue(b)
		b.Do("ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) MRRTY(3) MRTMR(1000)")
		a.Put("Q", "1 2")
		w.Pass(2 * time.Second)
		Equal(w, "dead within the retries", b.On("DEAD"), "")
		w.Pass(2 * time.Second)
		Equal(w, "dead after them", b.On("DEAD"), "2")
	})
}

func TestWhatTheReceiverCannotTakeIsADeadLetterWithItsReason(t *testing.T) {
	for _, c := range []struct {
		name, setting, to string
		want              reason.Code
	}{
		{"no such queue", "ALTER QLOCAL(Q) DESCR(UNUSED)", "NONE@B", reason.UnknownObject},
		{"a SYSTEM queue", "ALTER QLOCAL(Q) DESCR(UNUSED)", "SYSTEM.DEFAULT.LOCAL.QUEUE@B", reason.NotAuthorized},
		{"the only instance is disabled", "ALTER QLOCAL(Q) PUT(DISABLED)", "Q", reason.PutInhibited},
		{"too big", "ALTER QLOCAL(Q) MAXMSGL(1)", "Q", reason.TooBigForQueue},
		{"the channel's user has no rights", "ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) MCAUSER('guest')", "Q", reason.NotAuthorized},
	} {
		t.Run(c.name, func(t *testing.T) {
			Run(t, func(w *World) {
				a, b := pair(w, "")
				giveDeadQueue(b)
				b.Do(c.setting)
				a.Put(c.to, "1")
				b.Await("DEAD", "1")
				Equal(w, "the reason", b.Letters("DEAD")[0].Reason, c.want)
				awaitEmpty(w, a)
			})
		})
	}
}

func TestWithNoDeadLetterQueueARefusedMessageStaysAndIsTriedAgain(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Put("Q@B", "1 2")
		w.Pass(5 * time.Second)
		Equal(w, "the depth", a.Depth(), 2)
		Equal(w, "the cause", a.Lane(b).Refusal().Code, reason.UnknownObject)
		Equal(w, "lines in the log", a.Logged("the receiver refused a message"), 1)
		b.Do("DEFINE QLOCAL(Q)")
		b.Await("Q", "1 2")
	})
}

func TestAnArrivalIsNotBalancedAgain(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "CLWLUSEQ(ANY)")
		w.Join("C").Do("DEFINE QLOCAL(Q) CLUSTER(C) CLWLRANK(9)")
		w.Settle()
		a.Put("Q@B", "1")
		b.Await("Q", "1")
	})
}

func TestAMessageThatAliasesPassRoundEndsAsADeadLetter(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Do("DEFINE QREMOTE(LOOP) RNAME(LOOP) RQMNAME(B)")
		b.Do("DEFINE QREMOTE(LOOP) RNAME(LOOP) RQMNAME(A)")
		giveDeadQueue(b)
		a.Put("LOOP", "1")
		b.Await("DEAD", "1")
		Equal(w, "the reason", b.Letters("DEAD")[0].Reason, reason.TooManyHops)
	})
}
