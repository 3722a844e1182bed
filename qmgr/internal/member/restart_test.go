package member_test

import (
	"reflect"
	"testing"

	"github.com/siding-mq/siding/cluster"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
)

func TestARestartCostsAPeerNothingForEachQueue(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		w.Until("A knows of Q", func() bool { return a.Routes.AdvertisedAt(b.Instance("Q")) != nil })
		before := a.Directory.Of(b.Self)[0]
		b.Restart()
		w.Until("A has the renewed record", func() bool { return a.Directory.Of(b.Self)[0].After(before.Stamp) })
		identity := func(r *cluster.Record) uintptr { return reflect.ValueOf(r.Queues).Pointer() }
		Equal(w, "its queues are those that it had", identity(a.Directory.Of(b.Self)[0]), identity(before))
	})
}

func TestAPeerWithAnotherVersionGetsTheWholeRecordAfterARestart(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Stop()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		w.Settle()
		b.Restart()
		a.Restart()
		w.Until("A knows of Q", func() bool { return a.Routes.AdvertisedAt(b.Instance("Q")) != nil })
	})
}
