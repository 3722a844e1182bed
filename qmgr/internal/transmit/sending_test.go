package transmit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// pair returns two members on the network, once A knows of B's queue Q.
func pair(w *World, attributes string) (a, b *Member) {
	a, b = w.Pair()
	b.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(NOTFIXED) " + attributes)
	w.Settle()
	return a, b
}

// putInDoubt has B take messages whose confirmation never reaches A.
func putInDoubt(w *World, a, b *Member, labels string) {
	w.Helper()
	a.Put("Q", "first")
	b.Await("Q", "first")
	awaitEmpty(w, a)
	b.Clear("Q")
	w.Cut(b, a)
	a.Put("Q", labels)
	b.Await("Q", labels)
	Equal(w, "in doubt", a.Lane(b).InDoubt(), len(strings.Fields(labels)))
}

func awaitEmpty(w *World, m *Member) {
	w.Helper()
	w.Until(m.Name+"'s transmission queue is empty", func() bool { return m.Depth() == 0 })
}

func TestWaitingMessagesSurviveARestartAndCrossByPriority(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "MSGDLVSQ(FIFO)")
		b.Stop()
		a.Put("Q", "1 2")
		urgent := w.Message("urgent")
		urgent.Priority = 9
		w.Must(a.Send(a.Open("Q"), urgent))
		a.Restart()
		Equal(w, "the depth after a restart", a.Depth(), 3)
		b.Restart()
		b.Await("Q", "urgent 1 2")
		awaitEmpty(w, a)
	})
}

func TestMessagesInDoubtArriveOnceWhicheverEndCrashes(t *testing.T) {
	for _, crashed := range []string{"sender", "receiver"} {
		t.Run(crashed, func(t *testing.T) {
			Run(t, func(w *World) {
				a, b := pair(w, "")
				putInDoubt(w, a, b, "1 2")
				m := map[string]*Member{"sender": a, "receiver": b}[crashed]
				m.Crash()
				w.Mend()
				m.Restart()
				a.Put("Q", "3")
				awaitEmpty(w, a)
				Equal(w, "on the queue", b.On("Q"), "1 2 3")
			})
		})
	}
}

func TestNothingIsNumberedForAPeerThatHasGoneQuiet(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "")
		a.Put("Q", "1")
		awaitEmpty(w, a)
		b.Crash()
		w.Pass(200 * time.Millisecond)
		a.Put("Q", "2")
		w.Pass(time.Second)
		Equal(w, "still free to be rerouted", a.WaitingFor(b), "2")
	})
}

func TestARebuiltMemberGetsWhatWaitedButNotWhatWasInDoubt(t *testing.T) {
	for arrived, want := range map[bool]string{true: "waited", false: "waited doubtful"} {
		t.Run(fmt.Sprint("arrived=", arrived), func(t *testing.T) {
			Run(t, func(w *World) {
				a, b := pair(w, "")
				putInDoubt(w, a, b, "doubtful")
				w.Pass(time.Second)
				a.Put("Q@B", "waited")
				b.Rebuild()
				w.Mend()
				b.Join("DEFINE QLOCAL(Q) CLUSTER(C)")
				b.Await("Q", "waited")
				Equal(w, "warnings", a.Logged("predecessor may or may not have had some messages"), 1)

				resolved, _, err := a.Lanes.Resolve("TO.B", arrived)
				w.Must(err)
				Equal(w, "resolved", resolved, 1)
				awaitEmpty(w, a)
				Equal(w, "on the queue", b.On("Q"), want)
				Equal(w, "counted as discarded", a.Discarded(discard.Resolved) == 1, arrived)
			})
		})
	}
}

func TestClearingATransmissionQueueLeavesWhatIsInDoubt(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "")
		putInDoubt(w, a, b, "doubtful")
		w.Pass(time.Second)
		a.Put("Q", "1 2")
		Equal(w, "done after one of two", a.Lanes.ClearWaiting(catalog.TransmitQueue, 1), false)
		Equal(w, "done after both", a.Lanes.ClearWaiting(catalog.TransmitQueue, 10), true)
		Equal(w, "the depth", a.Depth(), 1)
		Equal(w, "counted as cleared", a.Discarded(discard.Cleared), 2)
	})
}

func TestBothEndsForgetAnIdleLaneOnlyToADynamicQueue(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "")
		b.Do("DEFINE QLOCAL(AMQ.REPLY)")
		a.Put("Q", "1")
		a.Put("AMQ.REPLY@B", "2")
		b.Await("AMQ.REPLY", "2")
		w.Pass(5 * time.Second)
		Equal(w, "sending ends", a.Lanes.Len(), 1)
		Equal(w, "receiving ends", b.Arrivals.Len(), 1)
	})
}

func TestAMessageThatExpiresOnItsWayGoesToTheNearestExpiryQueue(t *testing.T) {
	for _, keeper := range []string{"A", "B", "neither"} {
		t.Run(keeper, func(t *testing.T) {
			Run(t, func(w *World) {
				a, b := pair(w, "")
				m := map[string]*Member{"A": a, "B": b}[keeper]
				if m != nil {
					m.Do("DEFINE QLOCAL(LATE)", "DEFINE ADDRSET('Q') EXPIRYQ(LATE)")
				}
				w.Must(a.Channels.StopChannel("TO.B", peer.StopOptions{}))
				w.Settle()
				message := w.Message("late")
				message.TTL = time.Second
				w.Must(a.Send(a.Open("Q"), message))
				w.Pass(2 * time.Second)
				Equal(w, "it still waits", a.Depth() == 1, m == b)

				w.Must(a.Channels.StartChannel("TO.B"))
				awaitEmpty(w, a)
				Equal(w, "on its queue", b.On("Q"), "")
				Equal(w, "counted as discarded", a.Discarded(discard.Expired) == 1, m == nil)
				if m != nil {
					m.Await("LATE", "late")
				}
			})
		})
	}
}
