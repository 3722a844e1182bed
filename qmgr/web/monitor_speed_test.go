package web

import (
	"fmt"
	"sync"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

// BenchmarkScrape times /metrics, over HTTP, as parked messages and then queues are added.
func BenchmarkScrape(b *testing.B) {
	f := withBacklog(b)
	scrape := func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			equal(b, f.send(f.request("GET", "/metrics", "")).StatusCode, 200)
		}
	}
	b.Run("2 parked", scrape)

	f.mqsc("ALTER QLOCAL(QM2) MAXDEPTH(999999999)")
	producer := must(f.manager.OpenProducer("FAR"))
	defer producer.Close()
	message := must(must(readDraft(f.request("POST", farURL, "", "ibm-mq-md-persistence: persistent").Header, latest)).message(newMessageID("QM1", "", nil), "root", nil))
	for range 100 {
		var safe sync.WaitGroup
		safe.Add(10_000)
		for range 10_000 {
			f.check(producer.Put(b.Context(), message, func(error) { safe.Done() }))
		}
		safe.Wait()
	}
	equal(b, f.scrape()[`queue_depth{queue="QM2"}`], 1_000_002)
	b.Run("1000002 parked", scrape)

	queue, _ := f.manager.Object(mqsc.FamilyQueue, "Q")
	for i := range 10_000 {
		queue.Name = fmt.Sprint("Q", i)
		f.check(f.manager.Stage(queue))
	}
	b.Run("10000 queues", scrape)
}
