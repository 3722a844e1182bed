package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// traffic is one producer's persistent messages, and one consumer's.
type traffic struct {
	bytes, inFlight int
	// count replaces the turn's length as the end, if it is set.
	count int
	// putOnly leaves the messages on the queue.
	putOnly bool
}

// prefetch is how many messages a consumer may hold: a thousand, or 64 MiB.
func (t traffic) prefetch() int { return min(1024, 64<<20/t.bytes) }

// client is a producer and a consumer through some client library, each with a connection of its own.
type client interface {
	// put sends a body, which it may keep, and returns a wait for its confirmation.
	put(ctx context.Context, body []byte) (confirmed func() error, err error)
	// get acknowledges the next message, and returns its body.
	get(ctx context.Context) ([]byte, error)
	close()
}

// drive passes traffic from a client's producer to its consumer, and checks that each message comes once.
func (b *bench) drive(t traffic, connect func(traffic) (client, error)) (sample, error) {
	c, err := connect(t)
	if err != nil {
		return sample{}, err
	}
	defer c.close()
	ctx, fail := context.WithCancelCause(b.ctx)
	defer fail(nil)
	defer time.AfterFunc(b.turn+patience, func() { fail(errors.New("not every message was confirmed and received")) }).Stop()

	// One body for each place in the window, since a library may keep it until it is confirmed.
	bodies := make([]byte, t.bytes*t.inFlight)
	_, _ = rand.Read(bodies)

	var total atomic.Int64 // known just before the last message is put
	var latencies []time.Duration
	var sides sync.WaitGroup
	began := time.Now()
	sides.Go(func() {
		var err error
		if latencies, err = produce(ctx, c, t, bodies, began.Add(b.turn), &total); err != nil {
			fail(err)
		}
	})
	sides.Go(func() {
		if t.putOnly {
			return
		}
		if err := consume(ctx, c, t, &total); err != nil {
			fail(err)
		}
	})
	sides.Wait()
	elapsed := time.Since(began)
	if ctx.Err() != nil {
		return sample{}, context.Cause(ctx)
	}
	s := percentiles(latencies)
	s.messages, s.elapsed, s.put = len(latencies), elapsed, len(latencies)*t.bytes
	return s, nil
}

func produce(ctx context.Context, c client, t traffic, bodies []byte, until time.Time, total *atomic.Int64) (latencies []time.Duration, err error) {
	type pending struct {
		sent      time.Time
		confirmed func() error
	}
	var flying []pending
	for n := 0; total.Load() == 0 || len(flying) > 0; {
		if total.Load() != 0 || len(flying) == t.inFlight {
			if err := flying[0].confirmed(); err != nil {
				return nil, err
			}
			latencies, flying = append(latencies, time.Since(flying[0].sent)), flying[1:]
			continue
		}
		body, now := bodies[n%t.inFlight*t.bytes:][:t.bytes], time.Now()
		binary.BigEndian.PutUint64(body, uint64(n))
		if n++; n == t.count || t.count == 0 && now.After(until) {
			total.Store(int64(n))
		}
		confirmed, err := c.put(ctx, body)
		if err != nil {
			return nil, err
		}
		flying = append(flying, pending{now, confirmed})
	}
	return latencies, nil
}

// consume demands the messages in order, which also shows that none is lost or repeated.
func consume(ctx context.Context, c client, t traffic, total *atomic.Int64) error {
	for n := int64(0); n == 0 || n != total.Load(); n++ {
		body, err := c.get(ctx)
		if err != nil {
			return fmt.Errorf("after %d messages: %w", n, err)
		}
		if len(body) != t.bytes {
			return fmt.Errorf("a message of %d bytes came with %d", t.bytes, len(body))
		}
		if got := binary.BigEndian.Uint64(body); got != uint64(n) {
			return fmt.Errorf("message %d came where %d was due", got, n)
		}
	}
	return nil
}
