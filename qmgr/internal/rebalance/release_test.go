package rebalance_test

import (
	"context"
	"testing"

	"github.com/siding-mq/siding/cluster"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/rebalance"
)

func TestAReleaseUnbindsWhatItCanAndCountsTheRest(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := preferringB(w, "DEFBIND(GROUP)")
		b.Do("DEFINE QLOCAL(ONLY) CLUSTER(C)")
		a.Put("Q", "1/x 2/x")
		a.Put("Q@B", "3")
		a.Put("ONLY", "fenced")
		a.Put("PRIVATE@B", "private")
		w.SetTier(b, cluster.Retrying)
		done, err := a.Reallocator.Release("B")
		w.Must(err)
		Equal(w, "the outcome", done, rebalance.Unbound{Messages: 4, Groups: 1, Fenced: 1, Private: 1})
		w.Settle()
		Equal(w, "for C", a.WaitingFor(c), "1/x 2/x 3")
	})
}

func TestAReleaseIsRefusedForAnUnknownMemberOrOneWhoseChannelRuns(t *testing.T) {
	Run(t, func(w *World) {
		a, _ := w.Pair()
		for name, want := range map[string]reason.Code{"B": reason.InUse, "NOBODY": reason.UnknownObject} {
			_, err := a.Reallocator.Release(name)
			w.Refused(err, want)
		}
	})
}

func TestAReplayPutsTheChosenDeadLettersInOrderAndKeepsThoseRefused(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("DEFINE QLOCAL(DEAD)", "ALTER QMGR DEADQ(DEAD)")
		a.Put("OTHER@B", "other")
		b.Await("DEAD", "other")
		a.Put("Q@B", "1 2 3")
		b.Await("DEAD", "other 1 2 3")

		b.Do("DEFINE QLOCAL(Q) MAXDEPTH(2)")
		done, err := b.Reallocator.Replay(context.Background(), b.Queues.Get("DEAD"), rebalance.Replay{Destination: "Q"})
		w.Must(err)
		Equal(w, "replayed and refused", [2]int{done.Messages, done.Refused}, [2]int{2, 1})
		w.Refused(done.Refusal, reason.QueueFull)
		b.Await("Q", "1 2")
		Equal(w, "still dead", b.On("DEAD"), "other 3")
	})
}
