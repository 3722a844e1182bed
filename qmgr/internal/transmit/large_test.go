package transmit_test

import (
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	largePieces = 6
	takesLarge  = "MAXMSGL(10000000)"
)

func largeMessage() *route.Message {
	return &route.Message{Data: make([]byte, largePieces*store.PieceBytes), Priority: 4, Persistence: route.Persistent}
}

func TestALargePutKeepsItsRoomWhileOtherPutsGoAhead(t *testing.T) {
	Run(t, func(w *World) {
		a, _, _ := w.Offline()
		a.Do("ALTER QMGR "+takesLarge, "DEFINE QLOCAL(Q) MAXDEPTH(2) "+takesLarge)
		// This runs once the first piece is on disk.
		a.Store.After(func() {
			Equal(w, "the pieces so far", a.StoredPieces(), 1)
			w.Must(a.Send(a.Open("Q"), w.Message("small")))
			w.Refused(a.Send(a.Open("Q"), w.Message("third")), reason.QueueFull)
		})
		w.Must(a.Send(a.Open("Q"), largeMessage()))
		w.Settle()
		Equal(w, "the depth", a.Queues.Get("Q").Depth(), 2)
		Equal(w, "the pieces", a.StoredPieces(), largePieces)
	})
}

func TestALargeArrivalIsStoredInPiecesAndLeavesNoneIfItIsRefused(t *testing.T) {
	for attributes, want := range map[string]int{takesLarge: largePieces, "MAXMSGL(100)": 0} {
		Run(t, func(w *World) {
			a, b := pair(w, attributes)
			a.Do("ALTER QMGR "+takesLarge, "ALTER QLOCAL("+catalog.TransmitQueue+") "+takesLarge)
			b.Do("ALTER QMGR "+takesLarge, "ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) "+takesLarge)
			w.Settle()
			commits := func() uint64 {
				latency, _ := b.Store.Commits()
				count, _ := latency.Cumulative()
				return count
			}
			before := commits()
			w.Must(a.Send(a.Open("Q"), largeMessage()))
			w.Until("B has answered", func() bool { return a.Depth() == 0 || a.Lane(b).Refusal().Code != 0 })
			w.Must(b.Store.Wait())
			Equal(w, "the pieces at B", b.StoredPieces(), want)
			Equal(w, "each had a commit", commits()-before > largePieces, true)
		})
	}
}

func TestParkedLargeMessagesGiveWayOnlyWhileCommitsAreHeldUp(t *testing.T) {
	const count, pause = 4, 100 * time.Millisecond
	for _, c := range []struct {
		name                  string
		parkedFor, commitTime time.Duration
		isSlowed              bool
	}{
		{"parked, and a commit is held up", time.Minute, time.Second, true},
		{"parked", time.Minute, time.Millisecond, false},
		{"just put, and a commit is held up", 0, time.Second, false},
	} {
		Run(t, func(w *World) {
			a, b := pair(w, "")
			a.CommitTime.Store(int64(time.Millisecond))
			w.Must(a.Channels.StopChannel("TO.B", peer.StopOptions{}))
			for range count {
				w.Must(a.Send(a.Open("Q"), &route.Message{Data: make([]byte, 4_000_000), Priority: 4, Persistence: route.Persistent}))
			}
			w.Must(a.Store.Wait())
			w.Pass(c.parkedFor)
			a.CommitTime.Store(int64(c.commitTime))
			a.Do("DEFINE QLOCAL(QUIET)")
			w.Must(a.Store.Wait())
			a.CommitTime.Store(int64(time.Millisecond))
			began := time.Now()
			w.Must(a.Channels.StartChannel("TO.B"))
			w.Until("B has them", func() bool { return b.Queues.Get("Q").Depth() == count })
			Equal(w, c.name+": they were slowed", time.Since(began) > count*pause, c.isSlowed)
		})
	}
}
