package peer_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/siding-mq/siding/cluster"
	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

func awaitState(w *World, from, to *Member, want peer.State) {
	w.Helper()
	w.Until(fmt.Sprintf("%s's sender to %s is %s", from.Name, to.Name, want), func() bool { return from.State(to) == want })
}

// trio returns a repository and two members, of which B knows C but has no need to send to it.
func trio(w *World) (a, b, c *Member) {
	a, b = w.Pair()
	c = w.Join("C")
	w.Until("B knows C", func() bool { return b.Channels.Sender("TO.C") != nil })
	return a, b, c
}

func TestAnAutomaticSenderRunsFromItsFirstUseUntilItsDisconnectInterval(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := trio(w)
		for _, m := range []*Member{b, c} {
			m.Do("ALTER CHANNEL(" + m.Channel() + ") CHLTYPE(CLUSRCVR) DISCINT(3)")
		}
		w.Settle()
		Equal(w, "before its first use", b.State(c), peer.Inactive)
		b.Channels.Sender("TO.C").Use()
		Equal(w, "while it dials", b.State(c), peer.Binding)
		w.Pass(2 * time.Second)
		Equal(w, "within DISCINT", b.State(c), peer.Running)
		w.Pass(2 * time.Second)
		Equal(w, "after DISCINT", b.State(c), peer.Inactive)
		Equal(w, "the repository's sender, which carries records", a.State(c), peer.Running)
	})
}

func TestASenderRunsWhileItsPeersDemandIsNeededAndCarriesThatDemand(t *testing.T) {
	Run(t, func(w *World) {
		_, b, c := trio(w)
		c.Do("DEFINE QLOCAL(Q) CLUSTER(C) CLWLMODE(ON_DEMAND)")
		awaitState(w, b, c, peer.Running)
		c.Consume("Q", "kind = 'r'")
		w.Settle()
		Equal(w, "the selectors known", fmt.Sprint(b.Channels.Demand("TO.C")["Q"].Selectors), "[kind = 'r']")
		w.Must(c.Channels.StopChannel("TO.C", peer.StopOptions{}))
		w.Settle()
		Equal(w, "demand is known over a stopped channel", b.Channels.Demand("TO.C") != nil, false)
	})
}

func TestSilenceFailsASenderAfterThePeerTimeout(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Crash()
		w.Pass(3 * time.Second)
		Equal(w, "within PEERTMO", a.State(b), peer.Running)
		w.Pass(3 * time.Second)
		Equal(w, "after PEERTMO", a.State(b), peer.Retrying)
		Equal(w, "its tier", a.Channels.Tier("TO.B"), cluster.Retrying)
		Equal(w, "the member of the outage", a.Channels.Outages()[0].Member, "B")
	})
}

func TestAMemberThatStartsIsRetriedAtOnce(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) SHORTRTY(0) LONGTMR(3600)")
		w.Settle()
		b.Stop()
		w.Pass(20 * time.Second) // the ALTER has earned one early attempt, which must fail first
		Equal(w, "the next retry is far off", time.Until(a.Channels.Sender("TO.B").Status().NextRetry) > time.Minute, true)
		b.Restart()
		w.Pass(time.Second)
		Equal(w, "the sender", a.State(b), peer.Running)
	})
}

func TestASenderThatHasUsedItsRetriesWaitsForAnOperator(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		b.Do("ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) SHORTRTY(1) SHORTTMR(1) LONGRTY(0)")
		w.Settle()
		w.Cut(a, b)
		awaitState(w, a, b, peer.Stopped)
		w.Contains(a.Channels.Sender("TO.B").Status().Problem, "retries are used up")
		w.Mend()
		w.Pass(10 * time.Second)
		Equal(w, "with the network mended", a.State(b), peer.Stopped)
		w.Must(a.Channels.StartChannel("TO.B"))
		awaitState(w, a, b, peer.Running)
	})
}

func TestAProbeReturnsOnceTheChannelHasAnsweredOrFailed(t *testing.T) {
	Run(t, func(w *World) {
		_, b, c := trio(w)
		w.Must(b.Channels.Probe(context.Background(), "TO.C"))
		Equal(w, "a live member", b.State(c), peer.Running)
		c.Crash()
		w.Must(b.Channels.Probe(context.Background(), "TO.C"))
		Equal(w, "a dead one", b.State(c), peer.Retrying)
	})
}

func TestAnotherQMIDAtAMembersAddressReplacesIt(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		predecessor := b.Self
		b.Rebuild()
		b.Join()
		successor, _ := a.Directory.Current(predecessor)
		Equal(w, "the successor", successor, b.Self)
	})
}
