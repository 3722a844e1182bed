package amqp

import (
	"math/bits"
	"time"
)

// Latency sums up many durations, to within 1%.
type Latency struct{ Median, P99 time.Duration }

// precisionBits is how many leading bits of a duration a histogram keeps.
const precisionBits = 7

// histogram counts durations in a fixed space, however long a load runs.
type histogram struct {
	counts [64][1 << precisionBits]int // by how far it was shifted, and what was left
	total  int
}

func (h *histogram) add(d time.Duration) {
	n := uint64(max(d, 0))
	shift := max(0, bits.Len64(n)-precisionBits)
	h.counts[shift][n>>shift]++
	h.total++
}

func (h *histogram) latency() Latency { return Latency{h.percentile(50), h.percentile(99)} }

func (h *histogram) percentile(p int) time.Duration {
	below := 0
	for shift := range h.counts {
		for n, count := range h.counts[shift] {
			below += count
			if count > 0 && below*100 >= h.total*p {
				return time.Duration(n<<shift + 1<<shift/2)
			}
		}
	}
	return 0
}
