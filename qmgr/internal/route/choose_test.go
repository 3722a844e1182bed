package route_test

import (
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/cluster"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// sequence routes a message to Q for each label, through one handle, and returns the members that were chosen.
func sequence(w *World, from *Member, h *route.Handle, labels string) string {
	w.Helper()
	var members []string
	for label := range strings.FieldsSeq(labels) {
		members = append(members, strings.TrimPrefix(destinations(w, from, h, label), "Q@"))
	}
	return strings.Join(members, " ")
}

// hosted returns an offline cluster in which B and C have an instance of Q.
func hosted(w *World, attributes string) (a, b, c *Member) {
	a, b, c = w.Offline()
	b.Do("DEFINE QLOCAL(Q) CLUSTER(C) " + attributes)
	c.Do("DEFINE QLOCAL(Q) CLUSTER(C) " + attributes)
	return a, b, c
}

func TestACandidateHasTheValuesOfItsMembersReceiver(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := hosted(w, "DEFBIND(NOTFIXED)")
		h := a.Open("Q")
		b.Do("ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) CLWLWGHT(75)")
		c.Do("ALTER CHANNEL(TO.C) CHLTYPE(CLUSRCVR) CLWLWGHT(25)")
		Equal(w, "B's share of eight", strings.Count(sequence(w, a, h, "1 2 3 4 5 6 7 8"), "B"), 6)

		c.Do("ALTER CHANNEL(TO.C) CHLTYPE(CLUSRCVR) CLWLPRTY(9)")
		Equal(w, "by priority", sequence(w, a, h, "1 2"), "C C")
		w.SetTier(c, cluster.Retrying)
		Equal(w, "with the top priority down", sequence(w, a, h, "1 2"), "B B")
		c.Do("ALTER CHANNEL(TO.C) CHLTYPE(CLUSRCVR) CLWLRANK(9)")
		Equal(w, "with the top rank down", sequence(w, a, h, "1 2"), "C C")
	})
}

func TestALocalInstanceIsUsedAloneUnlessUseQueueIsAny(t *testing.T) {
	Run(t, func(w *World) {
		a, _, _ := hosted(w, "DEFBIND(NOTFIXED)")
		a.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(NOTFIXED)")
		Equal(w, "by default", sequence(w, a, a.Open("Q"), "1 2 3"), "A A A")
		a.Do("ALTER QMGR CLWLUSEQ(ANY)")
		Equal(w, "with CLWLUSEQ(ANY)", sequence(w, a, a.Open("Q"), "1 2 3"), "A B C")
	})
}

func TestTheHostsOnDemandModeFollowsConsumersAndTheirSelectors(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := hosted(w, "CLWLMODE(ON_DEMAND)")
		h := a.Open("Q")
		Equal(w, "members whose demand is needed", len(a.Routes.DemandSources(HeldLock{})), 2)
		Equal(w, "with no consumer", sequence(w, a, h, "red"), "held")
		b.Consume("Q", "kind = 'r'")
		c.Consume("Q", "kind = 'g'")
		Equal(w, "with selectors", sequence(w, a, h, "red green blue red"), "B C held B")
		w.SetTier(b, cluster.Retrying)
		Equal(w, "with the consumer out of reach", sequence(w, a, h, "red"), "held")

		a.Do("DEFINE ADDRSET('#') CLWLMODE(STRICT)")
		Equal(w, "with a mode set here", sequence(w, a, h, "red"), "C")
		Equal(w, "members whose demand is needed then", len(a.Routes.DemandSources(HeldLock{})), 0)
	})
}

func TestAnInstanceIsAvoidedOnlyForItsTime(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := hosted(w, "DEFBIND(NOTFIXED)")
		b.Do("ALTER QLOCAL(Q) CLWLPRTY(9)")
		a.Routes.Avoid(b.Instance("Q"), time.Now().Add(time.Second))
		Equal(w, "while it is avoided", sequence(w, a, a.Open("Q"), "1"), "C")
		a.Routes.Tend(time.Now().Add(time.Second))
		Equal(w, "afterwards", sequence(w, a, a.Open("Q"), "1"), "B")
	})
}
