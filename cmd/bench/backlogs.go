package main

import (
	"errors"
	"fmt"
	"time"
)

// The workloads here compare Siding behind a backlog with Siding without one.

func release(b *bench) error {
	near, far, err := b.siding.startPair("FAR")
	if err != nil {
		return err
	}
	err = errors.Join(
		share("FAR", "MOVED", deep+" CLWLMODE(OFF_WITH_REDISTRIBUTION) REDISTDL(0)", near, near, far),
		near.awaitRecords(1, "DISPLAY CLUSQMGR("+far.name+")"),
	)
	if err != nil {
		return err
	}
	both := []*manager{near, far}
	live := near.perfing("Live forwarding", both, "Q", append(from(far), fmt.Sprint("--count=", b.backlog))...)
	parked := &contender{
		name: "Parked, then released", servers: processes(both...),
		prepare: func() error {
			return errors.Join(near.define("STOP CHANNEL(TO."+far.name+")"), near.fill("Q", b.backlog))
		},
		run: func() (sample, error) {
			began := time.Now()
			if _, err := near.ask("START CHANNEL(TO." + far.name + ")"); err != nil {
				return sample{}, err
			}
			s, err := far.drain("Q", b.backlog)
			s.elapsed = time.Since(began)
			return s, err
		},
	}
	moved := &contender{
		name: "Redistributed", servers: processes(both...),
		prepare: func() error { return near.fill("MOVED", b.backlog) },
		run:     func() (sample, error) { return far.drain("MOVED", b.backlog) },
	}
	if err := b.compare(fmt.Sprintf("%d messages to a consumer on another member, by siding perf", b.backlog), b.slowRounds(), live, parked, moved); err != nil {
		return err
	}
	b.ratio("Parked backlog: rate / live forwarding", rate, parked, live, atLeast(1))
	b.ratio("Redistributed backlog: rate / live forwarding", rate, moved, live, atLeast(1))
	return nil
}

func backlog(b *bench) error {
	var sizes []*contender
	for _, depth := range []int{0, b.backlog / 10, b.backlog} {
		m, err := b.siding.startManager(fmt.Sprint("DEPTH", depth))
		if err == nil {
			err = m.define("DEFINE QLOCAL(Q) " + deep)
		}
		if err == nil && depth > 0 {
			err = m.fill("Q", depth)
		}
		if err != nil {
			return err
		}
		sizes = append(sizes, &contender{
			name: fmt.Sprintf("%d deep", depth), servers: processes(m),
			run: func() (sample, error) { return m.putAndGet("Q", b.backlog/4) },
		})
	}
	if err := b.compare("Putting at the back of a queue while getting as many from the front, by siding perf", b.rounds, sizes...); err != nil {
		return err
	}
	empty, tenth, whole := sizes[0], sizes[1], sizes[2]
	b.record("Backlog: anonymous memory, MiB", whole.figures(memory), atMost(256))
	b.ratio("Backlog: rate / an empty queue's", rate, whole, empty, atLeast(0.7))
	b.ratio("Ten times the backlog: CPU for each message", cpuEach, whole, tenth, atMost(1.5))
	return nil
}

// putAndGet does both at once, and so leaves the depth as it was.
func (m *manager) putAndGet(queue string, count int) (sample, error) {
	began := time.Now()
	got := make(chan error)
	go func() {
		_, err := m.drain(queue, count)
		got <- err
	}()
	s, err := m.perf(queue, "--consumers=0", fmt.Sprint("--count=", count))
	err = errors.Join(err, <-got)
	s.elapsed = time.Since(began)
	return s, err
}

func stalled(b *bench) error {
	near, far, err := b.siding.startPair("FAR")
	if err != nil {
		return err
	}
	if err := share("FAR", "FULL", "MAXDEPTH(10)", near, far); err != nil {
		return err
	}
	both, waiting := []*manager{near, far}, b.backlog/10
	beside := near.perfing("Beside a full queue", both, "Q", from(far)...)
	beside.prepare = func() error { return near.fill("FULL", waiting) }
	alone := near.perfing("Alone", both, "Q", from(far)...)
	alone.prepare = func() error {
		if err := far.define("ALTER QLOCAL(FULL) " + deep); err != nil {
			return err
		}
		_, err := far.drain("FULL", waiting)
		return errors.Join(err, far.define("ALTER QLOCAL(FULL) MAXDEPTH(10)"))
	}
	err = b.compare(fmt.Sprintf("A busy queue, on a channel where %d messages wait for a full one, by siding perf", waiting), b.rounds, beside, alone)
	if err == nil {
		b.ratio("Beside a stalled queue: rate / alone", rate, beside, alone, atLeast(0.9))
	}
	return err
}
