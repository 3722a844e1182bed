package main

import (
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// heapShare is the part of a container's memory that the Go runtime may use. The rest is for the program's code, sockets and mapped files.
	heapShare = 0.8
	// leastHeap is that share, rounded down, of the smallest container that docs/limits.md promises to fit.
	leastHeap = 200 << 20
)

// fitContainer sets the runtime's memory limit, from which the queue manager sizes its budgets,
// by the limit that container gives. GOMEMLIMIT overrides it.
func fitContainer(container memlimit.Provider, log *slog.Logger) {
	switch limit, err := memlimit.Set(memlimit.WithProvider(container), memlimit.WithRatio(heapShare)); {
	case err != nil:
		log.Debug("no memory limit was read", "cause", err)
	case limit < leastHeap:
		log.Warn("the memory limit is below the least that a busy queue manager needs", "heap_mib", limit>>20, "least_heap_mib", leastHeap>>20)
	case limit != math.MaxInt64:
		log.Info("the budgets are sized from the memory limit", "heap_mib", limit>>20)
	}
}

// leastHeadroom is how much garbage may always gather between two collections.
const leastHeadroom = 32 << 20

// paceCollector keeps a deep backlog from costing twice its memory. By default the heap
// may double between collections, since marking is taken to cost by its size. But a
// backlog and Badger's buffers hold no pointers and cost nothing to mark, so headroom
// goes by the part that does hold them. GOGC overrides this.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	// This object is freed by the next collection, so paceCollector runs again after each.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func gcPercent(live, withPointers uint64) int {
	return int(min(100, max(10, 100*max(leastHeadroom, 2*withPointers)/max(1, live))))
}
