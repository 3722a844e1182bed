package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// definitions returns a script that makes n queues, with the attributes of an ordinary script.
func definitions(n int) string {
	var script strings.Builder
	for i := range n {
		fmt.Fprintf(&script, "DEFINE QLOCAL(APP.ORDERS.%05d) DESCR('Orders for one shop') MAXDEPTH(100000) DEFPSIST(YES) BOTHRESH(3) BOQNAME(APP.BACKOUT) REPLACE\n", i)
	}
	return script.String()
}

func (r rig) startIsolated(name string) *daemonProcess {
	d, err := launch(name, r.command("run", name, "--isolated"))
	r.check(err)
	r.check(d.awaitServing())
	return d
}

// syncTime measures a small append and its sync, on the home's disk.
func (r rig) syncTime() time.Duration {
	const rounds = 200
	file, err := os.Create(filepath.Join(r.home, ".sync"))
	r.check(err)
	began := time.Now()
	for range rounds {
		_, err = file.Write(make([]byte, 256))
		r.check(err)
		r.check(file.Sync())
	}
	took := time.Since(began)
	r.check(file.Close())
	return took / rounds
}

// The time of one DEFINE should not grow with the script, and should be at most three syncs.
func BenchmarkDefine(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r, script := newRig(b), definitions(n)
			var syncs time.Duration
			b.StopTimer()
			b.ResetTimer()
			for i := range b.N {
				name := fmt.Sprint("QM", i)
				d := r.startIsolated(name)
				syncs += r.syncTime()
				b.StartTimer()
				r.mqsc(name, script)
				b.StopTimer()
				r.check(d.terminate())
			}
			each, bare := b.Elapsed().Seconds()/float64(n*b.N), syncs.Seconds()/float64(b.N)
			b.ReportMetric(each*1e6, "µs/define")
			b.ReportMetric(bare*1e6, "µs/sync")
			b.ReportMetric(each/bare, "syncs/define")
		})
	}
}

// The first of 10,000 queues should be shown long before the last.
func BenchmarkDisplayAll(b *testing.B) {
	const n = 10000
	r := newRig(b)
	d := r.startIsolated("QM")
	b.Cleanup(func() { r.check(d.terminate()) })
	r.mqsc("QM", definitions(n))
	var untilFirst time.Duration
	for b.Loop() {
		cmd := r.command("mqsc", "-e", "QM")
		cmd.Stdin = strings.NewReader("DISPLAY QLOCAL(*) ALL\n")
		report, err := cmd.StdoutPipe()
		r.check(err)
		began, shown := time.Now(), 0
		r.check(cmd.Start())
		for lines := bufio.NewScanner(report); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "   QUEUE(APP.") {
				shown++
				if shown == 1 {
					untilFirst += time.Since(began)
				}
			}
		}
		r.check(cmd.Wait())
		if shown != n {
			b.Fatalf("%d queues were shown", shown)
		}
	}
	b.ReportMetric(untilFirst.Seconds()*1e3/float64(b.N), "ms/first")
}
