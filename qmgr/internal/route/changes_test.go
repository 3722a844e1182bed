package route_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

func TestAConsumerHasOnlyItsOwnQueuesRoutesWorkedOutAgain(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		for _, m := range []*Member{a, b} {
			m.Do("DEFINE QLOCAL(Q) CLUSTER(C) CLWLMODE(ON_DEMAND)", "DEFINE QLOCAL(OTHER) CLUSTER(C) CLWLMODE(ON_DEMAND)")
		}
		w.Settle()
		other := a.Routes.RoutesOf("OTHER")[0]
		for i, host := range []*Member{a, b} {
			wanted := func() bool { return a.Routes.RoutesOf("Q")[0].Profiles[i].Demand.Any() }
			Equal(w, "wanted before", wanted(), false)
			detach := host.Consume("Q", "")
			w.Until("the consumer counts", wanted)
			detach()
			w.Until("it no longer does", func() bool { return !wanted() })
		}
		Equal(w, "the other queue's route has been kept", a.Routes.RoutesOf("OTHER")[0] == other, true)
	})
}

func TestAChangeToOneQueueLeavesNoRouteStale(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(X) CLUSTER(C) ADDRESS(Y)", "DEFINE QLOCAL(Z) CLUSTER(C) ADDRESS(X) ROUTING(MULTICAST)")
		names, random := []string{"X", "Y", "Z"}, rand.New(rand.NewPCG(1, 0))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		routes := func() (all string) {
			for _, address := range append(names, "") {
				for _, name := range append(names, "") {
					all += fmt.Sprint(a.Routes.Route(route.Target{Address: address, Queue: name}).Fingerprint, " ")
				}
			}
			return all
		}
		for step := range 300 {
			name := pick(names...)
			if random.IntN(4) == 0 {
				a.Catalog.Delete(mqsc.FamilyQueue, name)
			} else {
				values := map[mqsc.Attr]string{"ADDRESS": pick(names...), "ROUTING": pick("ANYCAST", "MULTICAST"), "CLUSTER": pick("C", "")}
				a.Catalog.Set(a.Catalog.Copy(mqsc.KindQLocal.Template(), name, values))
			}
			a.Queues.Redefine(name)
			a.Routes.QueueChanged(name)
			cached := routes()
			a.Routes.Invalidate()
			Equal(w, fmt.Sprint("the routes after step ", step), cached, routes())
		}
	})
}

func TestAReleaseLetsOthersInBetweenGroups(t *testing.T) {
	const groups = 4 * store.UnitMessages
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(GROUP)")
		h, keys := a.Open("Q"), make([]route.GroupKey, groups)
		for i := range keys {
			_, err := h.Route(w.Context(), &route.Message{Group: fmt.Sprint(i)})
			w.Must(err)
			keys[i] = a.Routes.RoutesOf("Q")[0].GroupKey(fmt.Sprint(i))
		}
		released := func() (count int) {
			for _, key := range keys {
				if !a.Routes.HasGroup(key) {
					count++
				}
			}
			return count
		}
		largest := a.LargestStep(released, func() {
			_, err := a.Routes.Release([]cluster.QMID{b.Self})
			w.Must(err)
		})
		Equal(w, "released", released(), groups)
		if largest > 2*store.UnitMessages {
			w.Errorf("%d were released between two commits", largest)
		}
	})
}
