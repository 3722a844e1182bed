package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

// peakMemory returns the most bytes that a process has had resident, on Linux.
// The store's mapped files are left out: they are the kernel's cache, which it takes back as it needs.
func peakMemory(pid int) (peak int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	for field, sign := range map[string]int{"VmHWM:": 1, "RssFile:": -1, "RssShmem:": -1} {
		_, rest, _ := strings.Cut(string(status), field)
		var kibibytes int
		if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
			return 0, err
		}
		peak += sign * kibibytes << 10
	}
	return peak, nil
}

func (s *story) peak(args []string) {
	// The race detector's own memory would be measured.
	if runtime.GOOS != "linux" || raceEnabled() {
		return
	}
	peak, err := peakMemory(s.daemon(args[0]).cmd.Process.Pid)
	s.Check(err)
	s.Logf("%s has had %d MiB", args[0], peak>>20)
	if peak > s.number(args[1])<<20 {
		s.Fatalf("that is too much")
	}
}
