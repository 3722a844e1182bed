package peer_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

func TestARuleAgainstAMemberEndsItsChannelsBothWaysUntilItIsRemoved(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		const rule = "SET CHLAUTH(*) TYPE(QMGRMAP) QMNAME(B) "
		a.Do(rule + "USERSRC(NOACCESS)")
		Equal(w, "A can send to B", a.Channels.Sender("TO.B").CanSend(), false)
		w.Pass(time.Second)
		Equal(w, "A hears from B", a.Channels.HearsFrom(b.Self), false)
		Equal(w, "A's outage is put down to a rule", a.Channels.Sender("TO.B").Outage().Blocked, true)
		Equal(w, "B's is put down to a refusal", b.Channels.Sender("TO.A").Outage().Refused, true)

		a.Do(rule + "ACTION(REMOVE)")
		awaitState(w, a, b, peer.Running)
		awaitState(w, b, a, peer.Running)
	})
}

func TestASenderInAnotherClusterIsRefusedAndItsCauseIsLoggedOnce(t *testing.T) {
	Run(t, func(w *World) {
		a, _ := w.Pair()
		stranger := w.Add("S")
		stranger.Do(fmt.Sprintf("DEFINE CHANNEL(TO.A) CHLTYPE(CLUSSDR) CLUSTER(OTHER) CONNAME('%s')", a.Conname()))
		stranger.Start()
		w.Pass(5 * time.Second)
		const cause = "they must name the same cluster"
		w.Contains(stranger.Channels.Sender("TO.A").Status().Problem, cause)
		Equal(w, "lines in the log", stranger.Logged(cause), 1)
	})
}

func TestASurveyReportsEachMemberOrWhyItCannotBeReached(t *testing.T) {
	Run(t, func(w *World) {
		_, b, c := trio(w)
		c.Crash()
		var reports []peer.Report
		var outages []peer.Outage
		w.Unlocked(func() { reports, outages = b.Channels.Survey(context.Background()) })
		Equal(w, "the reports", fmt.Sprint(reports), "[{A the report of A}]")
		Equal(w, "the outages", len(outages), 1)
		Equal(w, "the member that is down", outages[0].Member, "C")
	})
}
