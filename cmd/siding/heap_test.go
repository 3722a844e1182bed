package main

import "testing"

func TestOnlyWhatHoldsPointersEarnsHeadroom(t *testing.T) {
	for _, c := range []struct {
		heap               string
		live, withPointers uint64
		want               int
	}{
		{"before any collection", 0, 0, 100},
		{"idle", 20 << 20, 2 << 20, 100},
		{"a backlog", 160 << 20, 4 << 20, 20},
		{"a vast backlog", 4 << 30, 4 << 20, 10},
		{"many objects", 200 << 20, 100 << 20, 100},
	} {
		if got := gcPercent(c.live, c.withPointers); got != c.want {
			t.Errorf("%s: GOGC is %d, want %d", c.heap, got, c.want)
		}
	}
}
