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
			checkNoRouteIsStale(w, a, names, step)
		}
	})
}

// checkNoRouteIsStale compares the route of every target that has those names with one worked out afresh, which it leaves cached.
func checkNoRouteIsStale(w *World, m *Member, names []string, step int) {
	names = append([]string{""}, names...)
	routes := func() (all string) {
		for _, first := range names {
			for _, second := range names {
				for _, target := range []route.Target{{Address: first, Queue: second}, {Manager: first, Queue: second}} {
					all += fmt.Sprint(m.Routes.Route(target).Fingerprint, " ")
				}
			}
		}
		return all
	}
	cached := routes()
	m.Routes.Invalidate()
	Equal(w, fmt.Sprint("the routes after step ", step), cached, routes())
}

// awaitRecord waits until one member has another's record as it now is.
func awaitRecord(w *World, m, of *Member) {
	w.Until("the record has come", func() bool { return m.Directory.Named(of.Name).Stamp == of.Directory.Named(of.Name).Stamp })
}

func TestAQueueOnAnotherMemberHasOnlyItsOwnRoutesWorkedOutAgain(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("DEFINE QLOCAL(OTHER) CLUSTER(C)")
		w.Settle()
		awaitRecord(w, a, b)
		other := a.Routes.RoutesOf("OTHER")[0]
		for _, change := range []struct {
			command string
			routes  int
		}{{"DEFINE QLOCAL(Q) CLUSTER(C) ADDRESS(NEWS) ROUTING(MULTICAST)", 1}, {"ALTER QLOCAL(Q) CLWLRANK(3)", 1}, {"DELETE QLOCAL(Q)", 0}} {
			b.Do(change.command)
			awaitRecord(w, a, b)
			Equal(w, "routes after "+change.command, len(a.Routes.RoutesOf("NEWS")), change.routes)
			Equal(w, "the other queue's route has been kept", a.Routes.RoutesOf("OTHER")[0] == other, true)
		}
	})
}

func TestAChangeToAnotherMembersRecordLeavesNoRouteStale(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Do("DEFINE QLOCAL(X) CLUSTER(C) ADDRESS(Y)")
		names, random := []string{"X", "Y", "Z"}, rand.New(rand.NewPCG(1, 0))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		for step := range 300 {
			name, rank := pick(names...), random.IntN(3)
			b.Catalog.Delete(mqsc.FamilyQueue, name)
			switch random.IntN(8) {
			case 0:
				b.Queues.Redefine(name)
				b.Do()
			case 1:
				b.Do(fmt.Sprintf("DEFINE QREMOTE(%s) CLUSTER(C) RQMNAME(B) CLWLRANK(%d)", name, rank))
			case 2:
				b.Do(fmt.Sprintf("DEFINE QALIAS(%s) CLUSTER(C) TARGET(T) CLWLRANK(%d)", name, rank))
			case 3:
				b.Queues.Redefine(name)
				b.Do(fmt.Sprintf("ALTER CHANNEL(%s) CHLTYPE(CLUSRCVR) CLWLRANK(%d)", b.Channel(), rank))
			default:
				b.Do(fmt.Sprintf("DEFINE QLOCAL(%s) CLUSTER(C) ADDRESS(%s) ROUTING(%s) CLWLRANK(%d)", name, pick(names...), pick("ANYCAST", "MULTICAST"), rank))
			}
			awaitRecord(w, a, b)
			checkNoRouteIsStale(w, a, names, step)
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
