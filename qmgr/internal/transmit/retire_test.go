package transmit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func awaitNoLanes(w *World, from, to *Member) {
	w.Helper()
	w.Until("both ends have forgotten their lanes", func() bool { return from.Lanes.Len()+to.Arrivals.Len() == 0 })
}

func TestALaneGoesFromBothStoresWithItsQueue(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		w.Settle()
		before := a.StoredLanes() + b.StoredLanes()
		for range 2 {
			b.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(NOTFIXED)")
			w.Settle()
			a.Put("Q", "1")
			w.Pass(time.Minute)
			Equal(w, "on the queue", b.On("Q"), "1")
			Equal(w, "the ends, while the queue is there", a.Lanes.Len()+b.Arrivals.Len(), 2)
			b.Clear("Q")
			b.Do("DELETE QLOCAL(Q)")
			awaitNoLanes(w, a, b)
			w.Settle()
			Equal(w, "what is stored of lanes", a.StoredLanes()+b.StoredLanes(), before)
		}
		Equal(w, "warnings", a.Logged("rollback found"), 0)
	})
}

func TestOnlySoManyIdleLanesAreKept(t *testing.T) {
	const kept, lanes = 16, 40
	Run(t, func(w *World) {
		w.Budget.LanesSending = kept * (4 << 10)
		a, b := w.Pair()
		defineMany(b, lanes, "")
		for round := range 2 {
			putToEach(w, a, "Q%d@B", lanes, w.Message("1"))
			w.Pass(40 * time.Second)
			expectEachToHave(w, b, lanes, round+1)
			Equal(w, "sending ends", a.Lanes.Len(), kept)
			Equal(w, "receiving ends", b.Arrivals.Len(), kept)
		}
		Equal(w, "warnings", a.Logged("rollback found"), 0)
	})
}

func TestARetirementThatIsCutShortLosesAndRepeatsNothing(t *testing.T) {
	for _, lost := range []string{"word", "answer"} {
		for _, crashed := range []string{"sender", "receiver"} {
			for _, next := range []string{"", "2"} {
				t.Run(fmt.Sprint(lost, " ", crashed, " ", next), func(t *testing.T) {
					Run(t, func(w *World) {
						w.Budget.LanesSending = 1
						a, b := pair(w, "")
						a.Put("Q", "1")
						awaitEmpty(w, a)
						w.Must(a.Channels.ResetChannel("TO.B"))
						w.Settle()
						if lost == "word" {
							w.Cut(a, b)
						} else {
							w.Cut(b, a)
						}
						w.Pass(time.Second)
						Equal(w, "the sender's ends", a.Lanes.Len(), 1)
						Equal(w, "the receiver has forgotten", b.Arrivals.Len() == 0, lost == "answer")

						a.Put("Q", next)
						m := map[string]*Member{"sender": a, "receiver": b}[crashed]
						m.Crash()
						w.Mend()
						m.Restart()
						awaitNoLanes(w, a, b)
						Equal(w, "on the queue", b.On("Q"), strings.TrimSpace("1 "+next))
						Equal(w, "warnings", a.Logged("rollback found"), 0)
					})
				})
			}
		}
	}
}

func TestAReceivingEndThatItsSenderHasForgottenGoesWithItsQueue(t *testing.T) {
	Run(t, func(w *World) {
		a, b := pair(w, "")
		a.Put("Q", "1")
		awaitEmpty(w, a)
		a.Lane(b).ForgetUnsaid()
		b.Clear("Q")
		b.Do("DELETE QLOCAL(Q)")
		awaitNoLanes(w, a, b)
		Equal(w, "warnings", a.Logged("rollback found"), 0)
	})
}

func TestAPutThatIsRefusedOrRolledBackMakesNoLane(t *testing.T) {
	Run(t, func(w *World) {
		a, _, _ := w.Offline()
		a.Stage("Q@B", w.Message("1"))(false)
		a.Do("ALTER QLOCAL(" + catalog.TransmitQueue + ") MAXDEPTH(0)")
		w.Refused(a.Send(a.Open("Q@B"), w.Message("1")), reason.QueueFull)
		Equal(w, "lanes", a.Lanes.Len(), 0)
	})
}

// The first release kept a lane for every put, refused ones too.
func TestUnusedLanesInAStoreGoAStepAtATime(t *testing.T) {
	const lanes = 1000
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		for i := range lanes {
			a.Lanes.To(b.Instance(fmt.Sprint("Q", i)))
		}
		if more := a.Lanes.Tend(time.Now()); !more || a.Lanes.Len() < lanes/2 {
			w.Fatalf("one hold of the lock left only %d", a.Lanes.Len())
		}
		a.Restart()
		w.Pass(time.Second)
		Equal(w, "lanes", a.Lanes.Len(), 0)
		Equal(w, "what is stored of them", a.StoredLanes(), 0)
	})
}

func TestWhatWaitedForARebuiltMemberPassesInStepsAndIsNotOvertaken(t *testing.T) {
	const lanes = 600
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Crash()
		w.Pass(time.Second)
		putToEach(w, a, "Q%d@B", lanes, w.Message("old"))
		old := b.Self
		b.Rebuild()
		a.Directory.Replace(old, b.Self)
		last := fmt.Sprint("Q", lanes-1)
		a.Put(last+"@B", "new")
		defineMany(b, lanes, "")
		b.Join()
		awaitEmpty(w, a)
		expectEachToHave(w, b, lanes-1, 1)
		Equal(w, "on the last queue", b.On(last), "old new")
	})
}
