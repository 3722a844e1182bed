package explain_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// trace explains a put on A, as its outcome and each candidate's share or the step that dropped it.
func trace(w *World, a *Member, name, label string, down ...string) string {
	w.Helper()
	groups, refusal := a.Route(route.ParseName(name), route.AnyRouting, w.Message(label), down)
	if refusal != nil {
		return refusal.Code.Name()
	}
	text := string(groups[0].Outcome)
	for _, c := range groups[0].Candidates {
		if c.Step == "" {
			text += fmt.Sprintf(", %s %.0f%%", c.Manager, c.Share)
		} else {
			text += fmt.Sprintf(", %s dropped: %s against %s", c.Manager, c.Value, c.Best)
		}
	}
	return text
}

func TestARouteShowsTheStepThatDroppedEachCandidate(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		for _, m := range []*Member{a, b} {
			m.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		}
		Equal(w, "with a local instance", trace(w, a, "Q", "m"), "DELIVERED, A 100%, B dropped: remote against local")
		a.Do("ALTER QLOCAL(Q) CLWLUSEQ(ANY)", "ALTER CHANNEL(TO.A) CHLTYPE(CLUSRCVR) CLWLWGHT(25)")
		Equal(w, "by weight", trace(w, a, "Q", "m"), "DELIVERED, A 33%, B 67%")
		b.Do("ALTER QLOCAL(Q) CLWLPRTY(9)")
		Equal(w, "by priority", trace(w, a, "Q", "m"), "DELIVERED, B 100%, A dropped: 0 against 9")
		Equal(w, "if B were down", trace(w, a, "Q", "m", "B"), "DELIVERED, A 100%, B dropped: retrying against available")
		b.Do("ALTER QLOCAL(Q) CLWLRANK(5)")
		Equal(w, "if it had the top rank too", trace(w, a, "Q", "m", "TO.B"), "PARKED, B 100%, A dropped: 0 against 5")
		b.Do("ALTER QLOCAL(Q) FILTER('kind = ''r''')")
		Equal(w, "with a filter", trace(w, a, "Q", "blue"), "DELIVERED, A 100%, B dropped: filtered out against eligible")
		Equal(w, "if a stranger were down", trace(w, a, "Q", "m", "NOBODY"), reason.BadValue.Name())
	})
}

func TestARouteToANamedMemberSaysWhenTheQueueIsNotKnownThere(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		Equal(w, "a queue that B advertises", trace(w, a, "Q@B", "m"), "DELIVERED, B 100%")
		Equal(w, "on a member that does not", trace(w, a, "Q@C", "m"), "SENT, C 100%")
		groups, _ := a.Route(route.ParseName("NOSUCH@B"), route.AnyRouting, w.Message("m"), []string{"B"})
		Equal(w, "while B is down", groups[0].Outcome, "PARKED")
		w.Contains(groups[0].Explanation, "NOSUCH is not known there")
	})
}

func TestARouteShowsAGroupsBindingAndChangesNothing(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := w.Offline()
		for _, m := range []*Member{b, c} {
			m.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(GROUP)")
		}
		Equal(w, "a new group", trace(w, a, "Q", "1/x", "B"), "DELIVERED, C 100%, B dropped: retrying against available")
		Equal(w, "with nobody down", trace(w, a, "Q", "1/x"), "DELIVERED, B 50%, C 50%")
		a.Put("Q", "1/x")
		Equal(w, "the real put, which is the first of the rotation", a.WaitingFor(b), "1/x")
		Equal(w, "the group once it is bound", trace(w, a, "Q", "2/x"), "DELIVERED, B 100%, C dropped: unbound against bound")
	})
}

func TestMembersAndTheirQueuesAreListedWithWhatIsKnownOfThem(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := hosts(w, "")
		c.Consume("Q", "")
		w.Settle()
		var members, queues []string
		for _, m := range b.Members() {
			members = append(members, fmt.Sprint(m.Name, " ", m.Definition, " ", m.State))
		}
		Equal(w, "B's view", strings.Join(members, ", "), "A CLUSSDRB RUNNING, B CLUSRCVR RUNNING, C CLUSSDRA INACTIVE")
		for _, m := range []*Member{a, b} {
			for _, q := range m.ClusterQueues() {
				queues = append(queues, fmt.Sprint(q.Manager, " ", q.Consumers))
			}
		}
		Equal(w, "the consumers that A knows of, then B", strings.Join(queues, ", "), "B 0, C 1, B 0, C -1")
	})
}
