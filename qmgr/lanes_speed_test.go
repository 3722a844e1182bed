//go:build unix

package qmgr_test

import (
	"fmt"
	"testing"
	"time"
)

// replyToClosedQueues puts one message to each of some temporary queues that N1 does not have, and waits until N1 has answered for all.
func (n *node) replyToClosedQueues(from, to int, p parcel) {
	for i := from; i < to; i++ {
		producer, err := n.OpenProducer(fmt.Sprintf("AMQ.%d@N1", i))
		must(n.t, err)
		_, message := p.message(n.t)
		must(n.t, producer.Put(n.t.Context(), message, func(err error) {
			if err != nil {
				n.t.Error(err)
			}
		}))
		producer.Close()
	}
	eventually(n.t, func() error {
		for _, lane := range n.Transmissions() {
			if !lane.Parked() {
				time.Sleep(100 * time.Millisecond)
				return fmt.Errorf("%s is on its way", lane.Queue)
			}
		}
		return nil
	})
}

// BenchmarkLateReplies measures what a reply to a closed temporary queue costs, with few before it and with many, and what those
// leave of another queue's rate and of an idle second. With no DEADQ the persistent ones stay, each on a lane of its own.
func BenchmarkLateReplies(b *testing.B) {
	const others = 20_000
	for name, reply := range map[string]parcel{"persistent": plain, "non-persistent": {nonPersistent: true}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c := start(b, 2, strict, queueQ)
				far, sent := c[1].attach("Q", ""), 0
				for _, replies := range []int{0, 2_000, 20_000} {
					began := time.Now()
					c[0].replyToClosedQueues(sent, replies, reply)
					if replies > sent {
						b.ReportMetric(float64(time.Since(began).Microseconds())/float64(replies-sent), fmt.Sprint("µs/reply-to-", replies))
					}
					sent = replies
					b.ReportMetric(idleCPU(b), fmt.Sprintf("idle-%%cpu-after-%d", replies))
					took := time.Hour
					for range 3 {
						took = min(took, far.drain(others, func() { c[0].put("Q@N1", others, kibibyte) }))
					}
					b.ReportMetric(others/took.Seconds(), fmt.Sprint("others/s-after-", replies))
				}
				c[0].stop()
				c[1].stop()
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
