package replica_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

func TestAReplicaThatLagsCatchesUp(t *testing.T) {
	// The disk in memory retains 64 entries.
	for name, missed := range map[string]int{"from the log": 40, "from a snapshot": 200} {
		t.Run(name, func(t *testing.T) {
			inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
				lagging := g.instances[replicas[0]]
				g.kill(lagging.name)
				g.put(missed)
				if s := g.statusOf(lagging.name, active); s.InSync || s.BacklogBytes == 0 || s.Condition != replica.Disconnected {
					g.Errorf("while it is away it is %+v", s)
				}
				refilled := false
				g.startWith(lagging.name, func(c *replica.Config) { c.Disk = watchedDisk{c.Disk, &refilled} })
				g.settle()
				if refilled != (missed > 64) {
					g.Errorf("refilled: %v", refilled)
				}
			})
		})
	}
}

type watchedDisk struct {
	replica.Disk
	refilled *bool
}

func (d watchedDisk) Move(from, to replica.Slot) error {
	*d.refilled = true
	return d.Disk.Move(from, to)
}

func TestASnapshotHasWhatIsOnlyStaged(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		i := g.instances[active]
		i.mu.Lock()
		body := store.Body{Data: make([]byte, 6<<20), Persistent: true}
		i.writer.StageBody(&body)
		i.mu.Unlock()
		g.wipe(replicas[0])
		g.start(replicas[0])
		g.settle()
		if got := len(g.image(replicas[0]).Pieces); got != 6 {
			g.Errorf("the refilled store has %d pieces", got)
		}
	})
}

func TestEachInstanceInTurnCanBeWipedOrDamaged(t *testing.T) {
	faults := map[string]func(g *group, name string){
		"wiped":           func(g *group, name string) { g.wipe(name); g.start(name) },
		"damaged running": func(g *group, name string) { g.instances[name].disk.Damage() },
		"damaged stopped": func(g *group, name string) { g.stop(name); g.instances[name].disk.Damage(); g.start(name) },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
				g.each("abca", func(name string) {
					fault(g, name)
					g.put(20)
					g.settle()
					g.eventually("the damaged store to go", func() bool { return !g.instances[name].disk.Has(replica.Damaged) })
				})
			})
		})
	}
}

func TestAnInstanceThatHasLostItsStoreAndOneThatLagsElectNobody(t *testing.T) {
	for name, lose := range map[string]func(*group, string){
		"wiped":   (*group).wipe,
		"damaged": func(g *group, name string) { g.kill(name); g.instances[name].disk.Damage() },
	} {
		t.Run(name, func(t *testing.T) {
			inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
				g.kill(replicas[0])
				g.put(3)
				g.kill(active)
				lose(g, replicas[1])
				g.start(replicas[0])
				g.start(replicas[1])
				g.never("the lagging instance was served", g.anyIsActive)
				if why := g.instances[replicas[0]].node.Status().Waiting; !strings.Contains(why, "no majority") {
					g.Errorf("it says %q", why)
				}
				g.start(active)
				g.settle()
			})
		})
	}
}

func TestWipedInstancesFoundNoGroupWhileAnotherMayHoldOne(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		g.kill("c")
		g.each("ab", g.wipe)
		g.each("ab", g.start)
		g.never("an empty group was served while c was away", g.anyIsActive)
		g.start("c")
		g.never("a group was served with one store of three", g.anyIsActive)
		if g.image("a") != nil {
			g.Error("a has made a store")
		}
	})
}

func TestALeaderAloneCannotReplaceItsPeers(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		for _, name := range replicas {
			g.wipe(name)
			g.start(name)
		}
		g.never("a put was confirmed", func() bool {
			_, err := g.instances[active].put()
			return err == nil
		})
	})
}

func TestTheActiveInstanceCanBeLostAsSoonAsARefilledOneIsInSync(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, active string, replicas []string) {
		g.wipe(replicas[0])
		g.start(replicas[0])
		g.eventually("its loss to show", func() bool { return !g.allAreInSync() })
		g.eventually("it to be in sync", g.allAreInSync)
		g.cutPower(active)
		g.put(1)
		g.settle()
	})
}

func TestInstancesThatHaveAllLostTheirStoresFoundNoGroup(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		g.each("abc", func(name string) { g.instances[name].disk.Damage() })
		g.never("an empty group was served", g.anyIsActive)
		g.wipe("a")
		g.start("a")
		g.never("an empty group was served", g.anyIsActive)
		if !g.instances["b"].disk.Has(replica.Damaged) {
			g.Error("the damaged store is gone")
		}
	})
}

func TestAnOldCopyOfADiskIsRefilled(t *testing.T) {
	for name, wipedMeanwhile := range map[string]bool{"with the same id": false, "that has been replaced": true} {
		t.Run(name, func(t *testing.T) {
			inFormedGroup(t, "abc", func(g *group, _ string, replicas []string) {
				i := g.instances[replicas[0]]
				old := i.disk.Copy(false)
				if wipedMeanwhile {
					g.wipe(i.name)
					g.start(i.name)
				}
				g.put(5)
				g.settle()
				g.kill(i.name)
				i.disk = old
				g.start(i.name)
				g.put(5)
				g.settle()
			})
		})
	}
}

func TestRecoveryResumesFromAMinorityAndSupersedesTheRest(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		before := g.instances["b"].node.Status().Group
		g.stop("b")
		if _, err := replica.Recover(g.config("b"), false); err == nil || !strings.Contains(err.Error(), "is running") {
			g.Fatalf("beside running instances it gave %v", err)
		}
		g.wipe("a")
		g.kill("c")
		recovery, err := replica.Recover(g.config("b"), false)
		g.check(err)
		g.start("b")
		g.put(3)
		if s := g.instances["b"].node.Status(); recovery.Predecessor != before || s.Group != recovery.Group || s.Group == before {
			g.Errorf("group %v became %v by %+v", before, s.Group, recovery)
		}
		for id, m := range g.image("b").Messages {
			if isOld := id <= g.confirmed[4]; m.Ref.Flags.Has(xmitq.MaybeDelivered) != isOld {
				g.Errorf("message %d has the flags %v; it is from before the recovery: %v", id, m.Ref.Flags, isOld)
			}
		}
		g.start("c")
		if err := g.failure("c"); !errors.Is(err, replica.ErrSuperseded) {
			g.Errorf("the old instance ended with %v", err)
		}
		if node, err := replica.Open(g.config("c")); !errors.Is(err, replica.ErrSuperseded) {
			g.Fatalf("its next start gave %v", errors.Join(err, node.Close()))
		}
		g.wipe("c")
		g.each("ac", g.start)
		g.settle()
		g.kill("b")
		g.put(3)
		g.settle()
	})
}

func TestOnceAllAreInSyncAnyStoreMayBeLostInAPowerCut(t *testing.T) {
	for _, lost := range []string{"a", "b", "c"} {
		t.Run(lost, func(t *testing.T) {
			inFormedGroup(t, "abc", func(g *group, _ string, replicas []string) {
				g.wipe(replicas[0])
				g.start(replicas[0])
				g.settle()
				g.each("abc", g.cutPower)
				g.wipe(lost)
				g.each("abc", g.start)
				g.settle()
			})
		})
	}
}

func TestAnInstanceThatHasJustJoinedIsNotTakenForAFullDisk(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		g.each("ac", g.wipe)
		g.kill("b")
		_, err := replica.Recover(g.config("b"), false)
		g.check(err)
		g.start("b")
		engine := g.active().serving().Engine()
		g.start("a")
		g.eventually("it to be in sync", func() bool {
			if engine.Spare() == 0 {
				g.Fatal("the group has no room")
			}
			return g.statusOf("a", "b").InSync
		})
	})
}

// slowDraftDisk takes a second to begin a refill.
type slowDraftDisk struct {
	replica.Disk
	began *atomic.Bool
}

func (d slowDraftDisk) Open(slot replica.Slot, committed uint64) (store.ReplicaEngine, error) {
	if slot == replica.Draft {
		d.began.Store(true)
		time.Sleep(time.Second)
	}
	return d.Disk.Open(slot, committed)
}

func TestARefillThatAPowerCutEndsIsBegunAgainAtOnce(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, replicas []string) {
		lagging := replicas[0]
		g.kill(lagging)
		g.put(200)
		var began atomic.Bool
		g.startWith(lagging, func(c *replica.Config) { c.Disk = slowDraftDisk{c.Disk, &began} })
		g.eventually("the refill to begin", began.Load)
		g.cutPower(lagging)
		g.start(lagging)
		if took := g.eventually("all to be in sync", g.allAreInSync); took > 10*time.Second {
			g.Errorf("it took %v", took)
		}
	})
}
