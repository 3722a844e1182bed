package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkOpenConsole puts to one of 10,000 queues while a consumer empties it, in turns with and without
// the requests of an open console. The browser is taken to be on another host. Each iteration is four turns,
// in the order closed, open, open, closed, which cancels a steady drift; the median iteration is reported.
func BenchmarkOpenConsole(b *testing.B) {
	const queues, inFlight = 10_000, 256
	const turn = 2 * time.Second // the console's tick, so an open turn has one refresh
	r := newRig(b)
	port := reserveTCPPort(b)
	d, err := launch("QM1", r.command("run", "QM1", "--http", port))
	r.check(err)
	b.Cleanup(func() { r.check(d.terminate()) })
	r.check(d.awaitServing())
	var script strings.Builder
	for i := range queues - 1 {
		fmt.Fprintf(&script, "DEFINE QLOCAL(IDLE.%d)\n", i)
	}
	r.mqsc("QM1", script.String()+"DEFINE QLOCAL(Q) MAXDEPTH(999999999)")
	user := r.command("user", "add", "QM1", "ops", "--admin")
	user.Stdin = strings.NewReader("horse")
	r.check(user.Run())
	consumer := r.command("get", "QM1", "Q", "--wait", "1h")
	r.check(consumer.Start())
	b.Cleanup(func() { _, _ = consumer.Process.Kill(), consumer.Wait() })

	// The dearest view is the list of queues, sorted by a figure.
	var refreshes []time.Duration
	refresh := func() error {
		began := time.Now()
		for _, path := range []string{"cluster", "queues?sort=in"} {
			response, err := http.Get("http://ops:horse@127.0.0.1:" + port + "/ibmmq/console/api/" + path)
			if err != nil {
				return err
			}
			body, err := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if err != nil || response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s gave %s (%v): %s", path, response.Status, err, body)
			}
		}
		refreshes = append(refreshes, time.Since(began))
		return nil
	}
	send, confirm := r.producer(inFlight)
	for range inFlight {
		send()
	}
	rate := func(console func() error) float64 {
		refreshed, count, began := make(chan error, 1), 0, time.Now()
		go func() { refreshed <- console() }()
		for ; time.Since(began) < turn; count++ {
			confirm()
			send()
		}
		r.check(<-refreshed)
		return float64(count) / time.Since(began).Seconds()
	}
	nobody := func() error { return nil }

	rate(refresh) // the first login hashes the password
	refreshes = nil
	var closedRates, losses []float64
	for b.Loop() {
		closed := rate(nobody)
		open := rate(refresh) + rate(refresh)
		closed += rate(nobody)
		closedRates, losses = append(closedRates, closed/2), append(losses, 100*(1-open/closed))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Sorted(slices.Values(closedRates))[len(closedRates)/2], "msg/s-closed")
	b.ReportMetric(slices.Sorted(slices.Values(losses))[len(losses)/2], "%-slower")
	b.ReportMetric(1000*slices.Sorted(slices.Values(refreshes))[len(refreshes)/2].Seconds(), "ms/refresh")
}
