//go:build unix

package qmgr_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// mostGrowth is how much more an event may cost at ten times the size.
const mostGrowth = 1.5

// A scaledCase sets up something of a size, and returns the processor time of each message or event.
type scaledCase struct {
	name string
	size int
	cost func(b *testing.B, size int) time.Duration
}

var scaledCases = []scaledCase{
	{"delayed-put", 10_000, func(b *testing.B, messages int) time.Duration {
		n := alone(b)
		return cpuEach(b, messages, func() { n.putDelayed(messages) })
	}},
	{"delayed-restart", 10_000, func(b *testing.B, messages int) time.Duration {
		n := alone(b)
		n.putDelayed(messages)
		n.stop()
		return cpuEach(b, messages, n.start)
	}},
	{"expiry", 30_000, func(b *testing.B, messages int) time.Duration {
		n := alone(b, "DEFINE QLOCAL(EXPIRED)", "ALTER QMGR EXPIRYQ(EXPIRED)")
		return cpuEach(b, messages, func() {
			n.put("Q", messages, parcel{ttl: time.Second})
			n.awaitDepth("EXPIRED", messages)
		})
	}},
	{"attach", 1000, func(b *testing.B, queues int) time.Duration {
		n := withBusyQueues(b, queues)
		return repeatedCPU(b, 50_000, func() { must(b, n.open("Q", qmgr.ConsumerOptions{}).Close()) })
	}},
	{"temporary-queue", 1000, func(b *testing.B, queues int) time.Duration {
		n := withBusyQueues(b, queues)
		return repeatedCPU(b, 1000, func() {
			d, err := n.CreateDynamic("")
			must(b, err)
			must(b, d.Close())
		})
	}},
	{"idle-selectors", 100, func(b *testing.B, consumers int) time.Duration {
		const messages = 100_000
		n := alone(b)
		for i := range consumers {
			_, err := n.attach("Q", fmt.Sprintf("JMSCorrelationID = 'r%d'", i)).Take(1)
			must(b, err)
		}
		return cpuEach(b, messages, func() { n.put("Q", messages, red) })
	}},
	{"flow-under-churn", 9500, func(b *testing.B, messages int) time.Duration {
		c := start(b, 2, onDemand)
		c[1].run(queueQ)
		c.settle()
		c[0].put("Q", messages, red)
		defer every(200*time.Millisecond, func(i int) {
			if passing, err := c[1].OpenConsumer("Q", qmgr.ConsumerOptions{Selector: fmt.Sprintf("JMSCorrelationID = 'r%d'", i)}); err != nil {
				b.Error(err)
			} else {
				time.Sleep(100 * time.Millisecond)
				_ = passing.Close()
			}
		})()
		return cpuEach(b, messages, func() { c[1].attach("Q", isRed).drain(messages, func() {}) })
	}},
}

// BenchmarkTenTimesTheSize fails if a message or an event costs much more in a queue manager that holds ten times as much.
func BenchmarkTenTimesTheSize(b *testing.B) {
	for _, c := range slices.Concat(scaledCases, deliveryCases) {
		var costs []time.Duration
		for _, size := range []int{c.size, 10 * c.size} {
			b.Run(fmt.Sprint(c.name, "/", size), func(b *testing.B) {
				cost := c.cost(b, size)
				costs = append(costs, cost)
				b.ReportMetric(float64(cost), "ns/op")
				if growth := float64(cost) / float64(costs[0]); growth > mostGrowth {
					b.Errorf("each costs %v, which is %.2f times as much", cost, growth)
				}
			})
		}
	}
}

func alone(b *testing.B, commands ...string) *node {
	return start(b, 1, append(commands, queueQ)...)[0]
}

// withBusyQueues returns a member that redistributes, with a message on each of so many queues.
func withBusyQueues(b *testing.B, queues int) *node {
	c := start(b, 2, onDemand, atOnce, queueQ)
	n := c[0]
	template, _ := n.Object(mqsc.FamilyQueue, "Q")
	for i := range queues {
		template.Name = fmt.Sprint("Q", i)
		must(b, n.Stage(template))
	}
	for i := range queues {
		n.put(fmt.Sprint("Q", i), 1, parcel{nonPersistent: true})
	}
	c.settle()
	return n
}

func (n *node) putDelayed(count int) {
	producer, err := n.OpenProducer("Q")
	must(n.t, err)
	defer producer.Close()
	random := rand.New(rand.NewPCG(1, 1))
	for range count {
		_, m := plain.message(n.t)
		m.Due = time.Now().Add(time.Hour + time.Duration(random.Int64N(int64(time.Hour))))
		must(n.t, producer.Put(n.t.Context(), m, func(error) {}))
	}
	must(n.t, n.Sync())
}

func cpuEach(b *testing.B, count int, work func()) time.Duration {
	runtime.GC()
	before := usedCPU(b)
	work()
	return (usedCPU(b) - before) / time.Duration(count)
}

func repeatedCPU(b *testing.B, count int, event func()) time.Duration {
	return cpuEach(b, count, func() {
		for range count {
			event()
		}
	})
}

// every calls f at an interval, until the function that it returns is called.
func every(interval time.Duration, f func(int)) (stop func()) {
	var running sync.WaitGroup
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	running.Go(func() {
		for i := 0; ; i++ {
			f(i)
			select {
			case <-ticker.C:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
	}
}
