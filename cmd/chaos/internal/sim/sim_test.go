package sim

import (
	"flag"
	"strings"
	"testing"
)

var (
	histories = flag.Uint64("histories", 1000, "how many histories to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	crashAt   = flag.Int("crash", 0, "add a crash just before that commit, or if negative just after it")
	trace     = flag.Bool("steps", false, "print each step")
)

// play fails the test, with the command that replays the history, unless it keeps every promise.
func play(t *testing.T, h History) Outcome {
	t.Helper()
	outcome := h.Play()
	if !outcome.Audit.OK() {
		if h.CrashAfter {
			h.CrashAt = -h.CrashAt
		}
		t.Errorf("to replay: go test ./cmd/chaos/internal/sim -run TestHistories -histories 1 -seed %d -crash %d -steps\n%v", h.Seed, h.CrashAt, outcome.Audit)
	}
	return outcome
}

func TestHistories(t *testing.T) {
	const enoughFailures, enoughForEveryFault = 10, 1000
	h := History{CrashAt: max(*crashAt, -*crashAt), CrashAfter: *crashAt < 0}
	if *trace {
		h.Trace = t.Output()
	}
	var sum Outcome
	failures := 0
	for i := range *histories {
		h.Seed = *firstSeed + i
		outcome := play(t, h)
		if sum.Add(outcome); !outcome.Audit.OK() {
			if failures++; failures == enoughFailures {
				t.FailNow()
			}
		}
	}
	t.Logf("%d histories from seed %d\n%v%v", *histories, *firstSeed, sum.Tally, sum.Audit)
	for h, count := range sum.Tally {
		if count == 0 && *histories >= enoughForEveryFault {
			t.Errorf("there were no %s", happeningNames[h])
		}
	}
}

func TestACrashOnEitherSideOfEveryCommit(t *testing.T) {
	for seed := range uint64(2) {
		commits := play(t, History{Seed: seed}).Tally[committed]
		for n := 1; n <= commits && !t.Failed(); n++ {
			play(t, History{Seed: seed, CrashAt: n})
			play(t, History{Seed: seed, CrashAt: n, CrashAfter: true})
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	steps := func(seed uint64) string {
		var s strings.Builder
		outcome := History{Seed: seed, Trace: &s}.Play()
		if untraced := (History{Seed: seed}).Play(); untraced.Tally != outcome.Tally {
			t.Errorf("seed %d: tracing changed the history from\n%vto\n%v", seed, untraced.Tally, outcome.Tally)
		}
		return s.String() + outcome.Audit.String()
	}
	previous := ""
	for seed := range uint64(40) {
		first := steps(seed)
		if first != steps(seed) || first == previous {
			t.Fatalf("seed %d did not play the same twice, or played the same as the seed before", seed)
		}
		previous = first
	}
}
