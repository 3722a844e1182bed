package queue_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/queue"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func withDeadAddress(w *World) *Member {
	a := w.Add("A")
	a.Do("DEFINE QLOCAL(Q) ADDRESS(ORDERS)", "DEFINE QLOCAL(OTHER)", "DEFINE ADDRSET('#') DEADADDR(DEAD) EXPADDR(DEAD)",
		"DEFINE QLOCAL(BY.ADDRESS) ADDRESS(DEAD) ROUTING(MULTICAST) FILTER('_AMQ_ORIG_ADDRESS = ''ORDERS''')",
		"DEFINE QLOCAL(BY.KIND) ADDRESS(DEAD) ROUTING(MULTICAST) FILTER('kind = ''r''')")
	return a
}

func TestDeadLettersAreRoutedByTheFiltersOfTheirAddress(t *testing.T) {
	Run(t, func(w *World) {
		a := withDeadAddress(w)
		a.Put("ORDERS", "red blue")
		a.Put("OTHER", "rose grey")
		w.Settle()
		c, other := attach(w, a.Queues.Get("Q"), 2, 0, ""), attach(w, a.Queues.Get("OTHER"), 2, 0, "")
		w.Unlocked(func() { c.Object(c.holds[0].ID, queue.Objection{Condition: "shop:no-stock", Description: "sold out"}) })
		c.settle("red blue", queue.Rejected)
		other.settle("rose grey", queue.Rejected)
		w.Settle()
		a.Restart()
		Equal(w, "by address", a.On("BY.ADDRESS"), "red blue")
		Equal(w, "by kind", a.On("BY.KIND"), "red rose")
		Equal(w, "what no filter passes stays", a.On("OTHER"), "grey")

		for _, name := range []string{"BY.ADDRESS", "BY.KIND"} {
			reader := attach(w, a.Queues.Get(name), 9, 0, `_AMQ_ORIG_QUEUE = 'Q' AND "m.x-opt-ORIG-ADDRESS" = 'ORDERS' AND JMS_SIDING_DeadCondition = 'shop:no-stock'`)
			reader.wasGiven("red")
			Equal(w, "the consumer's reason", reader.holds[0].Dead.Description, "sold out")
			reader.settle("red", queue.Accepted)
		}

		a.Do("DEFINE QLOCAL(REST)", "ALTER QMGR DEADQ(REST)")
		waiting := attach(w, a.Queues.Get("REST"), 9, 0, "_AMQ_ORIG_ADDRESS = 'OTHER'")
		attach(w, a.Queues.Get("OTHER"), 1, 0, "").settle("grey", queue.Rejected)
		serve(a, waiting)
		waiting.wasGiven("grey")
	})
}

func TestNoCopyOfADeadLetterIsLostToAFullQueue(t *testing.T) {
	Run(t, func(w *World) {
		a := withDeadAddress(w)
		a.Do("ALTER QLOCAL(BY.KIND) MAXDEPTH(0)")
		a.Put("ORDERS", "red")
		w.Settle()
		attach(w, a.Queues.Get("Q"), 1, 0, "").settle("red", queue.Rejected)
		w.Settle()
		Equal(w, "on its queue, and on the other", a.On("Q")+","+a.On("BY.ADDRESS"), "red,")
	})
}

func TestExpiredMessagesAreRoutedLikewise(t *testing.T) {
	Run(t, func(w *World) {
		a := withDeadAddress(w)
		a.Do("ALTER ADDRSET('#') EXPIRYDL(5000)")
		a.Put("ORDERS", "red blue")
		a.Put("OTHER", "grey")
		w.Settle()
		a.Restart() // so that the bodies must be read
		w.Pass(time.Minute)
		Equal(w, "by address, and by kind", a.On("BY.ADDRESS")+", "+a.On("BY.KIND"), "red blue, red")
		Equal(w, "reason", a.Letters("BY.KIND")[0].Reason, reason.Expired)
		Equal(w, "left", a.Queues.Get("Q").Depth(), 0)
		Equal(w, "counted, since no filter passes it", a.Discarded(discard.Expired), 1)
	})
}

func TestAMoreSpecificDeadQueueComesBeforeAnAddress(t *testing.T) {
	Run(t, func(w *World) {
		a := withDeadAddress(w)
		a.Do("DEFINE ADDRSET('ORDERS') DEADQ(OTHER)")
		a.Put("ORDERS", "red")
		w.Settle()
		attach(w, a.Queues.Get("Q"), 1, 0, "").settle("red", queue.Rejected)
		a.Await("OTHER", "red")
	})
}

func TestAnAddressCountsItsAnycastQueuesTogether(t *testing.T) {
	for _, inBytes := range []bool{false, true} {
		Run(t, func(w *World) {
			a, limit := w.Add("A"), "MAXADDRM(3)"
			if inBytes {
				limit = fmt.Sprintf("MAXADDRB(%d)", 3*len(w.Message("1").Data))
			}
			a.Do("DEFINE QLOCAL(Q1) ADDRESS(X)", "DEFINE QLOCAL(Q2) ADDRESS(X)", "DEFINE ADDRSET('X') "+limit)
			a.Put("Q1", "1 2")
			a.Put("Q2", "3 4") // PAGE lets it pass
			a.Do("ALTER ADDRSET('X') ADDRFULL(FAIL)")
			w.Settle()
			a.Restart()
			w.Refused(a.Send(a.Open("X"), w.Message("5")), reason.QueueFull)
			w.Contains(a.Backlog(a.Queues.Get("Q1")).Explanation, "puts are refused")

			room := make(chan struct{}, 1)
			a.Queues.Get("Q2").OnRoom(room)
			c := attach(w, a.Queues.Get("Q1"), 2, 0, "")
			c.settle("1", queue.Accepted)
			w.Refused(a.Send(a.Open("X"), w.Message("5")), reason.QueueFull)
			c.settle("2", queue.Accepted)
			Equal(w, "the other queue's waiters are told", len(room), 1)
			a.Put("Q2", "5")

			a.Do("ALTER ADDRSET('X') ADDRFULL(DROP)")
			a.Put("Q2", "6 7")
			a.Await("Q2", "3 4 5")
			Equal(w, "counted", a.Discarded(discard.AddressFull), 2)
			Equal(w, "logged", a.Logged("ADDRFULL(DROP)"), 1)

			a.Do("ALTER ADDRSET('X') ADDRFULL(BLOCK)")
			w.Refused(a.Send(a.Open("Q2"), w.Message("8")), reason.QueueFull)
			onCredit := w.Message("9")
			onCredit.OnCredit = true
			w.Must(a.Send(a.Open("Q2"), onCredit))
		})
	}
}

func TestAFullAddressHoldsBackItsChannel(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)", "DEFINE ADDRSET('Q') MAXADDRM(2) ADDRFULL(BLOCK)")
		w.Settle()
		a.Put("Q", "1 2 3")
		w.Pass(time.Minute)
		Equal(w, "arrived, and waiting", b.On("Q")+", "+a.WaitingFor(b), "1 2, 3")
		attach(w, b.Queues.Get("Q"), 1, 0, "").settle("1", queue.Accepted)
		b.Await("Q", "2 3")
	})
}

func TestOnlyAnUnusedQueueThatAsksIsAbandoned(t *testing.T) {
	Run(t, func(w *World) {
		a := w.Add("A")
		a.Do("DEFINE ADDRSET('#') AUTODEL(YES) AUTODCNT(1)", "DEFINE QLOCAL(DECLARED)", "DEFINE QLOCAL(SLOW) AUTODEL(YES) AUTODLY(60000)")
		for _, name := range []string{"EMPTY", "ONE", "TWO", "OPEN", "POLLED"} {
			a.Do("DEFINE QLOCAL(" + name + ") AUTODEL(INHERIT)")
		}
		a.Put("ONE", "1")
		a.Put("TWO", "1 2")
		a.Consume("OPEN", "")
		after := func(d time.Duration) string {
			a.Consume("POLLED", "")()
			w.Pass(d)
			return fmt.Sprint(slices.Sorted(slices.Values(a.Queues.Abandoned(time.Now()))))
		}
		Equal(w, "at first", after(0), "[]")
		Equal(w, "after a second", after(time.Second), "[EMPTY]")
		Equal(w, "after half a minute", after(30*time.Second), "[EMPTY ONE]")
		Equal(w, "after a minute", after(30*time.Second), "[EMPTY ONE SLOW]")
	})
}
