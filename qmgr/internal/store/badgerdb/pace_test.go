package badgerdb

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAReclaimRestsOnlyUnderTrafficAndWhileItIsAhead(t *testing.T) {
	const freed = 32 << 20
	for _, c := range []struct {
		name        string
		written     int64
		since, want time.Duration
	}{
		{"ahead of the checkpoints", freed / 2, 0, time.Second},
		{"behind them", 2 * freed, 0, 0},
		{"when they have ended", freed / 2, quietTime, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p pace
			p.begin()
			p.admit(t.Context(), c.written)
			time.Sleep(c.since)
			p.lead.Add(-freed)
			began := time.Now()
			if p.rest(t.Context(), time.Second); time.Since(began) != c.want {
				t.Errorf("%s: it rested for %v, want %v", c.name, time.Since(began), c.want)
			}
		})
	}
}
