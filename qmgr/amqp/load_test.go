package amqp

import (
	"testing"
	"time"
)

func TestLatencyIsWithinOnePercent(t *testing.T) {
	for _, unit := range []time.Duration{time.Microsecond, time.Millisecond, time.Second} {
		var h histogram
		for n := range time.Duration(1000) {
			h.add((n + 1) * unit)
		}
		got := h.latency()
		if (got.Median-500*unit).Abs() > 5*unit || (got.P99-990*unit).Abs() > 10*unit {
			t.Errorf("1 to 1000 × %v came to %+v", unit, got)
		}
	}
}

func TestALoadCountsRepeatedAndMissingMessages(t *testing.T) {
	r := &loadRun{Load: &Load{Producers: 2}, id: 7, seen: map[loadStamp]uint64{}, expected: 5}
	for _, s := range []loadStamp{
		{source{7, 0}, 0, 0}, {source{7, 1}, 0, 0}, {source{7, 0}, 64, 0}, {source{7, 0}, 64, 0}, {source{6, 0}, 1, 0},
	} {
		r.received(s, time.Second)
	}
	if got := r.result(); got.Received != 3 || got.Repeated != 1 || got.Stale != 1 || got.Missing != 2 {
		t.Errorf("the result is %+v", got)
	}
}
