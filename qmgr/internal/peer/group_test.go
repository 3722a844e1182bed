package peer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// replicatedPair returns the repository A and the group of B, which has the queue Q and a blank CONNAME.
func replicatedPair(w *World) (*Member, *Group) {
	a, b := w.Pair()
	b.Do("DEFINE QLOCAL(Q) CLUSTER(C)", "ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) CONNAME(' ')")
	w.Settle()
	g := b.Replicate()
	w.Settle()
	Equal(w, "the sender to the new group", a.State(b), peer.Running)
	return a, g
}

func connameOf(m *Member, name string) string { return m.Directory.Named(name).Receivers[0].Conname }

func TestABlankConnameAdvertisesEveryInstanceWithTheActiveOneFirst(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		Equal(w, "at first", connameOf(a, "B"), "192.0.2.2(1414),192.0.2.3(1414),192.0.2.4(1414)")
		g.Active.Crash()
		g.Elect("b")
		g.Move("a", replica.Listeners{Bind: "0.0.0.0", ChannelPort: 1500})
		w.Settle()
		Equal(w, "with a wildcard", connameOf(a, "B"), "192.0.2.3(1414),192.0.2.2(1500),192.0.2.4(1414)")

		long := strings.Repeat("h", 250)
		g.Move("c", replica.Listeners{Bind: long})
		g.Active.Do("DEFINE LISTENER(L) TRPTYPE(TCP) PORT(1600) CONTROL(QMGR)")
		w.Unlocked(func() { w.Must(g.Active.Channels.StartListener("L")) })
		w.Settle()
		Equal(w, "with a listener", connameOf(a, "B"), "192.0.2.3(1414),192.0.2.2(1500),"+long+"(1600)")
		w.Must(a.Channels.PingChannel(context.Background(), "TO.B"))

		g.Active.Do("DEFINE LISTENER(K) TRPTYPE(TCP) PORT(1700) IPADDR('192.0.2.77')", "ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) CONNAME('(1414),other')")
		w.Unlocked(func() { w.Must(g.Active.Channels.StartListener("K")) })
		w.Settle()
		Equal(w, "with only a port", connameOf(a, "B"), "192.0.2.3(1414),192.0.2.2(1414),192.0.2.77(1414),other")
	})
}

func TestMessagesFlowSoonAfterAnElection(t *testing.T) {
	faults := map[string]func(w *World, a, old *Member){
		"a kill":                   func(_ *World, _, old *Member) { old.Crash() },
		"a handover":               func(_ *World, _, old *Member) { old.Stop() },
		"a freeze":                 func(w *World, a, old *Member) { w.Cut(a, old); w.Cut(old, a) },
		"the loss of its majority": func(*World, *Member, *Member) {},
	}
	for name, fault := range faults {
		for _, outage := range []time.Duration{0, 2 * time.Second, 21 * time.Second} {
			t.Run(fmt.Sprint(name, " and ", outage), func(t *testing.T) {
				Run(t, func(w *World) {
					a, g := replicatedPair(w)
					a.Put("Q", "a b")
					g.Active.Await("Q", "a b")
					a.Put("Q", "c")
					w.Pass(time.Millisecond)
					fault(w, a, g.Active)
					a.Put("Q", "d")
					w.Pass(outage)
					b, began := g.Elect("c"), time.Now()
					a.Put("Q", "e")
					b.Await("Q", "a b c d e")
					Equal(w, fmt.Sprint(time.Since(began), " is soon"), time.Since(began) < 300*time.Millisecond, true)
					w.Until("the lane is settled", func() bool { return a.Depth() == 0 })
					Equal(w, "rollbacks", a.Logged("rollback"), 0)
				})
			})
		}
	}
}

func TestWhatAReplicatedSenderHadInDoubtArrivesOnce(t *testing.T) {
	for delay := time.Duration(0); delay < 4*time.Millisecond; delay += time.Millisecond {
		Run(t, func(w *World) {
			a, g := replicatedPair(w)
			a.Do("DEFINE QLOCAL(R) CLUSTER(C)")
			w.Settle()
			g.Active.Put("R", "a")
			a.Await("R", "a")
			g.Active.Put("R", "b c")
			w.Pass(delay)
			b := g.Elect("b")
			b.Put("R", "d")
			a.Await("R", "a b c d")
			w.Until("the lane is settled", func() bool { return b.Depth() == 0 })
			Equal(w, "rollbacks", b.Logged("rollback"), 0)
		})
	}
}

func TestAnInstanceWithoutItsMajoritySaysNoHelloAndGivesNoAnswer(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		old := g.Active
		g.Elect("b").Crash()
		w.Must(a.Channels.StopChannel("TO.B", peer.StopOptions{Inactive: true}))
		w.Must(a.Channels.StopChannel("TO.A", peer.StopOptions{Inactive: true}))
		w.Pass(20 * time.Second)
		Equal(w, "the sender to it", a.State(old), peer.Retrying)
		Equal(w, "it is heard from", a.Channels.HearsFrom(old.Self), false)
	})
}

func TestALowerTermDisplacesNoLiveLinkAndIsNotRemembered(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		old := g.Active
		old.Delude()
		b := g.Elect("b")
		w.Settle()
		link := a.Channels.Sender("TO.B").Link()
		w.Pass(10 * time.Second)
		w.Contains(old.Channels.Sender("TO.A").Status().Problem, "was active in term 1, and one of term 2 is connected")
		old.Depose()
		began := time.Now()
		old.Stop()
		Equal(w, "the time that the deposed one took to close", time.Since(began), 0)
		w.Settle()
		Equal(w, "the link to the active one", a.Channels.Sender("TO.B").Link(), link)
		Equal(w, "the link from it", b.State(a), peer.Running)
	})
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		old := g.Active
		old.Delude()
		b := g.Elect("b")
		w.Settle()
		b.Stop()
		awaitState(w, old, a, peer.Running)
	})
}

func TestADeposedInstanceAnnouncesNoStop(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		before := a.Logged("is stopping")
		g.Active.Depose()
		g.Active.Stop()
		w.Settle()
		w.Contains(a.Channels.Sender("TO.B").Status().Problem, "no longer the active one")
		Equal(w, "stops", a.Logged("is stopping"), before)
	})
}

func awaitSuperseded(w *World, m *Member) {
	w.Helper()
	w.Until("the old copy has stopped", func() bool { return errors.Is(m.Store.Err(), replica.ErrSuperseded) })
	w.Contains(m.Store.Err().Error(), "A knows a later copy of B")
}

func TestASupersededGroupIsRefusedAndStops(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		old, restored := g.Active, g.Active.Backup()
		old.Crash()
		restored.Restart()
		w.Settle()
		restored.Stop()
		a.Restart()
		awaitSuperseded(w, g.Elect("b"))
		restored.Restart()
		a.Put("Q", "a")
		restored.Await("Q", "a")
	})
}

func TestASupersededGroupThatOnlyReceivesIsTold(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Add("A"), w.Add("B")
		b.Do("DEFINE CHANNEL(AB) CHLTYPE(RCVR)")
		old := b.Replicate().Active
		restored := old.Backup()
		restored.Restart()
		a.Do("DEFINE QLOCAL(X) USAGE(XMITQ)", fmt.Sprintf("DEFINE CHANNEL(AB) CHLTYPE(SDR) XMITQ(X) CONNAME('%s,%s')", restored.Conname(), old.Conname()))
		a.Start()
		w.Must(a.Channels.StartChannel("AB"))
		w.Settle()
		restored.Crash()
		awaitSuperseded(w, old)
	})
}

func TestTwoRestoresOfOneBackupDoNotSupersedeEachOther(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		first, second := g.Active.Backup(), g.Active.Backup()
		g.Active.Crash()
		for _, m := range []*Member{first, second, first} {
			m.Restart()
			awaitState(w, m, a, peer.Running)
			m.Stop()
		}
	})
}

func TestAStrangerNeitherReplacesAReplicatedMemberNorHidesIt(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		c := w.Join("C")
		member := g.Active.Self
		w.Settle()
		g.Active.Crash()
		stranger := g.Stranger("a")
		stranger.Do(fmt.Sprintf("DEFINE CHANNEL(TO.A) CHLTYPE(CLUSSDR) CLUSTER(C) CONNAME('%s')", a.Conname()))
		c.Put("Q", "a")
		w.Pass(20 * time.Second)
		for _, m := range []*Member{a, c} {
			Equal(w, "the member at "+m.Name, m.Directory.Named("B").Member, member)
			w.Contains(m.Channels.Sender("TO.B").Status().Problem, "it has no group of instances")
		}
		w.Contains(stranger.Channels.Sender("TO.A").Status().Problem, "that member is replicated")

		b := g.Elect("c")
		b.Do(fmt.Sprintf("ALTER CHANNEL(TO.B) CHLTYPE(CLUSRCVR) CONNAME('%s,%s')", stranger.Conname(), b.Conname()))
		b.Await("Q", "a")
		c.Restart()
		c.Put("Q", "b")
		b.Await("Q", "a b")
	})
}

func TestAReplicatedMemberIsReplacedByANewGroupOrAfterResetCluster(t *testing.T) {
	for _, how := range []string{"a new group", "RESET CLUSTER"} {
		t.Run(how, func(t *testing.T) {
			Run(t, func(w *World) {
				a, g := replicatedPair(w)
				g.Active.Crash()
				newcomer := g.Stranger("a")
				newcomer.Do(fmt.Sprintf("DEFINE CHANNEL(TO.A) CHLTYPE(CLUSSDR) CLUSTER(C) CONNAME('%s')", a.Conname()))
				if how == "a new group" {
					newcomer.Replicate()
				} else {
					w.Must(a.Directory.Evict("C", "B", ""))
				}
				w.Until("it is the member", func() bool { r := a.Directory.Named("B"); return r != nil && r.Member == newcomer.Self })
				awaitState(w, a, newcomer, peer.Running)
			})
		})
	}
}

func TestACopyFromBeforeTheGroupFormedWaitsForResetCluster(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		early := b.Backup()
		g := b.Replicate()
		w.Settle()
		g.Active.Crash()
		early.Restart()
		w.Settle()
		w.Contains(early.Channels.Sender("TO.A").Status().Problem, "it has no group of instances")
		w.Must(a.Directory.Evict("C", "B", ""))
		awaitState(w, early, a, peer.Running)
	})
}

func TestAMemberThatHasGoneBackToOneInstanceIsRebuiltAsAnyOther(t *testing.T) {
	Run(t, func(w *World) {
		a, g := replicatedPair(w)
		b := g.Active.Backup()
		g.Active.Crash()
		b.Restart()
		w.Settle()
		b.Rebuild()
		b.Join()
		Equal(w, "the member", a.Directory.Named("B").Member, b.Self)
	})
}
