package replica_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
)

func TestAKilledActiveInstanceIsReplacedAtOnce(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		for range 6 {
			active := g.active().name
			g.kill(active)
			if took := g.eventually("a successor", g.anyIsActive); took > 100*time.Millisecond {
				g.Errorf("%s was replaced after %v", active, took)
			}
			g.put(3)
			g.start(active)
			g.settle()
		}
	})
}

func TestAnIsolatedActiveInstanceConfirmsAndDeliversNothing(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		old := g.instances[active]
		writer := old.serving()
		g.isolate(active)
		if _, err := old.put(); !errors.Is(err, replica.ErrDeposed) {
			g.Errorf("a put with no majority gave %v", err)
		}
		if err := writer.AwaitActive(); !errors.Is(err, replica.ErrDeposed) {
			g.Errorf("the check before a delivery gave %v", err)
		}
		g.eventually("a successor", func() bool { return g.activeOf(replicas...) != nil })
		g.put(3)
		// Its entry that nobody else has must give way.
		g.network.Heal()
		g.settle()
	})
}

func TestACommitWithNothingToWriteStillNeedsAMajority(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, _ []string) {
		i := g.instances[active]
		wait := func() error {
			i.mu.Lock()
			defer i.mu.Unlock()
			return i.writer.Wait()
		}
		g.check(wait())
		g.isolate(active)
		if err := wait(); !errors.Is(err, replica.ErrDeposed) {
			g.Errorf("it gave %v", err)
		}
	})
}

func TestADeliveryWaitsOnceNoMajorityHasLatelyAnswered(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, _ []string) {
		writer := g.instances[active].serving()
		g.isolate(active)
		// No other instance can have been elected yet, and this one has not given up.
		time.Sleep(950 * time.Millisecond)
		if err := writer.AwaitActive(); !errors.Is(err, replica.ErrDeposed) {
			g.Errorf("the check before a delivery gave %v", err)
		}
	})
}

func TestAPowerCutOfAllLosesNothingConfirmed(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		for round := range 8 {
			g.put(1 + 5*round)
			g.each("abc", g.cutPower)
			g.each("abc", g.start)
			g.settle()
		}
	})
}

func TestAPowerCutAndAPauseLeaveTheInstancesEqual(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		g.isolate(replicas[0])
		g.put(3)
		g.cutPower(replicas[1])
		g.isolate(active)
		g.start(replicas[1])
		g.network.Cut(replicas[0], replicas[1], false)
		g.network.Cut(replicas[1], replicas[0], false)
		g.put(3)
		g.network.Heal()
		g.settle()
	})
}

func TestEveryPendingCommitIsAnsweredAtAChangeOfLeader(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, _ []string) {
		const writers = 8
		confirmed := make(chan []uint64, writers)
		for range writers {
			go func() {
				var ids []uint64
				for id, err := g.instances[active].put(); err == nil; id, err = g.instances[active].put() {
					ids = append(ids, id)
				}
				confirmed <- ids
			}()
		}
		time.Sleep(20 * time.Millisecond)
		g.isolate(active)
		g.eventually("every writer to have its answer", func() bool { return len(confirmed) == writers })
		for range writers {
			g.confirmed = append(g.confirmed, <-confirmed...)
		}
		// The successor has them all from the moment that it is active.
		g.expectConfirmedAt(g.active().name)
	})
}

func TestTheLeadSettlesWithOneLinkCut(t *testing.T) {
	for name, ways := range map[string][2]bool{"from the active": {true, false}, "to the active": {false, true}, "both ways": {true, true}} {
		t.Run(name, func(t *testing.T) {
			inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
				term := g.instances[active].node.Status().Term
				g.network.Cut(active, replicas[0], ways[0])
				g.network.Cut(replicas[0], active, ways[1])
				g.never("an election was held", func() bool {
					g.put(1)
					return g.instances[active].node.Status().Term != term
				})
				if got := g.statusOf(replicas[0], replicas[1]).Condition; got != replica.Partitioned {
					g.Errorf("the third instance calls it %s", got)
				}
				g.network.Heal()
				g.settle()
			})
		})
	}
}

func TestFiveInstancesOutliveTwoAndNotThree(t *testing.T) {
	inFormedGroup(t, "abcde", func(g *group, active string, replicas []string) {
		g.cutPower(active)
		g.kill(replicas[0])
		g.put(3)
		third := g.active().name
		g.kill(third)
		g.never("two of five were served", g.anyIsActive)
		g.start(active)
		g.put(3)
		g.start(replicas[0])
		g.start(third)
		g.settle()
	})
}

func TestAStalledReplicaHoldsUpNobody(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		g.instances[replicas[0]].stalled.Store(true)
		began := time.Now()
		g.put(600)
		if took := time.Since(began); took > time.Second {
			g.Errorf("the puts took %v", took)
		}
		g.eventually("it to be out of sync", func() bool { return !g.statusOf(replicas[0], active).InSync })
		g.instances[replicas[0]].stalled.Store(false)
		g.settle()
	})
}

func TestAnActiveInstanceWhoseDiskStopsGivesWay(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, _ []string) {
		g.instances[active].stalled.Store(true)
		g.put(3)
		if g.active().name == active {
			g.Error("it is still active")
		}
		g.instances[active].stalled.Store(false)
		g.settle()
	})
}

func TestAHandoverCanBeAskedOfAnyInstance(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		for _, asked := range g.list.Names() {
			to := g.allBut(g.active().name)[1]
			got, err := g.instances[asked].node.Handover(context.Background(), to)
			g.check(err)
			if got != to || g.active().name != to {
				g.Errorf("a handover to %s gave %s, and %s is active", to, got, g.active().name)
			}
			g.put(2)
			g.settle()
		}
	})
}

func TestAHandoverThatCannotWorkIsRefused(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		g.kill(replicas[0])
		g.eventually("its absence to show", func() bool { return !g.statusOf(replicas[0], active).InSync })
		writer := g.instances[active].serving()
		for to, want := range map[string]string{replicas[0]: "Disconnected", "z": "no instance"} {
			if _, err := g.instances[active].node.Handover(context.Background(), to); err == nil || !strings.Contains(err.Error(), want) {
				g.Errorf("a handover to %s gave %v", to, err)
			}
		}
		if g.instances[active].serving() != writer {
			g.Error("a refused handover ended the tenure")
		}
	})
}

func TestACleanStopHandsOverFirst(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		term := g.instances[active].node.Status().Term
		g.stop(active)
		if got := g.instances[replicas[0]].node.Status().Term; got != term+1 {
			g.Errorf("the term was %d, and is %d as the stop ends", term, got)
		}
		g.put(1)
		g.settle()
	})
}
