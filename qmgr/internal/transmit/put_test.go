package transmit_test

import (
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func TestAPutStoresAllItsCopiesOrNone(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C) ADDRESS(NEWS) ROUTING(MULTICAST)")
		a.Do("DEFINE QLOCAL(SMALL) ADDRESS(NEWS) ROUTING(MULTICAST) MAXDEPTH(1)")
		a.Put("NEWS", "1")
		w.Refused(a.Send(a.Open("NEWS"), w.Message("2")), reason.QueueFull)
		w.Settle()
		Equal(w, "the local copies", a.On("SMALL"), "1")
		Equal(w, "the remote copies", a.WaitingFor(b), "1")
	})
}

func TestAStagedPutKeepsItsRoomAndJoinsTheLaneAtItsCommit(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		a.Do("ALTER QLOCAL(" + catalog.TransmitQueue + ") MAXDEPTH(2)")
		endKept, endDropped := a.Stage("Q", w.Message("kept")), a.Stage("Q", w.Message("dropped"))
		w.Refused(a.Send(a.Open("Q"), w.Message("third")), reason.QueueFull)
		endDropped(false)
		a.Put("Q", "plain")
		endKept(true)
		Equal(w, "on the lane", a.WaitingFor(b), "plain kept")
		Equal(w, "the depth", a.Depth(), 2)
	})
}

func TestAMessageCountsOnItsChannelsOwnTransmissionQueue(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		a.Put("Q", "1 2")
		a.Do("ALTER QMGR DEFCLXQ(CHANNEL)")
		Equal(w, "on the shared queue", a.Depth(), 0)
		Equal(w, "on the channel's", a.Lanes.Depth("SYSTEM.CLUSTER.TRANSMIT.TO.B"), 2)
	})
}
