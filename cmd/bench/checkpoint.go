package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// steadyInterval is the time between two puts of the checkpoint workload: 10,000 a second.
	steadyInterval = 100 * time.Microsecond
	scrapeInterval = 20 * time.Millisecond
)

var errNoCheckpointMetrics = errors.New("this binary has no metrics of checkpoints")

// checkpoint compares the puts that meet a checkpoint with the others of the same turn.
// Nothing is consumed, so each checkpoint has all of its messages to write.
func checkpoint(b *bench) error {
	const what = "p99 of a put: while a checkpoint runs / without one"
	limit := atMost(3)
	address, port := freeAddress()
	m, err := b.siding.startWithQueue("--http", port)
	if err != nil {
		return err
	}
	metrics := "http://" + address + "/metrics"
	_, err = scrape(b.ctx, metrics)
	if errors.Is(err, errNoCheckpointMetrics) {
		b.recordMissing(what, err.Error(), limit)
		return nil
	}
	if err != nil {
		return err
	}
	var during, without sample
	count := b.backlog / 6
	quiet := &contender{name: "Without a checkpoint", run: func() (_ sample, err error) {
		during, without, err = b.putAcrossCheckpoints(m.queue("Q"), metrics, count)
		return without, err
	}}
	busy := &contender{name: "While one runs", run: func() (sample, error) { return during, nil }}
	title := fmt.Sprintf("%d puts of 1 KiB at %d a second, and no consumer", count, time.Second/steadyInterval)
	if err := b.compare(title, b.slowRounds(), quiet, busy); err != nil {
		return err
	}
	switch {
	case slices.Max(busy.figures(p99)) == 0:
		b.recordMissing(what, "no checkpoint ran; raise -backlog", limit)
	case slices.Max(quiet.figures(p99)) == 0:
		b.recordMissing(what, "a checkpoint ran all the time", limit)
	default:
		b.ratio(what, p99, busy, quiet, limit)
	}
	return nil
}

type span struct{ from, to time.Time }

func (s span) overlaps(other span) bool { return s.from.Before(other.to) && other.from.Before(s.to) }

func (b *bench) putAcrossCheckpoints(queue amqpQueue, metrics string, count int) (during, without sample, err error) {
	c, err := b.throughAMQP(queue, queue)(traffic{putOnly: true})
	if err != nil {
		return during, without, err
	}
	defer c.close()
	ctx, cancel := context.WithTimeout(b.ctx, time.Duration(count)*steadyInterval+patience)
	defer cancel()
	var puts []span
	var putErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		puts, putErr = putSteadily(ctx, c, count)
	}()
	readings, err := watch(ctx, metrics, done)
	cancel()
	<-done
	during, without = divide(puts, readings)
	return during, without, errors.Join(err, putErr)
}

// putSteadily keeps to its timetable whatever the server does, so that a stall counts against every put that it delays.
// It gives the time from when each put was due until its confirmation.
func putSteadily(ctx context.Context, c client, count int) ([]span, error) {
	puts, confirmations := make([]span, count), make(chan func() error, count)
	var putErr, confirmErr error
	var confirming sync.WaitGroup
	confirming.Go(func() {
		n := 0
		for confirmed := range confirmations {
			if confirmErr = confirmed(); confirmErr != nil {
				return
			}
			puts[n].to = time.Now()
			n++
		}
	})
	body := make([]byte, 1024)
	_, _ = rand.Read(body)
	began := time.Now()
	woke := began
	for n := range count {
		due := began.Add(time.Duration(n) * steadyInterval)
		if wait := time.Until(due); wait > 0 {
			time.Sleep(wait)
			woke = time.Now()
		}
		// Oversleeping is not the server's doing.
		if due.Before(woke) {
			due = woke
		}
		puts[n].from = due
		var confirmed func() error
		if confirmed, putErr = c.put(ctx, body); putErr != nil {
			break
		}
		confirmations <- confirmed
	}
	close(confirmations)
	confirming.Wait()
	return puts, errors.Join(putErr, confirmErr)
}

// reading is what the metrics said of checkpoints at some moment of a span.
type reading struct {
	span
	total   float64
	running bool
}

var (
	checkpointsTotal  = regexp.MustCompile(`\nsiding_store_checkpoints_total(?:\{.*\})? (\S+)`)
	checkpointRunning = regexp.MustCompile(`\nsiding_store_checkpoint_running(?:\{.*\})? (\S+)`)
)

func scrape(ctx context.Context, url string) (r reading, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return r, err
	}
	request.SetBasicAuth(user, password)
	request.Header.Set("Accept-Encoding", "identity")
	r.from = time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return r, err
	}
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	r.to = time.Now()
	if err != nil || response.StatusCode != http.StatusOK {
		return r, errors.Join(fmt.Errorf("reading %s: %s", url, response.Status), err)
	}
	total, running := checkpointsTotal.FindSubmatch(page), checkpointRunning.FindSubmatch(page)
	if total == nil || running == nil {
		return r, errNoCheckpointMetrics
	}
	r.running = string(running[1]) != "0"
	r.total, err = strconv.ParseFloat(string(total[1]), 64)
	return r, err
}

// watch takes readings, the last of them after the puts are done.
func watch(ctx context.Context, url string, done <-chan struct{}) (readings []reading, err error) {
	for last := false; !last; {
		select {
		case <-done:
			last = true
		case <-time.After(scrapeInterval):
		}
		r, err := scrape(ctx, url)
		if err != nil {
			return nil, err
		}
		readings = append(readings, r)
	}
	return readings, nil
}

// divide sorts the puts by whether a checkpoint ran between the readings around them.
// The counter gives away one that began and ended between two readings.
func divide(puts []span, readings []reading) (during, without sample) {
	var checkpoints []span
	for i := 1; i < len(readings); i++ {
		before, after := readings[i-1], readings[i]
		if before.running || after.running || before.total != after.total {
			checkpoints = append(checkpoints, span{before.from, after.to})
		}
	}
	var met, others []time.Duration
	for _, put := range puts {
		if slices.ContainsFunc(checkpoints, put.overlaps) {
			met = append(met, put.to.Sub(put.from))
		} else {
			others = append(others, put.to.Sub(put.from))
		}
	}
	return percentiles(met), percentiles(others)
}
