package amqp

import (
	"crypto/tls"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/internal/message/codec"
)

// overTransports runs a benchmark on a channel without TLS and on one with it.
func overTransports(b *testing.B, run func(b *testing.B, r *rig, address string, secure *tls.Config)) {
	for _, name := range []string{"plain", "tls"} {
		b.Run(name, func(b *testing.B) {
			r, values := start(b), attrs{"MCAUSER": "app"}
			var secure *tls.Config
			if name == "tls" {
				secure, _ = r.certify()
				values["SSLCIPH"] = "ANY"
			}
			run(b, r, r.open(values), secure)
		})
	}
}

func memoryInUse() int64 {
	runtime.GC()
	runtime.GC() // which empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}

// BenchmarkIdleConnections reports the heap and stack of each of 1,000 connections
// that have a session and a waiting consumer. The clients' sockets count too.
func BenchmarkIdleConnections(b *testing.B) {
	overTransports(b, func(b *testing.B, r *rig, address string, secure *tls.Config) {
		const connections = 1000
		for b.Loop() {
			before := memoryInUse()
			var sockets []interface{ Close() error }
			for range connections {
				w := r.wireOn(r.dialPort(address, secure))
				w.open(performative(codec.Open).String("idle"))
				w.consumer(100, nil)
				w.send(withLink(sessionFlow(0, 100), linkFlow{credit: 10}))
				sockets = append(sockets, w.socket)
			}
			b.ReportMetric(float64(memoryInUse()-before)/connections/1024, "KiB/connection")
			for _, socket := range sockets {
				_ = socket.Close()
			}
			r.await("the connections end", func() bool { return len(r.manager.Connections()) == 0 })
		}
	})
}

func (r *rig) portSession(address string, secure *tls.Config) *goamqp.Session {
	r.Helper()
	session, err := r.logIn(address, secure, nil)
	r.check(err)
	return session
}

// BenchmarkTransport moves persistent 1 KiB messages from one pipelining producer to one consumer.
func BenchmarkTransport(b *testing.B) {
	overTransports(b, func(b *testing.B, r *rig, address string, secure *tls.Config) {
		sender, err := r.portSession(address, secure).NewSender(r.ctx, "Q", nil)
		r.check(err)
		receiver, err := r.portSession(address, secure).NewReceiver(r.ctx, "Q", &goamqp.ReceiverOptions{Credit: 1000})
		r.check(err)
		m := persistent(strings.Repeat("x", 1024))
		b.ResetTimer()
		var producer sync.WaitGroup
		defer producer.Wait()
		producer.Go(func() {
			for range b.N {
				if _, err := sender.SendWithReceipt(r.ctx, m, nil); err != nil {
					b.Error(err)
					return
				}
			}
		})
		for range b.N {
			got, err := receiver.Receive(r.ctx, nil)
			r.check(err)
			r.check(receiver.AcceptMessage(r.ctx, got))
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
	})
}

// BenchmarkWaitingProducers has each producer, on a connection of its own, wait for the confirmation of every persistent 1 KiB message.
func BenchmarkWaitingProducers(b *testing.B) {
	for _, count := range []int{1, 100} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r := start(b)
			address := r.open(attrs{"MCAUSER": "app"})
			var left atomic.Int64
			left.Store(int64(b.N))
			senders := make([]*goamqp.Sender, count)
			for i := range senders {
				var err error
				senders[i], err = r.portSession(address, nil).NewSender(r.ctx, "Q", nil)
				r.check(err)
			}
			b.ResetTimer()
			began := time.Now()
			var producers sync.WaitGroup
			for _, sender := range senders {
				producers.Go(func() {
					for m := persistent(strings.Repeat("x", 1024)); left.Add(-1) >= 0; {
						if err := sender.Send(r.ctx, m, nil); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			producers.Wait()
			b.ReportMetric(float64(b.N)/time.Since(began).Seconds(), "messages/s")
		})
	}
}
