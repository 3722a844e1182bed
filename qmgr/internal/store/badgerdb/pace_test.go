package badgerdb

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAReclaimRestsOnlyUnderTrafficAndWhileItIsAhead(t *testing.T) {
	for _, c := range []struct {
		name        string
		written     int64
		since, want time.Duration
	}{
		{"ahead of the checkpoints", busyRate / 2, 0, time.Second},
		{"behind them", 2 * busyRate, 0, 0},
		{"when they have ended", busyRate / 2, quietTime, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p pace
			p.begin()
			p.admit(t.Context(), c.written)
			time.Sleep(c.since)
			p.lead.Add(-busyRate)
			began := time.Now()
			if p.rest(t.Context(), busyRate); time.Since(began) != c.want {
				t.Errorf("%s: it rested for %v, want %v", c.name, time.Since(began), c.want)
			}
		})
	}
}
