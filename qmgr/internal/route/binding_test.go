package route_test

import (
	"context"
	"testing"
	"time"

	"github.com/siding-mq/siding/cluster"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

func TestAHandleKeepsItsFirstChoiceUntilThatIsReleased(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := hosted(w, "DEFBIND(OPEN)")
		h := a.Open("Q")
		Equal(w, "one handle", sequence(w, a, h, "1 2 3"), "B B B")
		w.SetTier(b, cluster.Retrying)
		Equal(w, "with its channel down", sequence(w, a, h, "4"), "B")
		_, err := a.Routes.Release([]cluster.QMID{b.Self})
		w.Must(err)
		Equal(w, "after a release", sequence(w, a, h, "5 6"), "C C")
	})
}

func TestAHandleIsNotBoundToAMemberThatFailsItsProbe(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := hosted(w, "DEFBIND(OPEN)")
		var probed []string
		w.OnProbe = func(channel string) {
			probed = append(probed, channel)
			w.SetTier(b, cluster.Retrying)
		}
		Equal(w, "the choice", sequence(w, a, a.Open("Q"), "1 2"), "C C")
		Equal(w, "the first probe", probed[0], "TO.B")
	})
}

func TestOnlyAForwarderChoosesAgainWhenItsInstanceHasGone(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := hosted(w, "DEFBIND(OPEN)")
		b.Do("ALTER QLOCAL(Q) CLWLPRTY(9)")
		application, forwarder := a.Open("Q"), a.Routes.NewForwarder(route.Name{Queue: "Q"}, route.AnyRouting)
		Equal(w, "both choices", sequence(w, a, application, "1")+sequence(w, a, forwarder, "1"), "BB")
		b.Do("DELETE QLOCAL(Q)")
		w.Refused(refusal(w, application), reason.UnknownObject)
		Equal(w, "the forwarder's next choice", sequence(w, a, forwarder, "2"), "C")
	})
}

func TestAHandleFollowsItsMemberWhenThatIsRebuilt(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		w.Settle()
		h := a.Open("Q")
		Equal(w, "the choice", sequence(w, a, h, "1"), "B")
		b.Rebuild()
		b.Join("DEFINE QLOCAL(Q) CLUSTER(C)")
		w.Settle()
		routed, err := h.Route(context.Background(), w.Message("2"))
		w.Must(err)
		Equal(w, "the destination", routed.Copies[0].To.Instance, b.Instance("Q"))
	})
}

func TestAGroupStaysWithItsInstanceAcrossHandlesAndARestart(t *testing.T) {
	Run(t, func(w *World) {
		a, _, _ := hosted(w, "DEFBIND(GROUP)")
		Equal(w, "two groups", sequence(w, a, a.Open("Q"), "1/x 2/y 3/y 4/x"), "B C C B")
		a.Store.Commit()
		a.Restart()
		Equal(w, "after a restart", sequence(w, a, a.Open("Q"), "5/y 6/x"), "C B")
	})
}

func TestAGroupIsForgottenOnlyAfterADayWithoutUse(t *testing.T) {
	Run(t, func(w *World) {
		a, _, _ := hosted(w, "DEFBIND(GROUP)")
		sequence(w, a, a.Open("Q"), "1/x")
		group := a.Routes.RoutesOf("Q")[0].GroupKey("x")
		a.Routes.Tend(time.Now().Add(24 * time.Hour))
		Equal(w, "bound after a day", a.Routes.HasGroup(group), true)
		a.Routes.Tend(time.Now().Add(26 * time.Hour))
		Equal(w, "bound some hours later", a.Routes.HasGroup(group), false)
	})
}

func TestAMessageThatItsGroupsInstanceFiltersOutIsRoutedAlone(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := hosted(w, "DEFBIND(GROUP)")
		b.Do("ALTER QLOCAL(Q) CLWLPRTY(9) FILTER('kind = ''r''')")
		Equal(w, "one group", sequence(w, a, a.Open("Q"), "red/x blue/x red/x"), "B C B")
	})
}
