package explain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// hosts returns three members on the network, of which B and C have an instance of Q. B's has the higher priority.
func hosts(w *World, attributes string) (a, b, c *Member) {
	a, b = w.Pair()
	c = w.Join("C")
	b.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(NOTFIXED) CLWLPRTY(9) " + attributes)
	c.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(NOTFIXED) " + attributes)
	w.Settle()
	return a, b, c
}

func commandsOf(d explain.Diagnosis) string {
	var lines []string
	for _, c := range d.Commands {
		lines = append(lines, c.Manager+"> "+c.Text)
	}
	return strings.Join(lines, "; ")
}

// checkLane checks the diagnosis of the only lane that has messages.
func checkLane(w *World, m *Member, why explain.Why, mentions, commands string) {
	w.Helper()
	w.Pass(time.Second)
	lanes := m.Transmissions()
	Equal(w, "lanes with messages", len(lanes), 1)
	check(w, lanes[0].Diagnosis, why, mentions, commands)
}

// checkQueue checks the diagnosis of a member's own instance of Q.
func checkQueue(w *World, m *Member, why explain.Why, mentions, commands string) {
	w.Helper()
	w.Pass(time.Second)
	check(w, m.Backlog(m.Queues.Get("Q")), why, mentions, commands)
}

func check(w *World, d explain.Diagnosis, why explain.Why, mentions, commands string) {
	w.Helper()
	Equal(w, "the word for: "+d.Explanation, d.Why, why)
	w.Contains(d.Explanation, mentions)
	Equal(w, "the commands", commandsOf(d), commands)
}

func TestMessagesForAMemberThatIsDownSayWhyNoOtherTakesThem(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := hosts(w, "")
		b.Do("ALTER QLOCAL(Q) CLWLRANK(7)")
		w.Settle()
		b.Crash()
		w.Until("B is found to be down", func() bool { return a.State(b) == peer.Retrying })
		a.Put("Q", "free")
		checkLane(w, a, explain.WhyRank, "B outranks C", "C> ALTER QLOCAL('Q') CLWLRANK(7)")

		a.Put("Q@B", "bound")
		c.Do("ALTER QLOCAL(Q) CLWLRANK(7)")
		checkLane(w, a, explain.WhyBound, "C could take them", "A> RELEASE CLUSQMGR('B')")

		c.Do("DELETE QLOCAL(Q)")
		checkLane(w, a, explain.WhyUnreachable, "No other instance is available", "")
	})
}

func TestMessagesForAMemberThatIsUpSayWhatIsInTheirWay(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		w.Must(a.Channels.StopChannel("TO.B", peer.StopOptions{}))
		a.Put("Q@B", "1 2")
		checkLane(w, a, explain.WhyStopped, "TO.B is stopped", "A> START CHANNEL('TO.B')")

		const transmitQueue = "ALTER QLOCAL('" + catalog.TransmitQueue + "') "
		a.Do(transmitQueue + "GET(DISABLED)")
		w.Must(a.Channels.StartChannel("TO.B"))
		checkLane(w, a, explain.WhyDisabled, "GET(DISABLED)", "A> "+transmitQueue+"GET(ENABLED)")

		a.Do(transmitQueue + "GET(ENABLED)")
		checkLane(w, a, explain.WhyRefused, "B has no queue of that name", "")

		b.Do("DEFINE QLOCAL(Q) MAXDEPTH(1)")
		b.Await("Q", "1")
		checkLane(w, a, explain.WhyFull, "Q on B is full", "")
		status := a.ChannelStatuses()[1]
		Equal(w, "the channel and its count", fmt.Sprint(status.Name, " ", status.Waiting), "TO.B 1")
		w.Contains(status.Problem, "2053")
	})
}

func TestHeldMessagesSayWhyNoConsumerGetsThem(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := hosts(w, "CLWLMODE(ON_DEMAND)")
		a.Put("Q", "blue")
		checkLane(w, a, explain.WhyNoConsumer, "No consumer is known on B and C", "")
		c.Consume("Q", "kind = 'r'")
		checkLane(w, a, explain.WhySelector, "on C select only [kind = 'r']", "")
		b.Do("ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) CLWLRANK(3)")
		checkLane(w, a, explain.WhyRank, "only the outranked have consumers", "C> ALTER CHANNEL('TO.C') CHLTYPE(CLUSRCVR) CLWLRANK(3)")
	})
}

func TestALocalQueueSaysWhyItsMessagesAreNotRedistributed(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(NOTFIXED)")
		a.Put("Q", "1 2")
		checkQueue(w, a, explain.WhyAlone, "no other instance", "")

		const on = "ALTER QLOCAL('Q') CLWLMODE(ON_DEMAND) REDISTDL(0)"
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C) MAXDEPTH(1)")
		b.Consume("Q", "")
		checkQueue(w, a, explain.WhyMode, "there are consumers on B", "A> "+on+"; B> "+on)
		a.Do("ALTER QLOCAL(Q) CLWLMODE(ON_DEMAND)")
		checkQueue(w, a, explain.WhyNoDelay, "REDISTDL is NEVER", "A> ALTER QLOCAL('Q') REDISTDL(0)")
		a.Do("ALTER QLOCAL(Q) REDISTDL(5000)")
		checkQueue(w, a, explain.WhyDelay, "moves to B in 4s", "")
		b.Await("Q", "1")
		checkQueue(w, a, explain.WhyFull, "no room for more on B", "")
		a.Consume("Q", "")
		checkQueue(w, a, explain.WhyConsuming, "has a consumer here", "")
	})
}

func TestADrainAccountsForEveryMessageThatIsLeft(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		a.Do("DEFINE QLOCAL(PRIVATE)", "DEFINE QLOCAL(Q) CLUSTER(C) DEFBIND(GROUP)")
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C) MAXDEPTH(1)")
		a.Put("PRIVATE", "p")
		a.Put("Q", "1 2 3 grouped/x")
		Equal(w, "remainders before the drain", len(a.Remainders()), 0)
		a.Redistributor.Drain(true)
		w.Pass(time.Second)
		var lines []string
		for _, r := range a.Remainders() {
			lines = append(lines, fmt.Sprint(r.Queue, " ", r.Messages, " ", r.Prospect))
		}
		Equal(w, "the remainders", strings.Join(lines, ", "), "PRIVATE 1 STUCK, Q 2 WAITING, Q 1 STUCK")
	})
}

func TestANameCannotEndTheQuotesOfASuggestedCommand(t *testing.T) {
	var d explain.Diagnosis
	d.Run("A", "START CHANNEL('%s')", "X') FORCE('")
	if got, want := commandsOf(d), "A> START CHANNEL('X'') FORCE(''')"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
