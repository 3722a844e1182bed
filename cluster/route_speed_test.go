package cluster

import (
	"fmt"
	"testing"
)

type workload struct {
	name  string
	group *Group
}

// workloads returns groups of eight candidates that stress different steps.
func workloads() []workload {
	eight := func(traits ...trait) *Group {
		g := among()
		for i := range 8 {
			c := via(fmt.Sprint("TO_QM", i), weight(uint8(10+10*i)))
			if i < len(traits) {
				traits[i](&c)
			}
			g.Candidates = append(g.Candidates, c)
		}
		return g
	}
	return []workload{
		{"weighted", eight()},
		{"mixed", eight(putDisabled, suspended, retrying, netPriority(1), queuePriority(1), queuePriority(1))},
		{"ranked", eight(channelRank(9))},
		{"CLWLMRUC", atMost(4, eight())},
	}
}

func TestRoutingDoesNotAllocate(t *testing.T) {
	for _, w := range workloads() {
		var r Router
		// One run of many decisions, because the average is rounded down.
		allocations := testing.AllocsPerRun(1, func() {
			for range 1000 {
				r.Route(w.group)
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations in 1000 decisions", w.name, allocations)
		}
	}
}

func BenchmarkRouteAmong8(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) {
			b.ReportAllocs()
			var r Router
			for b.Loop() {
				r.Route(w.group)
			}
		})
	}
}
