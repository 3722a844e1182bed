package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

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
