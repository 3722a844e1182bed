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
		isUrgent    bool
	}{
		{"well ahead of the checkpoints", freed / 4, 0, time.Second, false},
		{"just ahead of them", freed * 3 / 4, 0, 0, false},
		{"when they have ended", freed / 4, quietTime, 0, false},
		{"short of space", freed / 4, 0, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p pace
			p.begin(c.isUrgent)
			p.admit(t.Context(), c.written)
			time.Sleep(c.since)
			p.freed(freed)
			began := time.Now()
			if p.rest(t.Context(), time.Second); time.Since(began) != c.want {
				t.Errorf("%s: it rested for %v, want %v", c.name, time.Since(began), c.want)
			}
		})
	}
}
