package main

import (
	"os"
	"runtime"
)

// leastThreads is how many goroutines should be able to run at once. The collector keeps one thread while it marks,
// and Badger another while it copies a table into a mapped file. With no more than those, a put would
// wait in Go's queue behind whole time slices, where the kernel lets a thread that wakes go first.
const leastThreads = 4

// spareThreads has Go use more threads than a small machine has cores. GOMAXPROCS overrides this.
func spareThreads() {
	chosen := runtime.GOMAXPROCS(0)
	if wanted := threadsFor(runtime.NumCPU(), chosen); wanted != chosen && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(wanted)
	}
}

// threadsFor is given what Go has chosen. If that is fewer than the cores, a container has a quota
// of processor time: more threads would spend it sooner, and then all would be stopped.
func threadsFor(cores, chosen int) int {
	if chosen < cores {
		return chosen
	}
	return max(cores, min(2*cores, leastThreads))
}
