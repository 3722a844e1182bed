package amqp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// The limits of a Load.
const (
	maxLoadClients  = 2000
	maxLoadInFlight = producerCredit
	// loadTimeout is how long a client waits for an answer that is due.
	loadTimeout = 30 * time.Second
)

// Load is traffic to measure a queue manager or a cluster by. Each producer and consumer has a connection of its own.
type Load struct {
	Address string
	// The Producers put through Put. Each of Get has that many Consumers.
	Put                  Door
	Get                  []Door
	Producers, Consumers int
	// Bytes is the size of a body, and InFlight how many puts each producer leaves unconfirmed.
	Bytes, InFlight int
	NonPersistent   bool
	// The producers stop after Count messages in all, or else after Time. With no producers, Count is how many to get.
	Count int
	Time  time.Duration
	// Wait is how long the consumers wait for a message that is still to come.
	Wait time.Duration
}

// LoadResult is what a Load measured.
type LoadResult struct {
	// Elapsed runs from the first put, or with no producers from the start, to the last confirmation or get.
	Elapsed time.Duration
	// Full counts the puts that were refused because the queue was full.
	Confirmed, Full int
	// Received counts each message once. Stale counts those that an earlier Load left on the queue.
	Received, Repeated, Missing, Stale int
	// Confirmation is the time from a put to its confirmation, and Delivery to its arrival at a consumer.
	Confirmation, Delivery Latency
}

func (l *Load) check() error {
	switch clients := l.Producers + l.Consumers*len(l.Get); {
	case min(l.Producers, l.Consumers) < 0 || max(l.Producers, l.Consumers, clients) > maxLoadClients || clients < 1:
		return fmt.Errorf("there must be from 1 to %d producers and consumers in all", maxLoadClients)
	case l.Bytes < stampBytes || l.Bytes > qmgr.MaxMessageBytes-len(loadHead(nil, l)):
		return fmt.Errorf("a size of %d bytes is not from %d to just under %d MiB", l.Bytes, stampBytes, qmgr.MaxMessageBytes>>20)
	case l.InFlight < 1 || l.InFlight > maxLoadInFlight:
		return fmt.Errorf("%d messages in flight is not from 1 to %d", l.InFlight, maxLoadInFlight)
	case l.Count < 0 || l.Time <= 0 || l.Wait <= 0:
		return errors.New("the count, the time and the wait must be above zero")
	}
	return nil
}

// Run runs the load to its end. If ctx ends first, the producers stop and the result covers what they had put.
func (l *Load) Run(ctx context.Context) (LoadResult, error) {
	if err := l.check(); err != nil {
		return LoadResult{}, err
	}
	links, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	r := &loadRun{Load: l, id: rand.Uint64(), began: time.Now(), first: math.MaxInt64, seen: map[loadStamp]uint64{}, complete: make(chan struct{})}
	var attached, consumers, producers sync.WaitGroup
	start := func(group *sync.WaitGroup, run func(attached func()) error) {
		attached.Add(1)
		done := sync.OnceFunc(attached.Done)
		group.Go(func() {
			defer done()
			if err := run(done); err != nil {
				end(err)
			}
		})
	}
	for _, door := range l.Get {
		for range l.Consumers {
			start(&consumers, func(attached func()) error { return r.consume(links, door, attached) })
		}
	}
	attached.Wait()
	putting, stopPutting := context.WithCancel(ctx)
	defer stopPutting()
	for n := range l.Producers {
		start(&producers, func(done func()) error {
			return r.produce(links, putting, n, func() { done(); attached.Wait() })
		})
	}
	attached.Wait()
	if l.Count == 0 {
		defer time.AfterFunc(l.Time, stopPutting).Stop()
	}
	producers.Wait()
	if l.Consumers > 0 {
		r.awaitConsumers(ctx, links)
	}
	end(errClosed)
	consumers.Wait()

	err := context.Cause(links)
	if refused, ok := errors.AsType[*failure](err); ok {
		err = errors.New(refused.description)
	} else if errors.Is(err, errClosed) {
		err = nil
	}
	return r.result(), err
}

// withClient connects, works until that fails or ctx ends, and closes the connection.
func withClient(ctx context.Context, door Door, work func(*Client) error) error {
	client, err := door.connect(ctx, ownContainers+"perf-", loadTimeout)
	if err == nil {
		err = work(client)
		_ = client.Close() // what was measured stands, however the connection ends
	}
	if errors.Is(err, errClosed) {
		return nil
	}
	return err
}

// loadRun is the tally of a Load. Clients add to it a batch at a time.
type loadRun struct {
	*Load
	id    uint64
	began time.Time

	mu                     sync.Mutex
	tally                  LoadResult
	first, last            time.Duration // since began
	confirmation, delivery histogram
	seen                   map[loadStamp]uint64 // a bit for each of 64 numbers
	expected               int                  // zero until it is known
	complete               chan struct{}
}

func (r *loadRun) now() time.Duration { return time.Since(r.began) }

// active notes when the work went on. The caller holds the lock.
func (r *loadRun) active(from, to time.Duration) {
	r.first, r.last = min(r.first, from), max(r.last, to)
}

// awaitConsumers returns when every message has come, or none has for the load's Wait.
func (r *loadRun) awaitConsumers(ctx, links context.Context) {
	r.mu.Lock()
	r.expected = r.tally.Confirmed
	if r.Producers == 0 {
		r.expected = r.Count
	}
	done := r.tally.Received >= r.expected && (r.Producers > 0 || r.Count > 0)
	r.mu.Unlock()
	var interrupted <-chan struct{}
	if r.Producers == 0 {
		interrupted = ctx.Done()
	}
	for before := -1; !done; {
		r.mu.Lock()
		got := r.tally.Received + r.tally.Stale
		r.mu.Unlock()
		if got == before {
			return
		}
		before = got
		select {
		case <-time.After(r.Wait):
			continue
		case <-r.complete:
		case <-links.Done():
		case <-interrupted:
		}
		return
	}
}

// received counts a message, and reports whether it was wanted. The caller holds the lock.
func (r *loadRun) received(s loadStamp, now time.Duration) bool {
	switch {
	case r.Producers == 0 && r.Count > 0 && r.tally.Received == r.Count:
		return false
	case r.Producers == 0:
		r.active(0, now)
	case s.run != r.id:
		r.tally.Stale++
		return true
	default:
		r.active(s.sent, now)
		r.delivery.add(now - s.sent)
	}
	word, bit := loadStamp{source: s.source, number: s.number / 64}, uint64(1)<<(s.number%64)
	if r.seen[word]&bit != 0 {
		r.tally.Repeated++
		return true
	}
	r.seen[word] |= bit
	r.tally.Received++
	if r.tally.Received == r.expected {
		close(r.complete)
	}
	return true
}

func (r *loadRun) result() LoadResult {
	result := r.tally
	result.Elapsed, result.Confirmation, result.Delivery = max(0, r.last-r.first), r.confirmation.latency(), r.delivery.latency()
	result.Missing = max(0, r.expected-result.Received)
	return result
}
