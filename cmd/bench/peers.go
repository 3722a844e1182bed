package main

import (
	"fmt"
	"slices"
	"time"
)

// The workloads here compare Siding with its peers.

var (
	usual      = traffic{bytes: 1024, inFlight: 256}
	oneAtATime = traffic{bytes: 1024, inFlight: 1}
)

func steady(b *bench) error {
	l, err := b.lineUpWithNATS(usual)
	if err != nil {
		return err
	}
	if err := b.compare("One server, 1 KiB, 256 in flight", b.rounds, l.all()...); err != nil {
		return err
	}
	const work = "256 in flight"
	b.outpace(work+", go-amqp: rate / RabbitMQ's", l, l.rabbit, 2)
	b.outpace(work+", go-amqp: rate / Artemis's", l, l.bestArtemis(), 2)
	b.ratio(work+", siding perf: rate / unsynced JetStream's", rate, l.perf, l.nats, atLeast(1))
	b.ratio(work+", go-amqp: server CPU / RabbitMQ's", cpuEach, l.siding, l.rabbit, atMost(0.5))
	b.recordWritten(work, l)
	b.recordContext(work, l)
	return nil
}

func single(b *bench) error {
	l, err := b.lineUpWithNATS(oneAtATime)
	if err != nil {
		return err
	}
	floor := &contender{name: "A bare sync and a round trip", run: b.floor}
	if err := b.compare("One server, 1 KiB, one in flight", b.rounds, append(l.all(), floor)...); err != nil {
		return err
	}
	const work = "One in flight"
	b.outpace(work+", go-amqp: rate / RabbitMQ's", l, l.rabbit, 2.5)
	b.ratio(work+", go-amqp: rate / Artemis's", rate, l.siding, l.bestArtemis(), atLeast(1))
	b.ratio(work+", go-amqp: rate / synced JetStream's", rate, l.siding, l.natsSynced, atLeast(1))
	b.ratio(work+", go-amqp: p50 / a sync and a round trip", p50, l.siding, floor, atMost(1.5))
	b.recordContext(work, l)
	return nil
}

func medium(b *bench) error { return b.sized("64 KiB", traffic{bytes: 64 << 10, inFlight: 256}) }
func large(b *bench) error  { return b.sized("1 MiB", traffic{bytes: 1 << 20, inFlight: 16}) }

func (b *bench) sized(size string, t traffic) error {
	l, err := b.lineUp(oneServer, t)
	if err != nil {
		return err
	}
	if err := b.compare(fmt.Sprintf("One server, %s, %d in flight", size, t.inFlight), b.rounds, l.all()...); err != nil {
		return err
	}
	b.outpace(size+", go-amqp: rate / RabbitMQ's", l, l.rabbit, 1.5)
	b.outpace(size+", go-amqp: rate / Artemis's", l, l.bestArtemis(), 1.5)
	b.recordWritten(size, l)
	b.recordContext(size, l)
	return nil
}

func hop(b *bench) error {
	l, err := b.lineUp(twoServers, usual)
	if err != nil {
		return err
	}
	if err := b.compare("Two servers, 1 KiB, 256 in flight", b.rounds, l.all()...); err != nil {
		return err
	}
	const work = "Across a channel"
	b.outpace(work+", go-amqp: rate / RabbitMQ's shovel", l, l.rabbit, 2.5)
	b.outpace(work+", go-amqp: rate / Artemis's bridge", l, l.bestArtemis(), 3)
	b.recordContext(work, l)
	return nil
}

func (b *bench) recordWritten(work string, l lineup) {
	what, limit, values := work+", go-amqp: bytes written / bytes put", atMost(1.3), l.siding.figures(writtenEach)
	if slices.Min(values) == 0 {
		b.recordMissing(what, "the disk under -dir does not count its writes", limit)
		return
	}
	b.record(what, values, limit)
}

// recordContext adds the ratios that have no target.
func (b *bench) recordContext(work string, l lineup) {
	if l.null != nil {
		b.ratio(work+", go-amqp: rate / the null server's", rate, l.siding, l.null, target{})
	}
	if l.baseline != nil {
		b.ratio(work+", go-amqp: rate / the baseline's", rate, l.siding, l.baseline, target{})
		b.ratio(work+", siding perf: rate / the baseline's", rate, l.perf, l.baselinePerf, target{})
	}
}

// slowRounds is for workloads whose turns each move a whole backlog.
func (b *bench) slowRounds() int { return min(b.rounds, 3) }

func restart(b *bench) error {
	ours, err := b.restartingSiding()
	if err != nil {
		return err
	}
	var theirs *contender
	if b.rabbit != "" {
		r, err := b.startRabbit("rabbit", nil)
		if err != nil {
			return err
		}
		if _, err := b.drive(traffic{bytes: 1024, inFlight: 1024, count: b.backlog, putOnly: true}, r.connect); err != nil {
			return err
		}
		theirs = b.restarting("RabbitMQ quorum", r.queue, &r.process, r.restart)
	}
	err = b.compare(fmt.Sprintf("From a start after a kill to the first of %d messages (as p50)", b.backlog), b.slowRounds(), ours, theirs)
	if err == nil {
		b.ratio("Backlog: time to serve again after a kill / RabbitMQ's", p50, ours, theirs, atMost(1))
	}
	return err
}

func (b *bench) restartingSiding() (*contender, error) {
	m, err := b.siding.startWithQueue()
	if err != nil {
		return nil, err
	}
	return b.restarting("Siding", m.queue("Q"), &m.process, func() error { return m.run(m.name) }), m.fill("Q", b.backlog)
}

// restarting kills a server, and times it from its next start until it serves a message.
func (b *bench) restarting(name string, queue amqpQueue, p **process, run func() error) *contender {
	return &contender{name: name, run: func() (sample, error) {
		b.kill(*p)
		began := time.Now()
		if err := run(); err != nil {
			return sample{}, err
		}
		err := b.await(*p, func() error { return b.getOne(queue) })
		return sample{p50: time.Since(began)}, err
	}}
}
