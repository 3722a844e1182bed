//go:build unix

package qmgr_test

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"
)

var kibibyte = parcel{color: "red", padding: 1024}

// drain takes so many messages, and returns how long that took after begin.
func (c *consumer) drain(count int, begin func()) time.Duration {
	runtime.GC()
	began := time.Now()
	begin()
	for ; count > 0; count -= 500 {
		c.take(min(count, 500))
	}
	return time.Since(began)
}

// BenchmarkRedistribution moves a backlog of persistent messages to a consumer
// over one channel twice: from the transmission queue, and from a queue.
func BenchmarkRedistribution(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var forwarding, moving time.Duration
			for b.Loop() {
				c := start(b, 2, offMoves, queueQ)
				far := c[1].attach("Q", "")
				c[0].run("STOP CHANNEL(TO.N1)")
				c[0].put("Q@N1", count, kibibyte)
				forwarding += far.drain(count, func() { c[0].run("START CHANNEL(TO.N1)") })

				c[0].put("Q", count, kibibyte)
				moving += far.drain(count, func() { c[0].run(atOnce) })
				c[0].stop()
				c[1].stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*count)/forwarding.Seconds(), "forwarded/s")
			b.ReportMetric(float64(b.N*count)/moving.Seconds(), "redistributed/s")
			b.ReportMetric(100*forwarding.Seconds()/moving.Seconds(), "%-of-forwarding")
		})
	}
}

// BenchmarkUnwantedBacklog redistributes 20,000 messages from an empty queue
// and from behind 100,000 that nobody wants, and measures the CPU that both
// queue managers use in an idle second without and with that backlog.
func BenchmarkUnwantedBacklog(b *testing.B) {
	const wanted, unwanted, rounds = 20_000, 100_000, 3
	c := start(b, 2, offMoves, atOnce, "DEFINE QLOCAL(CLEAR)", "DEFINE QLOCAL(CLOGGED)")
	consumers := map[string]*consumer{}
	for _, name := range []string{"CLEAR", "CLOGGED"} {
		c[0].attach(name, isBlue)
		consumers[name] = c[1].attach(name, isRed)
	}
	idleEmpty := idleCPU(b)
	c[0].put("CLOGGED", unwanted, parcel{color: "green", padding: 1024})
	idleClogged := idleCPU(b)

	took := map[string]time.Duration{}
	for b.Loop() {
		for range rounds {
			for name, far := range consumers {
				took[name] += far.drain(wanted, func() { c[0].put(name, wanted, kibibyte) })
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(idleEmpty, "idle-%cpu-empty")
	b.ReportMetric(idleClogged, "idle-%cpu-clogged")
	b.ReportMetric(100*(took["CLOGGED"].Seconds()/took["CLEAR"].Seconds()-1), "%-slower")
}

func usedCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// idleCPU is the percentage of one core used in the quietest of five seconds. The store tidies up in the first ones.
func idleCPU(b *testing.B) float64 {
	least := time.Hour
	for range 5 {
		before := usedCPU(b)
		time.Sleep(time.Second)
		least = min(least, usedCPU(b)-before)
	}
	return 100 * least.Seconds()
}
