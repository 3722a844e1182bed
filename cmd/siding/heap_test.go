package main

import (
	"log/slog"
	"math"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestTheHeapIsLimitedToAShareOfTheContainer(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for _, c := range []struct {
		container memlimit.Provider
		heap      int64
		logged    string
	}{
		{func() (uint64, error) { return 0, memlimit.ErrNoLimit }, math.MaxInt64, ""},
		{memlimit.Limit(1000 << 20), 800 << 20, "INFO"},
		{memlimit.Limit(200 << 20), 160 << 20, "WARN"},
	} {
		var log strings.Builder
		fitContainer(c.container, slog.New(slog.NewTextHandler(&log, nil)))
		if heap := debug.SetMemoryLimit(-1); heap != c.heap || !strings.Contains(log.String(), c.logged) || c.logged == "" && log.Len() > 0 {
			t.Errorf("the limit is %d, want %d; the log has %q, want %q", heap, c.heap, &log, c.logged)
		}
	}
}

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
