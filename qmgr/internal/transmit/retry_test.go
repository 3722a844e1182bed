package transmit_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/discard"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

func TestNonPersistentRepliesToTemporaryQueuesThatHaveGoneAreDiscarded(t *testing.T) {
	const replies = 100
	Run(t, func(w *World) {
		a, b := w.Pair()
		reply := w.Message("late")
		reply.Persistence = route.NonPersistent
		putToEach(w, a, "AMQ.%d@B", replies, reply)
		awaitNoLanes(w, a, b)
		Equal(w, "counted", b.Discarded(discard.TemporaryEnded), replies)
		Equal(w, "refusals", a.Logged("refuse"), 0)

		putToEach(w, a, "MISSING%d@B", 1, reply)
		w.Pass(3 * time.Second)
		Equal(w, "waiting for a queue that may yet be defined", a.Depth(), 1)
	})
}

func TestRetriesBackOff(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Put("Q@B", "1")
		var waits []time.Duration
		for range 6 {
			w.Until("it is refused", func() bool { return a.Lane(b).RetryAt().After(time.Now()) })
			wait := time.Until(a.Lane(b).RetryAt())
			waits = append(waits, wait.Round(time.Second))
			w.Pass(wait)
		}
		Equal(w, "the waits", fmt.Sprint(waits), "[1s 2s 4s 8s 8s 8s]")
	})
}

func TestRefusedLanesCostTheSameHoweverManyThereAre(t *testing.T) {
	for _, lanes := range []int{40, 400} {
		Run(t, func(w *World) {
			a, b := w.Pair()
			putToEach(w, a, "AMQ.%d@B", lanes, w.Message("late"))
			w.Pass(3 * time.Second)
			before := a.Lanes.Visits()
			for i := range 20 {
				// A change of the records that leaves the way to B as it was.
				b.Do(fmt.Sprintf("DEFINE QLOCAL(NEW%d) CLUSTER(C)", i))
				w.Pass(time.Second)
			}
			if visits := a.Lanes.Visits() - before; visits == 0 || visits > 20*4 {
				w.Fatalf("%d lanes had %d visits in 20 s", lanes, visits)
			}
			if streams, lines := a.Lanes.Streams(), a.Logged("the receiver refuse"); streams > 1 || lines > 17 {
				w.Fatalf("%d lanes have %d streams, and %d lines in the log", lanes, streams, lines)
			}

			a.Put("Q@B", "1")
			w.Settle()
			b.Do("DEFINE QLOCAL(Q)")
			w.Pass(2 * time.Second)
			Equal(w, "what was refused for another cause", b.On("Q"), "1")

			giveDeadQueue(b)
			w.Pass(9 * time.Second)
			Equal(w, "dead letters, once there is a queue for them", b.Queues.Get("DEAD").Depth(), lanes)
		})
	}
}
