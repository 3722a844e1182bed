package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var allLimits = flag.Bool("limits.all", false, "also try the limits that take a million messages or hundreds of MiB to reach")

const (
	kib, mib, gib = 1 << 10, 1 << 20, 1 << 30

	// A refusal may cost this much, unless its limit says otherwise. It is time on
	// a processor, and not by the clock, so a busy machine changes nothing.
	refusalCPU    = 2 * time.Second
	refusalMemory = 64 * mib
)

// A limit is tried with two sizes, each on a queue manager of its own.
type limit struct {
	name        string
	under, over int
	// refusal is what the error must say. Without one, the larger size must pass too, within the same costs.
	refusal string
	setup   string
	try     func(r trial, n int) error
	// cpu and memory are what reaching the limit may cost, beyond a refusal.
	cpu    time.Duration
	memory int
	slow   bool
}

// trial is a rig in which QM1 runs, with a queue Q.
type trial struct {
	rig
	pid, port int
	url       string
}

// Each stated limit is tried just under, where all must work, and far over, where the
// refusal must name it, cost little, and leave the queue manager working.
func TestLimits(t *testing.T) {
	if raceEnabled() {
		t.Skip("the race detector's own memory and time would be measured")
	}
	for _, l := range statedLimits {
		t.Run(l.name, func(t *testing.T) {
			if l.slow && !*allLimits {
				t.Skip("needs -limits.all")
			}
			t.Parallel()
			t.Run("under", func(t *testing.T) {
				if err := l.try(newTrial(t, l.setup), l.under); err != nil {
					t.Errorf("%d was refused: %.1000v", l.under, err)
				}
			})
			t.Run("over", func(t *testing.T) { l.exceed(newTrial(t, l.setup)) })
		})
	}
}

func (l limit) exceed(r trial) {
	// This makes the peak start again from what is resident now.
	r.check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", r.pid), []byte("5"), 0))
	memory, cpu := r.used()
	err := l.try(r, l.over)
	peak, cpuAfter := r.used()
	memory, cpu = peak-memory, cpuAfter-cpu
	r.Logf("%d MiB more at the peak, %v of CPU: %.200v", memory/mib, cpu, err)
	if (err == nil) != (l.refusal == "") || err != nil && !regexp.MustCompile(l.refusal).MatchString(err.Error()) {
		r.Errorf("%d gave %.1000v, want %q", l.over, err, l.refusal)
	}
	if most, longest := l.memory+refusalMemory, l.cpu+refusalCPU; memory > most || cpu > longest {
		r.Errorf("it may cost %d MiB and %v", most/mib, longest)
	}
	r.mqsc("QM1", "PING QMGR")
}

func newTrial(t *testing.T, setup string) trial {
	r := trial{rig: newRig(t), port: reservePort(t)}
	web := reserveTCPPort(t)
	d, err := launch("QM1", r.command("run", "QM1", "--port", strconv.Itoa(r.port), "--http", web))
	r.check(err)
	r.Cleanup(func() { r.check(d.terminate()) })
	r.check(d.awaitServing())
	r.pid, r.url = d.cmd.Process.Pid, "http://127.0.0.1:"+web
	r.mqsc("QM1", "DEFINE QLOCAL(Q) REPLACE MAXDEPTH(999999999)\n"+cmp.Or(setup, "PING QMGR"))
	return r
}

// used returns the queue manager's peak of resident memory, and its time on a processor.
func (r trial) used() (peak int, cpu time.Duration) {
	peak, err := peakMemory(r.pid)
	r.check(err)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.pid))
	r.check(err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:], " "), &user, &system)
	r.check(err)
	return peak, (user + system) * 10 * time.Millisecond
}
