package store

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// LatencyBounds are the upper ends of the buckets that commits are counted in.
var LatencyBounds = [...]time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// Latency is a histogram of how long the commits since the start took, each with its sync.
type Latency struct {
	// Buckets counts each commit once, under the first bound that it met. The last is for those that met none.
	Buckets [len(LatencyBounds) + 1]uint64
	Total   time.Duration
}

// Cumulative counts all the commits and, by each bound in seconds, those that met it.
func (l Latency) Cumulative() (count uint64, within map[float64]uint64) {
	within = map[float64]uint64{}
	for i, bound := range LatencyBounds {
		count += l.Buckets[i]
		within[bound.Seconds()] = count
	}
	return count + l.Buckets[len(LatencyBounds)], within
}

// meter times commits. It has a lock of its own, so that it can be read while one hangs.
type meter struct {
	mu      sync.Mutex
	latency Latency
	// began is zero between commits.
	began time.Time
	// quickest is the shortest time that a commit has taken. Only the committer uses it.
	quickest time.Duration
}

func (m *meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.began = time.Now()
}

// end leaves out a commit that had nothing to write, and so never went to the disk.
func (m *meter) end(wrote bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if took := time.Since(m.began); wrote {
		bucket, _ := slices.BinarySearch(LatencyBounds[:], took)
		m.latency.Buckets[bucket]++
		m.latency.Total += took
		m.quickest = min(cmp.Or(m.quickest, took), took)
	}
	m.began = time.Time{}
}

// Commits returns the latency of finished commits, and how long the one under way has taken. It needs no lock.
func (s *Store) Commits() (finished Latency, current time.Duration) {
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	if !s.meter.began.IsZero() {
		current = time.Since(s.meter.began)
	}
	return s.meter.latency, current
}
