package badgerdb

import (
	"sync/atomic"
	"testing"
	"time"
)

func TestCompactionsShareOnePaceUnlessTheyAreBehind(t *testing.T) {
	var isBehind bool
	s, start := spacing{isBehind: func() bool { return isBehind }}, time.Now()
	for i, step := range []struct {
		at       time.Duration
		isBehind bool
		want     time.Duration
	}{
		{0, false, 0},
		{0, false, tableGap},
		{tableGap / 2, false, tableGap * 3 / 2},
		{tableGap / 2, true, 0},
		{time.Hour, false, 0},
		{time.Hour, false, tableGap}, // an idle hour has saved nothing up
	} {
		isBehind = step.isBehind
		if got := s.delay(start.Add(step.at)); got != step.want {
			t.Errorf("table %d waits %v, want %v", i, got, step.want)
		}
	}
}

// This fails if another version of Badger logs other words.
func TestBadgerTellsOfEachTableThatACompactionFills(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	var asked atomic.Int64
	o.spacing.Store(&spacing{isBehind: func() bool {
		asked.Add(1)
		return o.compactionsAreBehind()
	}})
	o.delete(t, o.put(t, numbered(100, 1000)...)...)
	o.reclaimNow(t)
	if asked.Load() == 0 {
		t.Errorf("Badger compacted, and logged nothing with %q", tableFilled)
	}
	check(t, o.Close())
}
