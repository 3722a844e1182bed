package transmit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

const durable = "SUB.D.ONE"

func subscribe(m *Member, selector string) {
	m.Do(fmt.Sprintf("DEFINE QLOCAL(%s) CLUSTER(C) ADDRESS(NEWS) ROUTING(MULTICAST) DEFBIND(NOTFIXED) FILTER('%s')", durable, selector))
}

func unsubscribe(m *Member) { m.Do("DELETE QLOCAL(" + durable + ")") }

func TestWaitingCopiesEndWithTheirSubscription(t *testing.T) {
	const reds = "kind = ''r''"
	for _, mode := range []string{"STRICT", "ON_DEMAND"} {
		for _, successor := range []string{"none", "kind = ''b''", "", reds} {
			for _, sender := range []string{"running", "restarted", "upgraded"} {
				if sender == "upgraded" && (successor != "none" || mode != "STRICT") {
					continue
				}
				t.Run(fmt.Sprint(mode, " ", successor, " ", sender), func(t *testing.T) {
					Run(t, func(w *World) {
						a, b, _ := w.Offline()
						a.Do("ALTER QMGR CLWLMODE(" + mode + ")")
						subscribe(b, reds)
						a.Put("NEWS", "r1 r2")
						commit := a.Stage("NEWS", w.Message("r3"))
						if sender != "running" {
							commit(true)
							commit = func(bool) {}
							a.Restart()
						}
						if sender == "upgraded" {
							a.Lanes.Find(b.Instance(durable)).AsFirstRelease()
						}
						unsubscribe(b)
						want := 0
						if successor != "none" {
							subscribe(b, successor)
							a.Put("NEWS", map[bool]string{true: "r4", false: "b4"}[successor == reds])
							want = 1
						}
						commit(true)
						if sender == "upgraded" {
							a.Restart()
						}
						w.Pass(time.Second)
						Equal(w, "copies that wait", a.Depth(), want)
						Equal(w, "counted", a.Discarded(discard.Unsubscribed), 3)
						Equal(w, "lanes", a.Lanes.Len(), want)
					})
				})
			}
		}
	}
}

func TestASubscriptionThatWasReplacedUnseenIsToldFromItsSuccessor(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		subscribe(b, "")
		w.Must(a.Channels.StopChannel("TO.B", peer.StopOptions{}))
		w.Settle()
		a.Put("NEWS", "old")
		a.Stop()
		unsubscribe(b)
		subscribe(b, "")
		a.Restart()
		awaitEmpty(w, a)
		w.Must(a.Channels.StartChannel("TO.B"))
		a.Put("NEWS", "new")
		b.Await(durable, "new")
	})
}

func TestCopiesOutliveWhatDoesNotEndTheirSubscription(t *testing.T) {
	for what, happen := range map[string]func(a, b, c *Member){
		"a change to it":    func(_, b, _ *Member) { b.Do("ALTER QLOCAL(" + durable + ") FILTER('kind = ''r''') MAXDEPTH(9)") },
		"a restart":         func(a, b, _ *Member) { a.Restart(); b.Restart() },
		"one instance ends": func(_, b, c *Member) { subscribe(c, ""); unsubscribe(b) },
		"its host leaves":   func(a, b, _ *Member) { a.Directory.Replace(b.Self, "") },
	} {
		t.Run(what, func(t *testing.T) {
			Run(t, func(w *World) {
				a, b, c := w.Offline()
				subscribe(b, "")
				a.Put("NEWS", "r1 r2")
				happen(a, b, c)
				w.Share()
				w.Pass(time.Second)
				Equal(w, "copies that wait", a.Depth(), 2)
			})
		})
	}
}

func TestCopiesUnderWayWhenTheirSubscriptionEndsAreNoDeadLetters(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		Run(t, func(w *World) {
			a, b := w.Pair()
			giveDeadQueue(b)
			subscribe(b, "kind = ''r''")
			w.Settle()
			a.Put("NEWS", "r0")
			awaitEmpty(w, a)
			b.Clear(durable)

			a.Put("NEWS", "r1 r2")
			Equal(w, "in doubt", a.Lanes.Find(b.Instance(durable)).InDoubt(), 2)
			unsubscribe(b)
			if replaced {
				subscribe(b, "kind = ''b''")
			}
			awaitEmpty(w, a)
			Equal(w, "counted", b.Discarded(discard.Unsubscribed), 2)
			Equal(w, "dead letters", b.On("DEAD"), "")
		})
	}
}

// A deep temporary queue is emptied in steps before it is deleted.
func TestCopiesThatArriveWhileTheirSubscriptionIsBeingEmptiedAreNoDeadLetters(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		giveDeadQueue(b)
		b.Do("DEFINE QLOCAL(SUB.T.ONE) CLUSTER(C) ADDRESS(NEWS) ROUTING(MULTICAST) DEFBIND(NOTFIXED)")
		w.Settle()
		b.Queues.Get("SUB.T.ONE").BeginDelete()
		a.Put("NEWS", "1 2")
		awaitEmpty(w, a)
		Equal(w, "counted", b.Discarded(discard.TemporaryEnded), 2)
		Equal(w, "dead letters", b.On("DEAD"), "")
	})
}
