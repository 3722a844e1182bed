// Hybrid key exchange would be a large part of a history's cost.
//
//go:debug tlsmlkem=0
package simulation

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// usualHistories are enough for every fault, and every path that the tally counts, to come up many times.
const usualHistories = 200

// A history with replicated members costs three times as much, so only a few are played unless more are asked for.
// It takes thoroughReplicated of them for each of their faults and paths to come up.
const usualReplicated, thoroughReplicated = 12, 600

var (
	histories  = flag.Uint64("histories", usualHistories, "how many histories to play")
	replicated = flag.Uint64("replicated", usualReplicated, "how many histories TestReplicatedHistories plays")
	firstSeed  = flag.Uint64("seed", 1, "the seed of the first history")
	failures   = flag.Uint64("failures", 1, "how many histories may fail before the rest are given up")
	showSteps  = flag.Bool("steps", false, "print the trace of each history, not only of those that fail")
)

// hangLimit is the real time after which a history is taken to spin, or to have deadlocked on a mutex. Either stops the bubble's clock.
const hangLimit = 2 * time.Minute

// playAll plays so many histories, as many at a time as there are processors, and sums up what came of them.
func playAll(t *testing.T, count uint64, nth func(uint64) history) (sum outcome) {
	// Histories keep little and allocate much, so the collector would otherwise run all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	// If the product panics, the traceback names the seed.
	t.Setenv("GODEBUG", os.Getenv("GODEBUG")+",tracebacklabels=1")
	folder := t.TempDir()
	var (
		players       sync.WaitGroup
		begun, failed atomic.Uint64
		mu            sync.Mutex
	)
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() {
			for i := begun.Add(1) - 1; i < count && failed.Load() < *failures; i = begun.Add(1) - 1 {
				result := play(t, nth(i), folder)
				if !result.report.OK() {
					failed.Add(1)
				}
				mu.Lock()
				sum.add(result)
				mu.Unlock()
			}
		})
	}
	players.Wait()
	return sum
}

// play fails the test, with the history's trace, unless it keeps every promise.
func play(t *testing.T, h history, folder string) (result outcome) {
	steps := &trace{}
	watchdog := time.AfterFunc(hangLimit, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("history %+v hangs after these steps:\n%v", h, steps))
	})
	defer watchdog.Stop()
	pprof.Do(t.Context(), pprof.Labels("seed", fmt.Sprint(h.seed)), func(context.Context) {
		synctest.Test(t, func(*testing.T) { result = h.play(folder, steps) })
	})
	if !result.report.OK() {
		t.Errorf("history %+v failed:\n%v%v", h, steps, result.report)
		if !h.brief {
			t.Logf("for the same faults again: go test ./qmgr/simulation -run %s -histories 1 -replicated 1 -seed %d -count 100", t.Name(), h.seed)
		}
	} else if *showSteps {
		t.Logf("history %+v:\n%v", h, steps)
	}
	return result
}

func TestHistories(t *testing.T) {
	sum := playAll(t, *histories, func(i uint64) history { return history{seed: *firstSeed + i} })
	if t.Failed() {
		return
	}
	t.Logf("%d histories from seed %d\n%v%v", *histories, *firstSeed, sum.tally, sum.report)
	if *histories < usualHistories {
		return
	}
	reached := map[string]int{
		"messages that expired":         sum.report.Fates[audit.Expired],
		"dead letters":                  sum.report.Fates[audit.DeadLettered],
		"arrivals checked for order":    sum.report.Ordered,
		"decisions checked for rank":    sum.report.Decisions,
		"messages left for an operator": sum.report.Excepted[audit.Unresolved],
	}
	expectReached(t, reached, sum.tally, 0, elected)
}

func TestReplicatedHistories(t *testing.T) {
	sum := playAll(t, *replicated, func(i uint64) history { return history{seed: *firstSeed + i, replicated: true} })
	if t.Failed() {
		return
	}
	t.Logf("%d histories from seed %d\n%v%v", *replicated, *firstSeed, sum.tally, sum.report)
	if *replicated >= thoroughReplicated {
		expectReached(t, map[string]int{}, sum.tally, elected, happenings)
	}
}

// expectReached fails for each count that is zero: those given, and the tally's from one happening up to another.
func expectReached(t *testing.T, reached map[string]int, counts tally, from, to happening) {
	for h := from; h < to; h++ {
		reached[happeningNames[h]] = counts[h]
	}
	for what, count := range reached {
		if count == 0 {
			t.Errorf("there were no %s", what)
		}
	}
}

// The order of goroutines can change which commit is the nth, and how many there are by a few.
func TestACrashOnEitherSideOfEveryCommit(t *testing.T) {
	commits := play(t, history{seed: *firstSeed, brief: true}, t.TempDir()).tally[committed]
	sum := playAll(t, 2*uint64(commits), func(i uint64) history {
		return history{seed: *firstSeed, brief: true, crashAt: int(i/2) + 1, crashAfter: i%2 == 1}
	})
	before, after := sum.tally[crashedBeforeCommit], sum.tally[crashedAfterCommit]
	t.Logf("of %d commits, %d had a crash before and %d after, and %d crashes cut a unit of work short", commits, before, after, sum.tally[unitCutShort])
	if !t.Failed() && (min(before, after) <= commits/2 || sum.tally[unitCutShort] == 0) {
		t.Error("too few of the histories had their crash, or none had it in a unit of work")
	}
}

func TestASeedRepeatsItsClusterWorkAndFaults(t *testing.T) {
	planOf := func(seed uint64) string {
		w := &world{history: history{seed: seed, replicated: seed%4 == 0}, network: newNetwork()}
		p := w.plan()
		var text strings.Builder
		fmt.Fprintln(&text, p.weather)
		for _, s := range w.sites {
			fmt.Fprintln(&text, s.script, s.selectors, s.dice.Uint64())
		}
		for _, e := range p.events {
			fmt.Fprintln(&text, e.at, e.site.name, e.what)
		}
		return text.String()
	}
	previous := ""
	for seed := range uint64(40) {
		first := planOf(seed)
		if first != planOf(seed) || first == previous {
			t.Fatalf("seed %d did not plan the same twice, or planned the same as the seed before", seed)
		}
		previous = first
	}
}
