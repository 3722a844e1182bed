package main

import "testing"

func TestOnlyASmallMachineWithNoQuotaGetsSpareThreads(t *testing.T) {
	for _, c := range []struct{ cores, chosen, want int }{
		{1, 1, 2}, {2, 2, 4}, {3, 3, 4}, {4, 4, 4}, {16, 16, 16},
		{3, 2, 2}, {16, 2, 2},
	} {
		if got := threadsFor(c.cores, c.chosen); got != c.want {
			t.Errorf("with %d cores, of which Go would use %d: %d threads, want %d", c.cores, c.chosen, got, c.want)
		}
	}
}
